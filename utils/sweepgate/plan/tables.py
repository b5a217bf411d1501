"""Rows as tables for people."""

from sweepgate.core.grouping import group_by
from sweepgate.core.output import Block, Table
from sweepgate.core.wording import count
from sweepgate.plan.cost import Meter, cost_fields
from sweepgate.plan.rows import Job, concurrencies, is_eval, is_video, workload


def totals(jobs: list[Job], meter: Meter) -> dict[str, object]:
    """The jobs' part in a task's JSON. GPUs are summed over jobs, not held at once."""
    runners = [
        {
            "runner": runner,
            "jobs": len(own),
            "evals": sum(is_eval(job.row) for job in own),
            "gpus": sum(map(meter.gpus, own)),
            "gpu_hours": round(meter.total(own).hours, 3),
        }
        for runner, own in _by_runner(jobs).items()
    ]
    return {"jobs": len(jobs), "runners": runners, **cost_fields(meter.total(jobs))}


def show(jobs: list[Job], meter: Meter, *, rows: bool = False) -> list[Block]:
    """A table by config or by row, one by runner, and what it all costs."""
    if not jobs:
        return []
    runners = [
        [runner, len(own), sum(map(meter.gpus, own)), meter.total(own).figure]
        for runner, own in _by_runner(jobs).items()
    ]
    cost = meter.total(jobs)
    return [
        (_each_row if rows else _by_config)(jobs, meter),
        Table(["runner", "jobs", "GPUs", "GPU hours"], runners),
        f"In all: {cost}.\n{meter.basis(cost)}",
    ]


def _by_config(jobs: list[Job], meter: Meter) -> Table:
    configs = [
        [
            key,
            name,
            sum(not is_eval(job.row) for job in own),
            sum(bool(job.row.get("run-eval")) for job in own),
            _span(own),
            meter.total(own).figure,
        ]
        for (key, name), own in group_by(jobs, lambda job: (job.key, workload(job.row))).items()
    ]
    return Table(["config", "workload", "benchmarks", "evals", "concurrency", "GPU hours"], configs)


def _each_row(jobs: list[Job], meter: Meter) -> Table:
    rows = []
    for job in jobs:
        concs = " ".join(map(str, concurrencies(job.row)))
        what = [job.key, workload(job.row), _setup(job), concs]
        rows.append([*what, meter.gpus(job), _purpose(job), meter.cost(job).figure])
    return Table(["config", "workload", "setup", "concurrency", "GPUs", "runs", "GPU hours"], rows)


def _setup(job: Job) -> str:
    return f"{job.row['spec']}, {job.row['set']}" if is_video(job.row) else job.points[0].setup


def headline(jobs: list[Job]) -> str:
    return f"{count(len(jobs), 'job')} for {count(len({job.key for job in jobs}), 'config')}"


def _by_runner(jobs: list[Job]) -> dict[str, list[Job]]:
    return group_by(jobs, lambda job: job.row["runner"])


def _span(jobs: list[Job]) -> str:
    values = {conc for job in jobs for conc in concurrencies(job.row)}
    return f"{min(values)}..{max(values)}" if len(values) > 1 else str(min(values))


def _purpose(job: Job) -> str:
    if is_eval(job.row):
        return "eval"
    return "benchmark, eval" if job.row.get("run-eval") else "benchmark"
