"""Whether the checks on a PR's head are green. No checks at all is not green."""

from collections.abc import Iterable
from contextlib import suppress

from sweepgate.core.errors import Refused
from sweepgate.core.github.errors import Rejected
from sweepgate.core.github.records import CheckRun, WorkflowJob, WorkflowRun
from sweepgate.core.wording import listing
from sweepgate.reuse.gpu_guard import stop_gpu_jobs
from sweepgate.reuse.sweep import RunJobs, is_named
from sweepgate.reuse.waiting import NO_RUN_STARTS, RESUME, START_SECONDS, Waiting
from sweepgate.reuse.workspace import Workspace


class ChecksFailed(Refused):
    default_rule = "checks-failed"


def pending_checks(workspace: Workspace, sha: str, *, ours: bool) -> Waiting | None:
    """None once all is green; a failure raises. On a head of `ours`, only the gates may run."""
    github, policy = workspace.github, workspace.policy
    runs = workspace.sweep_runs_on(sha)
    if not runs:
        return Waiting(f"{policy.workflow} to start on {sha[:9]}", NO_RUN_STARTS, START_SECONDS)
    run = next((run for run in runs if not run.skipped), runs[0])
    jobs: list[WorkflowJob] = []
    for watched in runs:
        if ours and (watched is run or not watched.finished):
            seen = RunJobs.of(github, watched, policy.jobs)
            stop_gpu_jobs(workspace, watched, seen)
            jobs += seen.all
    checks = _deciding(workspace, sha, runs)
    statuses = [status for status in github.statuses(sha) if status.context != policy.status_context]
    failed = [check.name for check in checks if check.failed]
    failed += [status.context for status in statuses if status.state in ("failure", "error")]
    if failed or run.failed:
        message = f"Checks failed on {sha[:9]}: {listing(failed or [f'run {run.id}'])}."
        fix = f"They are never bypassed. Fix or re-run them. {RESUME}"
        raise ChecksFailed(message, fix=fix)
    pending = [check.name for check in checks if not check.finished]
    pending += [status.context for status in statuses if status.state == "pending"]
    if pending or not run.finished:
        return Waiting(f"checks on {sha[:9]}: {listing(sorted(pending) or [f'run {run.id}'])}")
    if ours:
        _require_gates(run, [*jobs, *checks], policy.jobs.gates)
    return None


def _require_gates(run: WorkflowRun, seen: list[WorkflowJob | CheckRun], gates: Iterable[str]) -> None:
    passed = [job.name for job in seen if job.succeeded]
    if missing := [gate for gate in gates if not any(is_named(name, [gate]) for name in passed)]:
        message = f"Run {run.id} ended without passing {listing(missing)}."
        fix = "See why they were skipped. If the jobs have other names, set `reuse.jobs.gates`."
        raise ChecksFailed(message, fix=fix)


def _deciding(workspace: Workspace, sha: str, sweeps: list[WorkflowRun]) -> list[CheckRun]:
    """Each label starts more runs on the same commit. The newest check of each workflow and name counts."""
    checks = workspace.github.check_runs(sha)
    if not any(check.failed for check in checks):
        return checks
    runs = sweeps
    with suppress(Rejected):
        runs = [*workspace.github.runs(None, head_sha=sha), *sweeps]
    run_of = {check.id: _run_of(check, runs) for check in checks}

    def workflow(check: CheckRun) -> str | None:
        run = run_of[check.id]
        return run.workflow if run else None

    def is_redone(check: CheckRun) -> bool:
        run = run_of[check.id]
        later = [
            other.name
            for other in checks
            # A skipped check has judged nothing, and the jobs of one run do not answer for each other.
            if other.id > check.id
            and not other.skipped
            and workflow(other) == workflow(check)
            and (run is None or run_of[other.id] != run)
        ]
        # Another label runs other jobs, so some that it cancelled never come again.
        replaced = run is not None and run.conclusion == "cancelled" and check.conclusion == "cancelled"
        return check.name in later or (replaced and run in sweeps and bool(later))

    return [check for check in checks if not (check.failed and is_redone(check))]


def _run_of(check: CheckRun, runs: list[WorkflowRun]) -> WorkflowRun | None:
    for run in runs:
        same_suite = check.check_suite and check.check_suite.id == run.check_suite_id
        if same_suite or f"/actions/runs/{run.id}/" in (check.html_url or ""):
            return run
    return None
