"""Reading stored results as records."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any, TypeVar

import sqlalchemy as sa

from sweepgate.results.database import schema
from sweepgate.results.database.records import ChangelogEntry, Measurement, RunInfo, Score, StoredConfig

Result = TypeVar("Result", Measurement, Score)

TABLES: dict[type[Measurement | Score], sa.Table] = {Measurement: schema.benchmarks, Score: schema.evals}


def stored_configs(connection: sa.Connection) -> dict[int, StoredConfig]:
    return {
        row.id: StoredConfig.from_columns(row._mapping) for row in connection.execute(schema.configs.select())
    }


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
    columns = [table.c[name] for name in ("id", "run_id", "config_id", *kind._fields[1:])]  # type: ignore[attr-defined]
    query = sa.select(*columns).where(*conditions).order_by(table.c.id)
    for row_id, run_id, config_id, *values in connection.execute(query):
        yield row_id, run_id, kind(configs[config_id], *values)


def published_points(connection: sa.Connection) -> list[tuple[Measurement, RunInfo]]:
    runs = ranked_runs(connection)
    is_latest = schema.benchmarks.c.id.in_(sa.select(schema.latest.c.benchmark_id))
    return [(point, runs[run_id]) for _, run_id, point in results(connection, Measurement, is_latest)]


def published_scores(connection: sa.Connection) -> list[tuple[Score, RunInfo]]:
    """For each task on each model, hardware, framework and precision, the scores of the newest run."""
    runs = ranked_runs(connection)
    rank = {run_id: place for place, run_id in enumerate(runs)}
    current = [(run_id, score) for _, run_id, score in results(connection, Score) if run_id in runs]
    newest: dict[tuple[Any, ...], int] = {}
    return [
        (score, runs[run_id])
        for run_id, score in sorted(current, key=lambda item: rank[item[0]])
        if newest.setdefault((*score.config.family, score.task, score.isl, score.osl), run_id) == run_id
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
