"""Reading stored results as records."""

from collections.abc import Callable, Iterator
from dataclasses import fields
from typing import Any, TypeVar

import sqlalchemy as sa

from sweepgate.core.output import Table
from sweepgate.plan.point import CurveKey, Point
from sweepgate.results.changelog import ChangelogEntry
from sweepgate.results.database import schema
from sweepgate.results.database.records import RunInfo, config_point, stored_measurement, stored_score
from sweepgate.results.measurements import Measurement, Score

Result = TypeVar("Result", Measurement, Score)

TABLES: dict[type[Measurement | Score], sa.Table] = {Measurement: schema.benchmarks, Score: schema.evals}
_READERS: dict[type, Callable[[Point, Any], Any]] = {Measurement: stored_measurement, Score: stored_score}


def stored_configs(connection: sa.Connection) -> dict[int, Point]:
    return {row.id: config_point(row._mapping) for row in connection.execute(schema.configs.select())}


def ranked_runs(connection: sa.Connection) -> dict[int, RunInfo]:
    """The highest stored attempt of each run, by id, the newest first."""
    runs, other = schema.runs, schema.runs.alias()
    superseded = sa.exists().where(other.c.source_run == runs.c.source_run, other.c.attempt > runs.c.attempt)
    newest_first = (runs.c.date.desc(), runs.c.started_at.desc().nulls_last(), runs.c.id.desc())
    columns = [runs.c[field.name] for field in fields(RunInfo)]
    query = sa.select(runs.c.id, *columns).where(~superseded).order_by(*newest_first)
    return {run_id: RunInfo(*values) for run_id, *values in connection.execute(query)}


def results(
    connection: sa.Connection, kind: type[Result], *conditions: sa.ColumnElement[bool]
) -> Iterator[tuple[int, int, Result]]:
    """Each matching point or score, after its own id and its run's."""
    table, configs = TABLES[kind], stored_configs(connection)
    for row in connection.execute(table.select().where(*conditions).order_by(table.c.id)).mappings():
        yield row["id"], row["run_id"], _READERS[kind](configs[row["config_id"]], row)


def published_points(connection: sa.Connection) -> list[tuple[Measurement, RunInfo]]:
    runs = ranked_runs(connection)
    is_latest = schema.benchmarks.c.id.in_(sa.select(schema.latest.c.benchmark_id))
    return [(point, runs[run_id]) for _, run_id, point in results(connection, Measurement, is_latest)]


def published_scores(connection: sa.Connection) -> list[tuple[Score, RunInfo]]:
    """For each task on each model, hardware, framework and precision, the scores of the newest run."""
    runs = ranked_runs(connection)
    rank = {run_id: place for place, run_id in enumerate(runs)}
    current = [(run_id, score) for _, run_id, score in results(connection, Score) if run_id in runs]
    newest: dict[CurveKey, int] = {}
    return [
        (score, runs[run_id])
        for run_id, score in sorted(current, key=lambda item: rank[item[0]])
        if newest.setdefault(score.point.curve, run_id) == run_id
    ]


def changelog_entries(connection: sa.Connection) -> list[tuple[ChangelogEntry, RunInfo]]:
    """The newest run's first."""
    table = schema.changelog
    query = sa.select(table.c.run_id, *(table.c[name] for name in ChangelogEntry._fields))
    by_run: dict[int, list[ChangelogEntry]] = {}
    for run_id, *values in connection.execute(query.order_by(table.c.head_ref, table.c.position)):
        by_run.setdefault(run_id, []).append(ChangelogEntry(*values))
    return [
        (entry, run) for run_id, run in ranked_runs(connection).items() for entry in by_run.get(run_id, [])
    ]


def stored_summary(connection: sa.Connection, run_id: int) -> Table:
    """The run's points, and how many of them the published curves hold."""
    benchmarks, configs, latest = schema.benchmarks, schema.configs, schema.latest
    names = [configs.c[name] for name in ("model", "hardware", "framework", "precision")]
    query = (
        sa.select(*names, sa.func.count(), sa.func.count(latest.c.benchmark_id))
        .select_from(benchmarks.join(configs).outerjoin(latest))
        .where(benchmarks.c.run_id == run_id)
        .group_by(*names)
        .order_by(*names)
    )
    headers = ["Model", "Hardware", "Framework", "Precision", "Points", "Published"]
    return Table(headers, [tuple(row) for row in connection.execute(query)])
