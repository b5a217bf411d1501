"""A plan as workflow matrices. Rows travel in an artifact, because a job's outputs are capped."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple, TypedDict

from sweepgate.plan.model import canary
from sweepgate.plan.rows import Row, concurrencies, gpus, is_agentic, is_eval, lane, workload


class MatrixItem(TypedDict):
    """What a matrix must know to start a job: its line in the file of rows, where, and under what name."""

    line: int
    runner: str
    title: str


class Batch(TypedDict):
    """One matrix."""

    name: str
    part: int
    jobs: list[MatrixItem]


class Matrices(NamedTuple):
    canary: list[MatrixItem]  # at most one
    batches: list[Batch]


def schedule(rows: Sequence[Row], *, with_canary: bool, most_rows: int) -> Matrices:
    """The highest priority comes first, which is the order in which GitHub queues a matrix."""
    first = canary(rows) if with_canary else None
    early: list[MatrixItem] = []
    groups: dict[str, list[MatrixItem]] = defaultdict(list)
    for line, row in sorted(enumerate(rows, 1), key=lambda pair: -Decimal(pair[1].get("priority", 0))):
        ticket = MatrixItem(line=line, runner=row["runner"], title=_title(row))
        (early if row is first else groups[_group_name(row)]).append(ticket)
    batches = [
        Batch(name=name, part=start // most_rows + 1, jobs=tickets[start : start + most_rows])
        for name, tickets in groups.items()
        for start in range(0, len(tickets), most_rows)
    ]
    return Matrices(early, batches)


def _group_name(row: Row) -> str:
    return lane(row) if is_eval(row) or is_agentic(row) else f"{lane(row)} {workload(row)}"


def _title(row: Row) -> str:
    # Run statistics find the hardware by the runner label in a job's name.
    load = "x".join(map(str, concurrencies(row)))
    what = " ".join(row[name] for name in ("model-prefix", "precision", "framework", "runner"))
    return f"{what} gpus{gpus(row)} conc{load}"
