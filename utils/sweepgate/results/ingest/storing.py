"""What an ingest does inside its transaction, and what that changed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa

from sweepgate.core.errors import CannotCheck, SweepgateError
from sweepgate.core.findings import Finding, error, warning
from sweepgate.core.output import Table
from sweepgate.core.revision import Revision
from sweepgate.core.wording import count, listing
from sweepgate.plan.changelog.entries import read_changelog
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.patterns import selects
from sweepgate.plan.point import Kind, Point
from sweepgate.results.artifacts.thresholds import load_thresholds
from sweepgate.results.changelog import ChangelogEntry
from sweepgate.results.database import schema
from sweepgate.results.database.doubts import doubts
from sweepgate.results.database.latest import Republished, republish
from sweepgate.results.database.reading import IS_PUBLISHED, ledger, ordered_runs, results, stored_summary
from sweepgate.results.database.records import RunInfo
from sweepgate.results.database.writing import UNKNOWN_REF, RunWriter, hold_earlier_attempts, store_sweeps
from sweepgate.results.ingest.attachments import store_attachments, store_samples
from sweepgate.results.ingest.attribution import measured_at
from sweepgate.results.ingest.overrides import (
    Applied,
    Override,
    apply_overrides,
    mark_partial,
    without_purged,
)
from sweepgate.results.measurements import Measurement, place_json
from sweepgate.results.planned import SweepState, retirements
from sweepgate.results.run import Run

_MOST_ROWS = 40  # of a table for people; the JSON has them all
_CORRECTED = "its run was ingested again with this row corrected or held back"
_CONDEMNED = "an eval in a later attempt of its run holds it back"


class PointFate(NamedTuple):
    point: Point
    run: RunInfo  # that measured it
    reason: str

    def to_json(self) -> dict[str, Any]:
        origin = {"image": self.point.image, "run": self.run.source_run, "attempt": self.run.attempt}
        return {**place_json(self.point), **origin, "reason": self.reason}


@dataclass(frozen=True)
class Stored:
    dropped: Sequence[PointFate]
    overrides: Applied
    held: Sequence[PointFate] = ()
    doubted: Sequence[PointFate] = ()  # published, although an eval of another run fails them
    rows: dict[str, int] = field(default_factory=lambda: {kind.value: 0 for kind in Kind})
    new: int = 0
    known: int = 0
    updated: int = 0
    remarks: Sequence[Finding] = ()
    summary: Table | None = None

    @property
    def findings(self) -> list[Finding]:
        fix = "Run the evals again, or purge the faulty run in the run overrides."
        in_doubt = (
            error(
                "doubted-points", f"An eval puts {count(points, 'published point')} in doubt: {why}", fix=fix
            )
            for why, points in Counter(fate.reason for fate in self.doubted).items()
        )
        return [*self.remarks, *self.overrides.findings, *in_doubt]

    def fields(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "new": self.new,
            "updated": self.updated,
            "dropped": [fate.to_json() for fate in self.dropped],
            "held": [fate.to_json() for fate in self.held],
            "doubted": [fate.to_json() for fate in self.doubted],
            "overrides": self.overrides.matched,
        }

    def drop_findings(self) -> list[Finding]:
        return [
            warning("dropped-points", f"Dropped {count(points, 'published point')}, each because {reason}.")
            for reason, points in Counter(fate.reason.rstrip(".") for fate in self.dropped).items()
        ]

    def tables(self) -> list[Table]:
        fates = {"Dropped": self.dropped, "Held back": self.held, "Published, but in doubt": self.doubted}
        tables = [*(_table(title, points) for title, points in fates.items()), self.summary]
        return [table for table in tables if table and table.rows]


def _table(title: str, fates: Sequence[PointFate]) -> Table:
    rows = [
        (point.key or " ".join(point.family), point.sequence, point.setup, point.conc, run.source_run, reason)
        for point, run, reason in fates[:_MOST_ROWS]
    ]
    if len(fates) > _MOST_ROWS:
        title += f" (the first {_MOST_ROWS} of {len(fates):,}; `--format json` has all)"
    return Table(["Config", "Sequence", "Setup", "Conc", "Run", "Reason"], rows, title)


def store_overrides(
    connection: sa.Connection, overrides: Sequence[Override], purge: Override, tree: Revision | None
) -> Stored:
    """For a run that `purge` keeps out."""
    applied = apply_overrides(connection, overrides, {purge.signature: "a run that was not loaded"})
    republished = republish(connection, everything=True) if applied.changed else Republished([], [])
    return Stored([*_dropped(republished, applied), *_carry_out_retirements(connection, tree)], applied)


def store_run(
    connection: sa.Connection,
    run: Run,
    info: RunInfo,
    overrides: Sequence[Override],
    tree: Revision | None,
    *,
    with_files: bool,
) -> Stored:
    before = ordered_runs(connection)
    writer = RunWriter(connection, info, measured_at(info, run))
    measurements, purged = without_purged(run.contents.measurements.values(), info, overrides)
    points = writer.store_measurements(measurements, run.contents.scores)
    scores = writer.store_scores(run.contents.scores)
    remarks = (
        [*store_attachments(writer, run, measurements), *store_samples(writer, run)] if with_files else []
    )
    writer.store_stats(run.contents.job_counts)
    stand_in = ChangelogEntry(UNKNOWN_REF, info.commit_sha or UNKNOWN_REF, 0, [], info.name or "", "")
    writer.store_changelog(run.changelog.entries or [stand_in])
    store_sweeps(connection, writer.run_id, run.sweeps)
    for key in {item.point.key for items in purged.values() for item in items}:
        mark_partial(connection, writer.run_id, key)
    writer.verify()

    kept_out = {signature: count(len(items), "point") for signature, items in purged.items() if items}
    applied = apply_overrides(connection, overrides, kept_out)
    condemned = hold_earlier_attempts(connection, info.source_run)
    withdrawn = _still_published(connection, condemned) if condemned else []
    others_changed = applied.changed or bool(condemned) or _moved(before, ordered_runs(connection))
    republished = republish(connection, writer.run_id, everything=others_changed, is_new=writer.is_new)
    if writer.is_new and republished.spared:
        raise _needs_date(info, republished)
    retired = _carry_out_retirements(connection, tree)

    table = schema.benchmarks
    held = results(
        connection, Measurement, table.c.run_id == writer.run_id, table.c.held != "", table.c.repeat == 0
    )
    corrected = [PointFate(item.point, info, _CORRECTED) for item in points.corrected]
    return Stored(
        [*corrected, *withdrawn, *_dropped(republished, applied), *retired],
        applied,
        held=[PointFate(item.point, info, item.held) for _, _, item in held],
        doubted=[
            PointFate(item.point, its_run, reason)
            for item, its_run, eval_run, reason in doubts(connection, load_thresholds(tree), writer.run_id)
            if (its_run.source_run == info.source_run) != (eval_run.source_run == info.source_run)
        ],
        rows=_row_counts(measurements, len(run.scores)),
        new=points.new + scores.new,
        known=len(measurements) + len(run.scores) - points.new - scores.new,
        updated=points.updated + scores.updated,
        remarks=remarks,
        summary=stored_summary(connection, writer.run_id),
    )


def _still_published(connection: sa.Connection, held: Sequence[int]) -> list[PointFate]:
    entries = ledger(connection, schema.benchmarks.c.id.in_(held), IS_PUBLISHED)
    return [PointFate(entry.measurement.point, entry.run, _CONDEMNED) for entry in entries]


def _row_counts(measurements: Iterable[Measurement], evals: int) -> dict[str, int]:
    """A row that two configs share is one row."""
    rows = {(item.point.identity, item.point.image, item.variant) for item in measurements}
    kinds = Counter(point.kind for point, _, _ in rows) + Counter({Kind.EVAL: evals})
    return {kind.value: kinds[kind] for kind in Kind}


def _moved(before: dict[int, RunInfo], after: dict[int, RunInfo]) -> bool:
    """Whether a run that was already stored has another day or place in the order."""
    days = [(run_id, run.date) for run_id, run in after.items() if run_id in before]
    return days != [(run_id, run.date) for run_id, run in before.items()]


def _dropped(republished: Republished, applied: Applied) -> list[PointFate]:
    purged = [PointFate(item.point, run, reason) for item, run, reason in applied.dropped]
    return [*purged, *_superseded(republished)]


def _superseded(republished: Republished) -> list[PointFate]:
    return [PointFate(old.point, old.run, reason.value) for old, reason in republished.dropped]


def _carry_out_retirements(connection: sa.Connection, tree: Revision | None) -> list[PointFate]:
    """A PR that only retires configs has no run, so the newest run stands in, whichever was ingested last."""
    if not (keys := _retired_since(connection, tree)):
        return []
    measured = [run_id for run_id, run in ordered_runs(connection).items() if not run.sample]
    if not measured:
        return []
    store_sweeps(connection, measured[-1], retirements(keys))
    return _superseded(republish(connection, measured[-1]))


def _retired_since(connection: sa.Connection, tree: Revision | None) -> list[str]:
    """The keys and patterns that the changelog retires, and that may still have published points."""
    if tree is None:
        return []
    try:
        entries = (entry for entry in read_changelog(tree).entries if "retired" in entry.text)
        patterns = [key for entry in entries if entry.retired for key in entry.keys]
        catalog = load_configs(tree) if patterns else None
    except SweepgateError:  # `validate` reports it; here it only puts the retirement off
        return []
    if catalog is None or catalog.unreadable:
        return []
    sweeps = schema.config_sweeps
    recorded = set(
        connection.scalars(sa.select(sweeps.c.config_key).where(sweeps.c.state == SweepState.RETIRED.value))
    )
    published = set(
        connection.scalars(sa.select(schema.benchmarks.c.config_key).join(schema.latest).distinct())
    )
    return [
        pattern
        for pattern in patterns
        if not catalog.matching(pattern)  # a config may have come back
        and (pattern not in recorded or any(selects(pattern, key) for key in published))
    ]


def _needs_date(info: RunInfo, republished: Republished) -> CannotCheck:
    runs = listing(sorted({str(point.run.source_run) for point in republished.spared}))
    return CannotCheck(
        f"Nothing dates run {info.source_run}, but it would supersede "
        f"{count(len(republished.spared), 'published point')} of run {runs}. Nothing was changed.",
        fix="Give `--date`, the day on which these results were merged or measured.",
        rule="ingest-attribution",
    )
