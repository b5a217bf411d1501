"""No write of ours may start a GPU job. If one does all the same, its run is cancelled when it is seen."""

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, warning
from sweepgate.core.github.errors import GitHubError
from sweepgate.core.github.records import WorkflowJob, WorkflowRun
from sweepgate.core.wording import count
from sweepgate.reuse.sweep import RunJobs
from sweepgate.reuse.waiting import TimedOut, Waiting, wait
from sweepgate.reuse.workspace import Workspace

# For a task whose work is done, and which only stays to see that it started no GPU job.
GLANCE_SECONDS = 30
_WATCH_SECONDS = 600


def stop_gpu_jobs(workspace: Workspace, run: WorkflowRun, jobs: RunJobs, then: str = "") -> None:
    """For a run that our own write started. If it has a GPU job, even a queued one, cancel it and refuse."""
    started = [job for job in jobs.on_gpus if _will_run(job, run, jobs)]
    if not started:
        return
    message = f"Run {run.id} started {count(len(started), 'GPU job')} instead of reusing the sweep."
    fix = f"The logs of its first jobs say why: {run.html_url} {then}".strip()
    try:
        cancelled = not run.finished and workspace.github.cancel_run(run.id)
        message += " It is now cancelled." if cancelled else " It has ended."
    except GitHubError as failure:
        message, fix = f"{message} It is still running. {failure}", f"Cancel it now. {fix}"
    raise Refused(message, fix=fix, rule="gpu-jobs-started")


def _will_run(job: WorkflowJob, run: WorkflowRun, jobs: RunJobs) -> bool:
    """A job whose condition is yet to be judged has no runner labels, and only its caller's name."""
    expanded = job.name.partition(" /")[2].strip(" /")
    planned = run.event == "pull_request" and any(one.succeeded for one in jobs.named(jobs.names.setup))
    return bool(job.finished or job.steps or job.labels or expanded or planned)


def watch_push(workspace: Workspace, sha: str) -> list[Finding]:
    """See the sweep workflow's runs on a head that we pushed to their end, or say that we did not."""

    def look() -> Waiting | None:
        runs = workspace.sweep_runs_on(sha)
        for run in runs:
            stop_gpu_jobs(workspace, run, RunJobs.of(workspace.github, run, workspace.policy.jobs))
        if not runs:
            return Waiting(f"{workspace.policy.workflow} to start on {sha[:9]}", most_seconds=GLANCE_SECONDS)
        return next((Waiting(f"run {run.id}") for run in runs if not run.finished), None)

    try:
        wait(look, _WATCH_SECONDS)
    except TimedOut as failure:
        return [warning("not-verified", str(failure), fix="See that it starts no GPU job.")]
    return []
