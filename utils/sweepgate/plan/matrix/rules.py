"""Surprises in a list of rows: points that run twice, points nobody wrote, configs left without an eval."""

from collections.abc import Iterator

from sweepgate.core.findings import Finding, warning
from sweepgate.core.settings.matrix import MatrixSettings
from sweepgate.core.wording import listing
from sweepgate.core.yaml_document import KeyPath
from sweepgate.plan.matrix.evals import select_evals
from sweepgate.plan.matrix.expand import EVERYTHING
from sweepgate.plan.matrix.rows import Job, concurrencies, is_multinode, points, workload


def twin_findings(jobs: list[Job]) -> list[Finding]:
    return without_twins(jobs)[1]


def without_twins(jobs: list[Job]) -> tuple[list[Job], list[Finding]]:
    """The jobs with each point kept once, and a warning for each pair of arms that share points."""
    first: dict[tuple[str, int], Job] = {}
    twins: dict[tuple[str, KeyPath, str, KeyPath], tuple[Job, Job, list[int]]] = {}
    kept = []
    for job in jobs:
        fresh = []
        for point in points(job.row):
            if earlier := first.get(point):
                arms = (earlier.key, earlier.arm.keys, job.key, job.arm.keys)
                twins.setdefault(arms, (earlier, job, []))[2].append(point[1])
            else:
                first[point] = job
                fresh.append(point[1])
        if fresh:
            kept.append(job.changed({"conc": fresh}) if is_multinode(job.row) else job)
    return kept, [_twin_warning(*twin) for twin in twins.values()]


def _twin_warning(earlier: Job, job: Job, concs: list[int]) -> Finding:
    other = "twice" if earlier.key == job.key else f"and so does `{earlier.key}`"
    message = f"`{job.key}` runs {workload(job.row)} at concurrency {listing(dict.fromkeys(concs))} {other}."
    related = {earlier.arm.at()} - {job.arm.at()}
    return warning("twin-points", message, job.arm.at(), fix="Keep each point once.", related=related)


def invented_findings(jobs: list[Job]) -> Iterator[Finding]:
    """Limits and step sizes can produce concurrencies that a config does not list."""
    invented: dict[str, tuple[Job, set[int]]] = {}
    for job in jobs:
        if extra := set(concurrencies(job.row)) - set(EVERYTHING.concurrencies(job.arm)):
            invented.setdefault(job.key, (job, set()))[1].update(extra)
    for key, (job, concs) in invented.items():
        message = f"The flags run `{key}` at concurrency {listing(sorted(concs))}, which it does not list."
        fix = "Use limits that are among its concurrencies."
        yield warning("invented-points", message, job.arm.config.at(), fix=fix)


def lost_eval_findings(
    jobs: list[Job], evals: list[Job], settings: MatrixSettings, *, evals_only: bool
) -> Iterator[Finding]:
    """Evals are chosen across configs, so one that would get an eval alone may get none in company."""
    served = {job.key for job in evals}
    unserved: dict[str, list[Job]] = {}
    for job in jobs:
        if job.key not in served:
            unserved.setdefault(job.key, []).append(job)
    for key, own in unserved.items():
        if any(job.row["run-eval"] for job in select_evals(own, settings, evals_only=evals_only)):
            message = (
                f"`{key}` gets no eval: they go to another selected config of the same model and runner."
            )
            fix = "Select it on its own, as with a changelog entry of its own, or ask for all evals."
            yield warning("no-eval", message, own[0].arm.config.at(), fix=fix)
