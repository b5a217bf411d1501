"""Keeps the derived tables: which points are published, when the others left, and what was measured when.

A run that joins the end of the ledger is applied to what is published. One that belongs earlier has the later
runs undone and applied again after it. Only the lines that these runs can reach are read, so the cost grows
neither with the runs before it nor with the points of other configs.
"""

import datetime as dt
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import sqlalchemy as sa

from sweepgate.core.grouping import group_by
from sweepgate.core.settings import Settings
from sweepgate.core.settings.sections import NameSettings
from sweepgate.plan.configs.patterns import selects
from sweepgate.plan.point import Point
from sweepgate.results.config_keys import Owners
from sweepgate.results.database.reading import KeyReader, ordered_runs, stored_configs, stored_sweeps
from sweepgate.results.database.records import RunInfo, stored_point
from sweepgate.results.database.schema import (
    availability,
    benchmarks,
    changelog,
    configs,
    departures,
    latest,
    runs,
)
from sweepgate.results.database.writing import insert_rows
from sweepgate.results.planned import ConfigSweep, SweepState
from sweepgate.results.publishing import Candidate, Published, Reason, RunChange
from sweepgate.results.run import Run

_BATCH = 5000  # ids in one statement
_BULKY = ("metrics", "carried_from")
# Whole lines have equal values here. Agentic lines span spec methods, so that is left out.
_LINE = (
    *(configs.c[name] for name in ("model", "hardware", "framework", "precision", "disagg")),
    *(benchmarks.c[name] for name in ("type", "isl", "osl", "offload_mode")),
)


class Republished(NamedTuple):
    dropped: list[tuple[Candidate, Reason]]  # were published, and have no newer measurement in their place
    spared: list[Candidate]  # that the run would have superseded, if it had a date


class _Candidates:
    """Reads measurements for publishing, without their metrics."""

    def __init__(self, connection: sa.Connection, order: dict[int, RunInfo]) -> None:
        self._connection, self._order = connection, order
        self._configs, self._keys = stored_configs(connection), KeyReader(connection)

    def where(self, *conditions: sa.ColumnElement[bool]) -> Iterator[tuple[int, bool, Candidate]]:
        """Each after its run's id and whether it is held."""
        columns = [column for column in benchmarks.c if column.name not in _BULKY]
        query = sa.select(*columns).where(benchmarks.c.repeat == 0, *conditions).order_by(benchmarks.c.id)
        for row in self._connection.execute(query).mappings():
            run_id, point = row["run_id"], stored_point(self._configs[row["config_id"]], row)
            owners = comparable_keys(self._keys.owners(run_id, point))
            details = row["variant"], row["comparable"], row["shares_place"]
            yield (
                run_id,
                bool(row["held"]),
                Candidate(row["id"], self._order[run_id], point, owners, *details),
            )

    def with_ids(self, ids: Iterable[int]) -> list[tuple[int, Candidate]]:
        chosen = (benchmarks.c.id.in_(batch) for batch in _batches(sorted(ids)))
        return [(run_id, point) for condition in chosen for run_id, _, point in self.where(condition)]

    def change(self, run_id: int) -> RunChange:
        points = list(self.where(benchmarks.c.run_id == run_id))
        return RunChange(
            self._order[run_id],
            [point for _, held, point in points if not held],
            {point.owners for _, held, point in points if held},
            _comparable_sweeps(stored_sweeps(self._connection, run_id)),
        )


def republish(
    connection: sa.Connection, changed: int | None = None, *, everything: bool = False, is_new: bool = False
) -> Republished:
    """After the run with the id `changed` was written. `everything` is for when other runs changed too."""
    order = ordered_runs(connection)
    ids = list(order)
    again = ids if everything or changed not in order else ids[ids.index(changed) :]
    candidates = _Candidates(connection, order)
    narrow = len(again) < min(len(ids), _BATCH)
    snapshots = _snapshots(connection, _within_reach(connection, again) if narrow else sa.true())
    before = candidates.with_ids(snapshots)

    undone = set(again)
    standing = [point for run_id, point in before if run_id not in undone]
    for batch in _batches(again):
        left_later = benchmarks.c.id.in_(
            sa.select(departures.c.benchmark_id).where(departures.c.run_id.in_(batch))
        )
        returning = candidates.where(left_later) if len(again) < len(ids) else ()
        standing += (point for run_id, _, point in returning if run_id not in undone)
        connection.execute(departures.delete().where(departures.c.run_id.in_(batch)))

    published, reasons, spared = Published(standing), dict[int, Reason](), []
    for run_id in again:
        effect = published.apply(candidates.change(run_id))
        reasons |= effect.left
        if run_id == changed:
            spared = effect.spared
        rows = [{"benchmark_id": n, "run_id": run_id, "reason": why.value} for n, why in effect.left.items()]
        insert_rows(connection, departures, rows)
    _store_latest(connection, published.points.values(), order, snapshots)
    if everything or changed is None:
        _store_availability(connection)
    else:
        _store_availability(connection, order[changed].date, changed if is_new else None)
    gone = [(point, reasons[point.id]) for _, point in before if point.id in reasons]
    return Republished([item for item in gone if item[1] is not Reason.MEASURED_AGAIN], spared)


def _snapshots(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> dict[int, int]:
    """The rows of `latest` whose points meet the condition."""
    query = latest.select().select_from(latest.join(benchmarks).join(configs)).where(condition)
    return dict(connection.execute(query).all())


def _within_reach(connection: sa.Connection, run_ids: Sequence[int]) -> sa.ColumnElement[bool]:
    """The lines on which these runs have, had or took off a point, and those of the configs they swept."""
    swept = {
        sweep.key
        for run_id in run_ids
        for sweep in _comparable_sweeps(stored_sweeps(connection, run_id))
        if sweep.state is not SweepState.PARTIAL
    }

    @cache
    def is_swept(key: str) -> bool:
        return any(selects(pattern, name) for name in comparable_keys(frozenset([key])) for pattern in swept)

    key = benchmarks.c.config_key
    keys = filter(is_swept, connection.scalars(sa.select(key).join(latest).distinct()))
    entries = connection.execute(sa.select(changelog.c.run_id, changelog.c.config_keys))
    naming = {run_id for run_id, named in entries if any(map(is_swept, named))}
    of_swept = key.in_(list(keys)) | ((key == "") & benchmarks.c.run_id.in_(naming))
    lines = sa.select(*_LINE).select_from(benchmarks.join(configs)).correlate(None)
    reached = sa.union(
        lines.where(benchmarks.c.run_id.in_(run_ids)),
        lines.join(departures, departures.c.benchmark_id == benchmarks.c.id).where(
            departures.c.run_id.in_(run_ids)
        ),
        lines.join(latest, latest.c.benchmark_id == benchmarks.c.id).where(
            of_swept | latest.c.snapshot_run_id.in_(run_ids)
        ),
    )
    return sa.tuple_(*_LINE).in_(sa.select(reached.subquery()))


def would_drop(connection: sa.Connection, run: Run) -> list[tuple[Point, str]]:
    """The published points that this run would take off as the newest one, with nothing in their place."""
    candidates = _Candidates(connection, ordered_runs(connection))
    before = {point.id: point for _, point in candidates.with_ids(_snapshots(connection, sa.true()))}
    info = RunInfo(attempt=1, append_only=run.changelog.append_only, sample=run.contents.has_samples)
    info = replace(info, dated=True)
    points = [
        Candidate(
            -number,
            info,
            item.point,
            comparable_keys(run.contents.owners(item.point)),
            item.variant,
            item.comparable,
            item.shares_place,
        )
        for number, item in enumerate(run.measurements, 1)
    ]
    held = {comparable_keys(run.contents.owners(item.point)) for item in run.held}
    effect = Published(before.values()).apply(RunChange(info, points, held, _comparable_sweeps(run.sweeps)))
    return [
        (before[number].point, reason.value)
        for number, reason in effect.left.items()
        if number in before and reason is not Reason.MEASURED_AGAIN
    ]


@cache
def comparable_keys(keys: Owners) -> Owners:
    """The table `changelog` has its keys with the frameworks renamed, and other tables as written."""
    return frozenset(map(Settings()[NameSettings].config_key_of, keys))


def _comparable_sweeps(sweeps: Iterable[ConfigSweep]) -> list[ConfigSweep]:
    return [sweep._replace(key=key) for sweep in sweeps for key in comparable_keys(frozenset([sweep.key]))]


def _store_latest(
    connection: sa.Connection,
    points: Collection[Candidate],
    order: dict[int, RunInfo],
    before: dict[int, int],
) -> None:
    """Replaces the rows `before`. A point's snapshot is the newest run with a point on its curve."""
    ids, ranks = list(order), {id(run): rank for rank, run in enumerate(order.values())}
    curves = group_by(points, lambda point: (point.owners, point.point.curve))
    wanted = set()
    for members in curves.values():
        newest = ids[max(ranks[id(point.run)] for point in members)]
        wanted |= {(point.id, newest) for point in members}
    stored = set(before.items())
    for batch in _batches([point for point, _ in stored - wanted]):
        connection.execute(latest.delete().where(latest.c.benchmark_id.in_(batch)))
    rows = [{"benchmark_id": point, "snapshot_run_id": run} for point, run in sorted(wanted - stored)]
    insert_rows(connection, latest, rows)


def _store_availability(
    connection: sa.Connection, day: dt.date | None = None, new_run: int | None = None
) -> None:
    """For all days, or for one. A new run can only add to its day, so the day's other runs are not read."""
    sources = {**runs.c, **configs.c, **benchmarks.c}
    measured = sa.select(*(sources[column.name] for column in availability.c)).distinct()
    measured = measured.select_from(benchmarks.join(runs).join(configs)).where(benchmarks.c.held == "")
    stored = availability.c.date == day if day else sa.true()
    if new_run:
        measured = measured.where(benchmarks.c.run_id == new_run)
    else:
        connection.execute(availability.delete().where(stored))
        if day:
            same_day = sa.select(runs.c.id).where(runs.c.date == day).correlate(None)
            measured = measured.where(benchmarks.c.run_id.in_(same_day))
    missing = measured.except_(availability.select().where(stored))
    connection.execute(availability.insert().from_select(list(availability.c), missing))


def _batches(ids: Sequence[int]) -> Iterator[Sequence[int]]:
    return (ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH))
