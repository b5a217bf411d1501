"""Rows as tables for people."""

from collections import defaultdict
from collections.abc import Callable

from sweepgate.core.output import Block, Table
from sweepgate.core.wording import count
from sweepgate.plan.rows import Job, Row, concurrencies, gpus, is_eval, is_video, workload


def runner_load(jobs: list[Job]) -> list[dict[str, object]]:
    """Jobs and GPUs per runner label. GPUs are summed over jobs, not held at once."""
    return [
        {"runner": runner, "jobs": len(rows), "evals": sum(map(is_eval, rows)), "gpus": sum(map(gpus, rows))}
        for (runner,), rows in _grouped(jobs, lambda job: (job.row["runner"],)).items()
    ]


def show(jobs: list[Job], *, rows: bool = False) -> list[Block]:
    """A table by config or by row, and one by runner."""
    runners = [[load["runner"], load["jobs"], load["gpus"]] for load in runner_load(jobs)]
    return (
        [(_each_row if rows else _by_config)(jobs), Table(["runner", "jobs", "GPUs"], runners)]
        if jobs
        else []
    )


def _by_config(jobs: list[Job]) -> Table:
    by_config = _grouped(jobs, lambda job: (job.key, workload(job.row)))
    configs = [
        [
            key,
            name,
            sum(not is_eval(row) for row in rows),
            sum(bool(row.get("run-eval")) for row in rows),
            _span(rows),
        ]
        for (key, name), rows in by_config.items()
    ]
    return Table(["config", "workload", "benchmarks", "evals", "concurrency"], configs)


def _each_row(jobs: list[Job]) -> Table:
    rows = []
    for job in jobs:
        row, concs = job.row, " ".join(map(str, concurrencies(job.row)))
        rows.append([job.key, workload(row), _setup(job), concs, gpus(row), _purpose(row)])
    return Table(["config", "workload", "setup", "concurrency", "GPUs", "runs"], rows)


def _setup(job: Job) -> str:
    return f"{job.row['spec']}, {job.row['set']}" if is_video(job.row) else job.points[0].setup


def headline(jobs: list[Job]) -> str:
    return f"{count(len(jobs), 'job')} for {count(len({job.key for job in jobs}), 'config')}"


def _grouped(jobs: list[Job], by: Callable[[Job], tuple[str, ...]]) -> dict[tuple[str, ...], list[Row]]:
    groups = defaultdict(list)
    for job in jobs:
        groups[by(job)].append(job.row)
    return groups


def _span(rows: list[Row]) -> str:
    values = {conc for row in rows for conc in concurrencies(row)}
    return f"{min(values)}..{max(values)}" if len(values) > 1 else str(min(values))


def _purpose(row: Row) -> str:
    if is_eval(row):
        return "eval"
    return "benchmark, eval" if row.get("run-eval") else "benchmark"
