"""A plan as workflow matrices. Rows travel in an artifact, because a job's outputs are capped."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple, TypedDict

from sweepgate.plan.model import canary
from sweepgate.plan.rows import Row, concurrencies, gpus, is_agentic, is_eval, lane, workload
from sweepgate.reuse.carry import Carried

_MOST_WITH_LOGS = 200  # a copy of logs costs two of the 1,000 requests that a workflow has in an hour


class MatrixItem(TypedDict):
    """What a matrix must know to start a job: its line in the file of rows, where, and under what name."""

    line: int
    runner: str
    title: str


class CarryItem(TypedDict):
    """What a job that needs no GPU must know: the earlier run, and the names of its artifacts there."""

    title: str
    run: str  # as text, since an expression may print a large number with an exponent
    result: str
    raw: str
    logs: str


class Batch(TypedDict):
    """One matrix."""

    name: str
    part: int
    jobs: Sequence[MatrixItem | CarryItem]


class Matrices(NamedTuple):
    canary: list[MatrixItem]  # at most one
    batches: list[Batch]


def schedule(
    rows: Sequence[Row], *, with_canary: bool, most_rows: int, carried: Container[int] = ()
) -> Matrices:
    """The highest priority comes first, which is the order in which GitHub queues a matrix.

    `carried` holds the indexes of the rows that get no job here.
    """
    lines = [(index + 1, row) for index, row in enumerate(rows) if index not in carried]
    first = canary([row for _, row in lines]) if with_canary else None
    early: list[MatrixItem] = []
    groups: dict[str, list[MatrixItem]] = defaultdict(list)
    for line, row in sorted(lines, key=lambda pair: -Decimal(pair[1].get("priority", 0))):
        item = MatrixItem(line=line, runner=row["runner"], title=_title(row))
        (early if row is first else groups[_group_name(row)]).append(item)
    return Matrices(early, _batches(groups, most_rows))


def carry_batches(carried: Sequence[tuple[Row, Carried]], most_rows: int) -> list[Batch]:
    """Named like the GPU jobs that they replace, since a sign-off and the run statistics go by names."""
    groups: dict[str, list[CarryItem]] = defaultdict(list)
    for row, (source, result, raw, logs, *_) in carried:
        logs = logs if len(carried) <= _MOST_WITH_LOGS else ""
        item = CarryItem(
            title=f"carried {_title(row)}", run=str(source.run), result=result, raw=raw, logs=logs
        )
        groups[_group_name(row)].append(item)
    return _batches(groups, most_rows)


def _batches(groups: Mapping[str, Sequence[MatrixItem | CarryItem]], most_rows: int) -> list[Batch]:
    return [
        Batch(name=name, part=start // most_rows + 1, jobs=items[start : start + most_rows])
        for name, items in groups.items()
        for start in range(0, len(items), most_rows)
    ]


def _group_name(row: Row) -> str:
    return lane(row) if is_eval(row) or is_agentic(row) else f"{lane(row)} {workload(row)}"


def _title(row: Row) -> str:
    # Run statistics find the hardware by the runner label in a job's name.
    load = "x".join(map(str, concurrencies(row)))
    what = " ".join(row[name] for name in ("model-prefix", "precision", "framework", "runner"))
    return f"{what} gpus{gpus(row)} conc{load}"
