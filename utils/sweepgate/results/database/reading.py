"""Reading stored results as records."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import cache
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa
from msgspec.structs import replace

from sweepgate.core.output import Table
from sweepgate.core.settings import Settings
from sweepgate.core.settings.sections import NameSettings
from sweepgate.plan.point import CurveKey, FamilyKey, Point
from sweepgate.results.changelog import ChangelogEntry
from sweepgate.results.config_keys import Owners, only_key, possible_keys
from sweepgate.results.database import schema
from sweepgate.results.database.records import (
    INHERITED,
    KINDS,
    RunInfo,
    config_point,
    stored_measurement,
    stored_score,
)
from sweepgate.results.measurements import Measurement, Score
from sweepgate.results.planned import ConfigSweep, SweepState

Result = TypeVar("Result", Measurement, Score)

TABLES: dict[type[Measurement | Score], sa.Table] = {Measurement: schema.benchmarks, Score: schema.evals}
_READERS: dict[type, Callable[[Point, Any], Any]] = {Measurement: stored_measurement, Score: stored_score}
IS_PUBLISHED = schema.benchmarks.c.id.in_(sa.select(schema.latest.c.benchmark_id))


class LedgerEntry(NamedTuple):
    """A measurement's life. If it was published at all, then from its run's date until that of `left`."""

    measurement: Measurement
    run: RunInfo
    published: bool
    left: RunInfo | None  # the run that took it off its curve
    reason: str  # why it left, or why it was never published


class KeyReader:
    """A point that was stored without a config key may be of any config that its run's entries name."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection, self._names = connection, Settings()[NameSettings]
        self._of_entries, self._named = cache(self._possible), cache(self._keys_of)

    def owners(self, run_id: int, point: Point) -> Owners:
        return frozenset([point.key]) if point.key else self._of_entries(run_id, point.family)

    def keyed(self, run_id: int, item: Measurement) -> Measurement:
        key = item.point.key or only_key(self.owners(run_id, item.point))
        return item if key == item.point.key else item._replace(point=replace(item.point, key=key))

    def _possible(self, run_id: int, family: FamilyKey) -> Owners:
        return possible_keys(family, self._named(run_id), self._names)

    def _keys_of(self, run_id: int) -> list[str]:
        table = schema.changelog
        entries = self._connection.scalars(sa.select(table.c.config_keys).where(table.c.run_id == run_id))
        return [key for keys in entries for key in keys]


def stored_configs(connection: sa.Connection) -> dict[int, Point]:
    return {row.id: config_point(row._mapping) for row in connection.execute(schema.configs.select())}


def ordered_runs(connection: sa.Connection) -> dict[int, RunInfo]:
    """Every attempt of every run, by id, the oldest first. Ids decide only between folders of one moment."""
    runs = schema.runs
    columns = [runs.c[field.name] for field in fields(RunInfo)]
    query = sa.select(runs.c.id, *columns).order_by(runs.c.attempt.desc())
    stored = {run_id: RunInfo(*values) for run_id, *values in connection.execute(query)}
    places: dict[int, tuple[Any, ...]] = {}
    later_attempt: dict[str | None, tuple[Any, ...]] = {}
    for run_id, run in stored.items():
        started = run.started_at or dt.datetime.min
        started = started.astimezone(dt.UTC) if started.tzinfo else started
        number = 0 if run.replaces == INHERITED else run.number  # schema 0001 went by the order of ingests
        place = (run.date, started.replace(tzinfo=None), number, 0 if number else run_id)
        # Whatever their dates, no attempt comes after a higher one.
        later_attempt[run.source_run] = min(place, later_attempt.get(run.source_run, place))
        places[run_id] = (*later_attempt[run.source_run], run.source_run, run.attempt)
    return {run_id: stored[run_id] for run_id in sorted(stored, key=places.__getitem__)}


def stored_sweeps(connection: sa.Connection, run_id: int) -> list[ConfigSweep]:
    rows = connection.execute(schema.config_sweeps.select().filter_by(run_id=run_id))
    return [ConfigSweep(row.config_key, KINDS[row.type], SweepState(row.state), row.planned) for row in rows]


def results(
    connection: sa.Connection, kind: type[Result], *conditions: sa.ColumnElement[bool]
) -> Iterator[tuple[int, int, Result]]:
    """Each matching point or score, after its own id and its run's."""
    table, configs = TABLES[kind], stored_configs(connection)
    for row in connection.execute(table.select().where(*conditions).order_by(table.c.id)).mappings():
        yield row["id"], row["run_id"], _READERS[kind](configs[row["config_id"]], row)


def ledger(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[LedgerEntry]:
    """Every measurement, or each that meets the conditions, the oldest run's first."""
    runs, keys = ordered_runs(connection), KeyReader(connection)
    chosen = sa.select(schema.benchmarks.c.id).where(*conditions)
    rows = connection.execute(schema.departures.select().where(schema.departures.c.benchmark_id.in_(chosen)))
    departures = {row.benchmark_id: (row.run_id, row.reason) for row in rows}
    by_run: dict[int, list[LedgerEntry]] = defaultdict(list)
    for number, run_id, item in results(connection, Measurement, *conditions):
        left_with, reason = departures.get(number, (None, ""))
        if item.held or item.repeat:
            reason = item.held or "another row of its run stands for the point"
        published = not (item.held or item.repeat or left_with == run_id)
        left = runs[left_with] if published and left_with else None
        by_run[run_id].append(LedgerEntry(keys.keyed(run_id, item), runs[run_id], published, left, reason))
    return [entry for run_id in runs for entry in by_run[run_id]]


def job_seconds(connection: sa.Connection) -> dict[Point, float]:
    """For each place, how long its newest job held its GPUs, start-up included. Only our own rows say."""
    table = schema.benchmarks
    states_it = table.c.metrics["job_seconds"].as_float() > 0
    entries = ledger(connection, states_it, table.c.comparable, table.c.held == "")
    return {
        entry.measurement.point.place: entry.measurement.metrics["job_seconds"]
        for entry in entries
        if not entry.run.sample
    }


def published_scores(connection: sa.Connection) -> list[tuple[Score, RunInfo]]:
    """For each task, config and line, the scores of the newest run. Made-up scores give way to real ones."""
    runs = ordered_runs(connection)
    rank = {run_id: place for place, run_id in enumerate(runs)}
    scores = [(run_id, score) for _, run_id, score in results(connection, Score)]
    scores.sort(key=lambda item: (bool(runs[item[0]].sample), -rank[item[0]]))
    newest: dict[CurveKey, dict[str, int]] = defaultdict(dict)
    current = []
    for run_id, score in scores:
        by_key, key = newest[score.point.curve], score.point.key
        first = next(iter(by_key.values()), run_id)
        # A score whose config is unknown counts only while it is the newest of its line.
        stands = key and bool(runs[run_id].sample) == bool(runs[first].sample)
        if by_key.setdefault(key, run_id) == run_id and (stands or first == run_id):
            current.append((score, runs[run_id]))
    return current


def changelog_entries(connection: sa.Connection) -> list[tuple[ChangelogEntry, RunInfo]]:
    """The newest run's first. Of a run's attempts, the highest speaks."""
    table = schema.changelog
    query = sa.select(table.c.run_id, *(table.c[name] for name in ChangelogEntry._fields))
    by_run: dict[int, list[ChangelogEntry]] = {}
    for run_id, *values in connection.execute(query.order_by(table.c.head_ref, table.c.position)):
        by_run.setdefault(run_id, []).append(ChangelogEntry(*values))
    highest: dict[str | None, tuple[int, RunInfo]] = {}
    for run_id, run in reversed(ordered_runs(connection).items()):
        if any(entry.config_keys or entry.description for entry in by_run.get(run_id, [])):
            highest.setdefault(run.source_run, (run_id, run))
    return [(entry, run) for run_id, run in highest.values() for entry in by_run[run_id]]


def stored_summary(connection: sa.Connection, run_id: int) -> Table:
    """The run's points, and how many of them are published and held."""
    benchmarks, configs, latest = schema.benchmarks, schema.configs, schema.latest
    names = [configs.c[name] for name in ("model", "hardware", "framework", "precision")]
    held = sa.func.count(sa.case((benchmarks.c.held != "", 1)))
    query = (
        sa.select(*names, sa.func.count(), sa.func.count(latest.c.benchmark_id), held)
        .select_from(benchmarks.join(configs).outerjoin(latest))
        .where(benchmarks.c.run_id == run_id, benchmarks.c.repeat == 0)
        .group_by(*names)
        .order_by(*names)
    )
    headers = ["Model", "Hardware", "Framework", "Precision", "Points", "Published", "Held"]
    return Table(headers, [tuple(row) for row in connection.execute(query)])
