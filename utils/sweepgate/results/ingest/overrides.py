"""The reviewed list of runs and points that are purged, released or corrected."""

import datetime as dt
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
import sqlalchemy as sa

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, error, note, warning
from sweepgate.core.revision import Revision
from sweepgate.core.scalars import as_boolean
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ResultSettings, SettingsGroup
from sweepgate.core.wording import count, did_you_mean, listing
from sweepgate.core.yaml import Document, read_yaml, read_yaml_file
from sweepgate.plan.configs.patterns import selects
from sweepgate.results.database import schema
from sweepgate.results.database.reading import IS_PUBLISHED, ordered_runs, results, stored_sweeps
from sweepgate.results.database.records import INHERITED, RunInfo, config_columns, result_columns
from sweepgate.results.measurements import Measurement
from sweepgate.results.planned import SweepState

_RULE = "run-overrides"
_REQUIRED_OF_POINT = ("model", "hardware", "framework", "precision", "conc")
_WORKLOAD = ("type", "isl", "osl", "conc", "offload_mode", "offload_backend")
_SOFTWARE = ("fingerprint", "image", "config_key")
_POINT_KEY = [name.replace("_", "-") for name in (*schema.configs.c.keys()[1:], *_WORKLOAD, *_SOFTWARE)]

Text = Annotated[str, msgspec.Meta(pattern=r"\S")]


class Override(SettingsGroup, frozen=True):
    run: int | Text
    date: dt.date
    reason: Text
    attempt: int | None = None
    conclusion: Text | None = None
    purge: bool = False
    release: bool = False
    point: dict[str, str | int | bool] | None = None

    def covers(self, run: RunInfo) -> bool:
        return str(self.run) == run.source_run and self.attempt in (None, run.attempt)

    def names(self, measurement: Measurement, *, any_recipe: bool = False) -> bool:
        """A purge cannot be undone, so without a `fingerprint` it spares every row that has one."""
        columns = result_columns(measurement) | config_columns(measurement.point)
        wanted = dict(self.point or {})
        if any_recipe:
            wanted.pop("fingerprint", None)
        elif self.purge:
            wanted.setdefault("fingerprint", "")
        return all(_plain(columns[name.replace("-", "_")]) == _plain(value) for name, value in wanted.items())

    @property
    def signature(self) -> str:
        """What it does, whatever its date and reason say."""
        action = self.conclusion or ("purge" if self.purge else "release")
        return json.dumps([str(self.run), self.attempt, action, self.point], sort_keys=True)

    def __str__(self) -> str:
        action = "conclusion" if self.conclusion else "purge" if self.purge else "release"
        return f"The {action} of {self.date} for run {self.run}"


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


class Applied(NamedTuple):
    findings: list[Finding]
    matched: list[dict[str, object]]  # for each override, in the list's order
    dropped: list[tuple[Measurement, RunInfo, str]]  # published points that were purged, and why
    changed: bool


def without_purged(
    measurements: Iterable[Measurement], run: RunInfo, overrides: Sequence[Override]
) -> tuple[list[Measurement], dict[str, list[Measurement]]]:
    """Those to be written, and those that each purge keeps out, by its signature."""
    kept, purged = list(measurements), {}
    for item in (item for item in overrides if item.purge and item.point and item.covers(run)):
        purged[item.signature] = [measurement for measurement in kept if item.names(measurement)]
        kept = [measurement for measurement in kept if not item.names(measurement)]
    return kept, purged


def apply_overrides(
    connection: sa.Connection, overrides: Sequence[Override], kept_out: Mapping[str, str] = {}
) -> Applied:
    """Bring all that is stored in line with the list. `kept_out` says what purges kept from being stored."""
    if not overrides:
        return Applied([], [], [], changed=False)
    table, runs = schema.applied_overrides, ordered_runs(connection)
    earlier = {row.override: row.matched for row in connection.execute(table.select())}
    findings, report, dropped, changed = [], [], [], False
    for item in overrides:
        covered = {run_id: run for run_id, run in runs.items() if item.covers(run)}
        if item.purge and covered:
            dropped += _published_among(connection, item, covered)
        now = _apply(connection, item, covered) if covered else ""
        changed |= bool(now)
        matched = now or kept_out.get(item.signature) or earlier.get(item.signature, "")
        if not matched and item.conclusion and covered:
            matched = count(len(covered), "attempt")
        if matched and item.signature not in earlier:
            connection.execute(table.insert(), {"override": item.signature, "matched": matched})
        if now or (matched and item.signature not in earlier):
            findings.append(note(_RULE, f"{item} matches {matched}."))
        if matched:
            earlier[item.signature] = matched
        else:
            findings.append(_matches_nothing(connection, item, covered, runs.values()))
        report.append({"run": str(item.run), "date": str(item.date), "matched": matched or None})
    return Applied(findings, report, dropped, changed)


def _apply(connection: sa.Connection, item: Override, covered: Collection[int]) -> str:
    """What it changed, in words."""
    runs, points = schema.runs, schema.benchmarks
    if item.conclusion:
        differing = runs.c.id.in_(covered) & runs.c.conclusion.is_distinct_from(item.conclusion)
        done = connection.execute(runs.update().where(differing).values(conclusion=item.conclusion)).rowcount
        return count(done, "attempt") if done else ""
    if item.purge and not item.point:
        done = connection.execute(runs.delete().where(runs.c.id.in_(covered))).rowcount
        _restore_earlier_attempt(connection, str(item.run))
        return count(done, "attempt") if done else ""
    stored = results(connection, Measurement, points.c.run_id.in_(covered))
    named = [row for row in stored if item.names(row[2]) and (item.purge or row[2].held)]
    chosen = points.c.id.in_([point_id for point_id, _, _ in named])
    if item.release:
        connection.execute(points.update().where(chosen).values(released=points.c.held, held=""))
    elif named:
        connection.execute(points.delete().where(chosen))
        files = schema.attachments
        in_use = sa.exists().where(points.c.run_id == files.c.run_id, points.c.job == files.c.job)
        connection.execute(files.delete().where(files.c.run_id.in_(covered), ~in_use))
        for _, run_id, point in named:
            mark_partial(connection, run_id, point.point.key)
    return count(len(named), "point") if named else ""


def _restore_earlier_attempt(connection: sa.Connection, source_run: str) -> None:
    """The upgrade from schema 0001 set aside every attempt but the highest, which may now be another."""
    runs, points = schema.runs, schema.benchmarks
    remaining = runs.select().filter_by(source_run=source_run).order_by(runs.c.attempt.desc())
    highest = connection.execute(remaining).first()
    if highest and highest.replaces == INHERITED:
        connection.execute(points.update().filter_by(run_id=highest.id).values(repeat=0))
        connection.execute(runs.update().filter_by(id=highest.id).values(replaces=""))  # it takes no line


def mark_partial(connection: sa.Connection, run_id: int, key: str) -> None:
    """A sweep that loses a point to a purge is no longer complete."""
    table = schema.config_sweeps
    for sweep in stored_sweeps(connection, run_id):
        if sweep.state is SweepState.COMPLETE and (not key or selects(sweep.key, key)):
            own = table.update().filter_by(run_id=run_id, config_key=sweep.key)
            connection.execute(own.values(state=SweepState.PARTIAL.value))


def _published_among(
    connection: sa.Connection, item: Override, covered: Mapping[int, RunInfo]
) -> list[tuple[Measurement, RunInfo, str]]:
    points = schema.benchmarks
    return [
        (point, covered[run_id], f"an override purges it: {item.reason}")
        for _, run_id, point in results(connection, Measurement, points.c.run_id.in_(covered), IS_PUBLISHED)
        if not item.point or item.names(point)
    ]


def _matches_nothing(
    connection: sa.Connection, item: Override, covered: Collection[int], runs: Collection[RunInfo]
) -> Finding:
    """An error where the meant rows can be seen to be still there. Otherwise the run may be yet to come."""
    if not covered:
        message = f"{item} matches no stored run."
        if sources := sorted({str(run.source_run) for run in runs if run.merge_run == str(item.run)}):
            fix = f"That is a merge run. Name the run that measured the rows: {listing(sources)}."
            return error(_RULE, message, fix=fix)
        if attempts := [run.attempt for run in runs if run.source_run == str(item.run)]:
            return warning(_RULE, message, fix=f"The run's stored attempts are: {listing(attempts)}.")
        slip = did_you_mean(str(item.run), (str(run.source_run) for run in runs), "Check the run's id.")
        return warning(_RULE, message, fix=slip)
    if item.release:
        return warning(_RULE, f"{item} matches no held point.", fix="Write the point with its stored names.")
    message = f"{item} matches no point: {item.point}."
    stored = results(connection, Measurement, schema.benchmarks.c.run_id.in_(covered))
    if recipes := {
        point.point.recipe_fingerprint for _, _, point in stored if item.names(point, any_recipe=True)
    }:
        fix = f"Give the point its `fingerprint`: {listing(sorted(repr(name) for name in recipes))}."
        return error(_RULE, message, fix=fix)
    return warning(_RULE, message, fix="Write the point with its stored names.")


def _override(document: Document, index: int) -> Override:
    def fault(message: str, *keys: str, fix: str | None = None) -> BadFile:
        fix = fix or "docs/results.md gives the format."
        return BadFile(message, document.at(index, *keys), fix=fix, rule=_RULE)

    written = document.data[index]
    if isinstance(written, dict):
        written = written | {name: _plain(written[name]) for name in ("purge", "release") if name in written}
    try:
        item = msgspec.convert(written, Override, strict=False)
    except msgspec.ValidationError as cause:
        raise fault(f"This override cannot be used: {cause}.") from None
    if blank := [name for name, value in written.items() if value is None]:
        raise fault(f"`{blank[0]}` is empty, which would widen the override.", blank[0])
    if [item.purge, item.release, bool(item.conclusion)].count(True) != 1:
        raise fault("An override needs either `purge: true`, `release: true` or a `conclusion`.")
    if item.point is None:
        return item
    for name in item.point:
        if name not in _POINT_KEY:
            raise fault(f"A point has no `{name}`.", "point", name, fix=did_you_mean(name, _POINT_KEY))
    exact = item.purge and item.attempt and set(item.point).issuperset(_REQUIRED_OF_POINT)
    if not (exact or item.release):
        needed = ", ".join(_REQUIRED_OF_POINT)
        raise fault(f"Purging a point needs `purge: true`, the `attempt`, and the point's {needed}.", "point")
    return item


def _plain(value: object) -> bool | str:
    """So that `yes` is true, and `"8"` is 8."""
    return str(value).lower() if (flag := as_boolean(value)) is None else flag
