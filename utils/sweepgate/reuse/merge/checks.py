"""Judges the checks on one exact commit. No checks at all is not green."""

from collections.abc import Iterable

from sweepgate.core.errors import Refused
from sweepgate.core.github.records import CheckRun, Job, Run
from sweepgate.core.wording import count, listing
from sweepgate.reuse.carrier.workspace import Workspace
from sweepgate.reuse.jobs import Jobs, is_named
from sweepgate.reuse.merge.waiting import RESUME, START_SECONDS, Waiting

NO_RUN_STARTS = (
    "Events made with a workflow's GITHUB_TOKEN start no run: use the token of a user or an App. " + RESUME
)


def pending_checks(workspace: Workspace, sha: str, *, gate_only: bool) -> Waiting | None:
    """None once all is green; a failure raises. With `gate_only`, the gates must pass and no GPU job run."""
    github, policy = workspace.github, workspace.policy
    listed = github.runs(policy.workflow, event="pull_request", head_sha=sha)
    runs = [run for run in listed if run.workflow == policy.workflow]
    if not runs:
        return Waiting(f"{policy.workflow} to start on {sha[:9]}", NO_RUN_STARTS, START_SECONDS)
    run = next((run for run in runs if not run.skipped), runs[0])
    jobs = Jobs.of(github, run, policy.jobs) if gate_only else Jobs([], policy.jobs)
    require_no_gpu_job(run, jobs)
    checks = _deciding(github.check_runs(sha))
    statuses = [status for status in github.statuses(sha) if status.context != policy.status_context]
    failed = [check.name for check in checks if check.failed]
    failed += [status.context for status in statuses if status.state in ("failure", "error")]
    if failed or run.failed:
        message = f"Checks failed on {sha[:9]}: {listing(failed or [f'run {run.id}'])}."
        raise Refused(
            message, fix=f"They are never bypassed. Fix or re-run them. {RESUME}", rule="checks-failed"
        )
    pending = [check.name for check in checks if not check.finished]
    pending += [status.context for status in statuses if status.state == "pending"]
    if pending or not run.finished:
        return Waiting(f"checks on {sha[:9]}: {listing(sorted(pending) or [f'run {run.id}'])}")
    if gate_only:
        _require_gates(run, [*jobs.all, *checks], policy.jobs.gates)
    return None


def require_no_gpu_job(run: Run, jobs: Jobs) -> None:
    # A job that has begun no step may still be skipped.
    if started := [job for job in jobs.on_gpus if job.finished or job.steps]:
        message = f"Run {run.id} started {count(len(started), 'GPU job')} instead of reusing the sweep."
        fix = f"Cancel it, and read the log of `{jobs.names.setup}`: {run.html_url}"
        raise Refused(message, fix=fix, rule="gpu-jobs-started")


def _require_gates(run: Run, seen: list[Job | CheckRun], gates: Iterable[str]) -> None:
    passed = [job.name for job in seen if job.succeeded]
    if missing := [gate for gate in gates if not any(is_named(name, [gate]) for name in passed)]:
        message = f"Run {run.id} ended without passing {listing(missing)}."
        fix = "See why they were skipped. If the jobs have other names, set `reuse.jobs.gates`."
        raise Refused(message, fix=fix, rule="checks-failed")


def _deciding(checks: list[CheckRun]) -> list[CheckRun]:
    """Each label starts another run on the same commit, and cancels the one before; that is no failure."""
    redone = {check.name: check.id for check in sorted(checks, key=lambda c: c.id) if not check.skipped}
    return [c for c in checks if not (c.conclusion == "cancelled" and redone[c.name] > c.id)]
