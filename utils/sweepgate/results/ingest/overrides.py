"""The reviewed list of runs and points that are purged or corrected."""

import datetime as dt
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import sqlalchemy as sa

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, warning
from sweepgate.core.revision import Revision
from sweepgate.core.scalars import as_boolean
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ResultSettings, SettingsGroup
from sweepgate.core.wording import did_you_mean
from sweepgate.core.yaml import Document, read_yaml, read_yaml_file
from sweepgate.plan.point import Point
from sweepgate.results.database import schema
from sweepgate.results.database.reading import results
from sweepgate.results.database.records import RunInfo, config_columns, result_columns
from sweepgate.results.measurements import Measurement

_RULE = "run-overrides"
_REQUIRED_OF_POINT = ("model", "hardware", "framework", "precision", "conc")
_WORKLOAD = ("type", "isl", "osl", "conc", "offload_mode", "offload_backend", "fingerprint")
_POINT_KEY = [name.replace("_", "-") for name in (*schema.configs.c.keys()[1:], *_WORKLOAD)]

Text = Annotated[str, msgspec.Meta(pattern=r"\S")]


class Override(SettingsGroup, frozen=True):
    run: int | Text
    date: dt.date
    reason: Text
    attempt: int | None = None
    conclusion: Text | None = None
    purge: bool = False
    point: dict[str, str | int | bool] | None = None

    def covers(self, run: RunInfo) -> bool:
        return str(self.run) == run.source_run and self.attempt in (None, run.attempt)

    def purges(self, measurement: Measurement) -> bool:
        if self.point is None:
            return False
        columns = result_columns(measurement) | config_columns(measurement.point)
        wanted = {"fingerprint": "", **self.point}
        return all(_plain(columns[name.replace("-", "_")]) == _plain(value) for name, value in wanted.items())


def load_overrides(tree: Revision | None, file: Path | None) -> list[Override]:
    """From the named file, else from the repository's, if it has one."""
    if file:
        document: Document | None = read_yaml_file(file)
    else:
        document = read_yaml(tree, load_settings(tree)[ResultSettings].overrides_file) if tree else None
    if document is None or document.data is None:
        return []
    if document.duplicates:
        raise BadFile.of(document.duplicates)
    if not isinstance(document.data, list):
        raise BadFile("The run overrides must be a list.", document.at(), rule=_RULE)
    return [_override(document, index) for index in range(len(document.data))]


def purge_of(run: RunInfo, overrides: Sequence[Override]) -> Override | None:
    """The item that purges this whole run or attempt."""
    return next((item for item in overrides if item.purge and not item.point and item.covers(run)), None)


def without_purged(
    measurements: Mapping[Point, Measurement], run: RunInfo, overrides: Sequence[Override]
) -> tuple[dict[Point, Measurement], list[Finding]]:
    """Those to be written. An item that matches none of its run's points is likely to hold a slip."""
    kept, findings = dict(measurements), []
    for item in (item for item in overrides if item.point and item.covers(run)):
        before = len(kept)
        kept = {point: measurement for point, measurement in kept.items() if not item.purges(measurement)}
        if len(kept) == before:
            message = f"The override of {item.date} matches no point of run {run.source_run}: {item.point}."
            findings.append(warning(_RULE, message, fix="Write the point with its stored names."))
    return kept, findings


def apply_overrides(connection: sa.Connection, overrides: Sequence[Override]) -> None:
    """Bring everything that is stored in line with the list."""
    runs = schema.runs
    for item in overrides:
        covered = runs.c.source_run == str(item.run)
        if item.attempt is not None:
            covered &= runs.c.attempt == item.attempt
        if item.conclusion:
            connection.execute(runs.update().where(covered).values(conclusion=item.conclusion))
        elif item.point:
            _purge_points(connection, item, sa.select(runs.c.id).where(covered))
        else:
            connection.execute(runs.delete().where(covered))


def _purge_points(connection: sa.Connection, item: Override, run_ids: sa.Select[int]) -> None:
    points, files = schema.benchmarks, schema.attachments
    stored = results(connection, Measurement, points.c.run_id.in_(run_ids))
    purged = [point_id for point_id, _, point in stored if item.purges(point)]
    connection.execute(points.delete().where(points.c.id.in_(purged)))
    in_use = sa.exists().where(points.c.run_id == files.c.run_id, points.c.job == files.c.job)
    connection.execute(files.delete().where(files.c.run_id.in_(run_ids), ~in_use))


def _override(document: Document, index: int) -> Override:
    def fault(message: str, *keys: str, fix: str | None = None) -> BadFile:
        fix = fix or "docs/results.md gives the format."
        return BadFile(message, document.at(index, *keys), fix=fix, rule=_RULE)

    written = document.data[index]
    if isinstance(written, dict) and "purge" in written:
        written = written | {"purge": _plain(written["purge"])}
    try:
        item = msgspec.convert(written, Override, strict=False)
    except msgspec.ValidationError as cause:
        raise fault(f"This override cannot be used: {cause}.") from None
    if blank := [name for name, value in written.items() if value is None]:
        raise fault(f"`{blank[0]}` is empty, which would widen the override.", blank[0])
    if item.purge == bool(item.conclusion):
        raise fault("An override needs either `purge: true` or a `conclusion`.")
    if item.point is None:
        return item
    for name in item.point:
        if name not in _POINT_KEY:
            raise fault(f"A point has no `{name}`.", "point", name, fix=did_you_mean(name, _POINT_KEY))
    if not (item.purge and item.attempt and set(item.point).issuperset(_REQUIRED_OF_POINT)):
        needed = ", ".join(_REQUIRED_OF_POINT)
        raise fault(f"Purging a point needs `purge: true`, the `attempt`, and the point's {needed}.", "point")
    return item


def _plain(value: object) -> bool | str:
    """So that `yes` is true, and `"8"` is 8."""
    return str(value).lower() if (flag := as_boolean(value)) is None else flag
