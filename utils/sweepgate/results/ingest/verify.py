"""Checks on a run as a whole: before it is stored, and read back before its transaction commits."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from sweepgate.core.errors import Refused
from sweepgate.core.output import Table
from sweepgate.core.wording import count, listing
from sweepgate.results.database.reading import Result
from sweepgate.results.database.records import Measurement, Score
from sweepgate.results.database.schema import benchmarks, configs, latest
from sweepgate.results.database.writing import RunWriter
from sweepgate.results.ingest.results import RunResults


def require_one_dataset(results: RunResults) -> None:
    if len(datasets := {point.dataset for point in results.points.values()} - {""}) > 1:
        raise Refused(
            f"The run's agentic rows replay different datasets: {listing(sorted(datasets))}.",
            fix="Sweep each dataset in a pull request of its own.",
            rule="run-metadata",
        )


def verify(writer: RunWriter, results: RunResults) -> None:
    """Every accepted row must be stored, with the values that it has in the artifacts."""
    if wrong := _not_stored(writer, Measurement, results.points) + _not_stored(writer, Score, results.scores):
        raise Refused(
            f"Read back, the database lacks or has altered {count(wrong, 'row')}. Nothing was changed.",
            fix="Look for triggers, rules or altered columns in the database.",
            rule="ingest-verification",
        )


def stored_summary(connection: sa.Connection, run_id: int) -> Table:
    """The run's points, and how many of them the published curves hold."""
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


def _not_stored(writer: RunWriter, kind: type[Result], expected: Mapping[Any, Result]) -> int:
    return len(expected) - sum(expected.get(stored.key) == stored for _, stored in writer.stored(kind))
