"""The run that a push to main starts, which hands the merge's results to the ingest."""

import re
from contextlib import suppress
from dataclasses import dataclass

from sweepgate.core.errors import Refused
from sweepgate.core.github.errors import Rejected
from sweepgate.core.github.records import WorkflowRun
from sweepgate.reuse.authorization import Authorization
from sweepgate.reuse.gpu_guard import stop_gpu_jobs
from sweepgate.reuse.procedure import ReusePolicy
from sweepgate.reuse.sweep import RunJobs
from sweepgate.reuse.waiting import NO_RUN_STARTS, Waiting, wait
from sweepgate.reuse.workspace import Workspace

_RESOLVED = re.compile(r"reuse-source-run-id[\"'=: ]+([0-9]{1,19})\b")


@dataclass(frozen=True)
class PushRun:
    """The push run on a merge commit, if there is one."""

    run: WorkflowRun | None
    jobs: RunJobs
    never_sweeps: bool  # it fails unless it can reuse

    @classmethod
    def of(cls, workspace: Workspace, run: WorkflowRun | None) -> "PushRun":
        policy = workspace.policy
        return cls(run, RunJobs.of(workspace.github, run, policy.jobs), policy.procedure.by_pin)

    @property
    def dispatched(self) -> bool:
        """It asked for an ingest. That proves nothing: it happens even with nothing to ingest."""
        if triggers := self.jobs.triggers:
            return any(job.succeeded for job in triggers)
        return bool(self.run and self.run.succeeded) and not (
            self.jobs.skipped_setup or self.jobs.skipped_dispatch
        )

    @property
    def swept(self) -> bool:
        """It ran the whole sweep itself and handed that over."""
        on_gpus = self.jobs.on_gpus
        return self.dispatched and bool(on_gpus) and all(job.succeeded for job in on_gpus)

    @property
    def surely_landed(self) -> bool:
        """It handed results over, whatever the PR's comments say."""
        return self.swept or (self.never_sweeps and self.dispatched)

    def landed(self, authorization: Authorization) -> bool:
        """With no authorization and no GPU job, a green run of the sweep workflow has handed nothing over."""
        reused = bool(authorization) and not self.jobs.on_gpus and not self.jobs.rejected_artifacts
        return self.surely_landed or (self.dispatched and reused)


def find_push_run(workspace: Workspace, sha: str) -> WorkflowRun | None:
    policy = workspace.policy
    runs = workspace.github.runs(policy.push_workflow, event="push", head_sha=sha)
    return next((run for run in runs if is_push_run(run, policy)), None)


def is_push_run(run: WorkflowRun, policy: ReusePolicy) -> bool:
    return run.workflow == policy.push_workflow and run.head_branch in (policy.branch, None)


@dataclass(frozen=True)
class OwnMerge:
    """A merge that we made, whose push run must reuse one sweep."""

    workspace: Workspace
    sha: str
    source_id: int
    remedy: str  # if it does not

    def wait_for_run(self, timeout: float, start_seconds: float) -> tuple[WorkflowRun, PushRun]:
        """Until it has ended. If it starts a GPU job, it is cancelled."""
        commit = self.workspace.origin.find_commit(self.sha)
        workspace = self.workspace.as_of(commit) if commit else self.workspace

        def look() -> tuple[WorkflowRun, PushRun] | Waiting:
            push_run = PushRun.of(workspace, find_push_run(workspace, self.sha))
            if (run := push_run.run) is None:
                return Waiting(f"the push run on {self.sha[:9]} to start", NO_RUN_STARTS, start_seconds)
            stop_gpu_jobs(workspace, run, push_run.jobs, then=self.remedy)
            return (run, push_run) if run.finished else Waiting(f"push run {run.id}")

        return wait(look, timeout)

    def require_handed_over(self, run: WorkflowRun, push_run: PushRun) -> bool:
        """True if its log names the source; False if no log that names any could be read."""
        if not push_run.dispatched:
            job = push_run.jobs.first_failure
            message = f"Push run {run.id} dispatched no ingest" + (f": `{job.name}` failed." if job else ".")
            raise Refused(message, fix=self.remedy, rule="ingest-failed")
        resolved = self._resolved_ids(push_run)
        if resolved and self.source_id not in resolved:
            message = f"Push run {run.id} reused run {min(resolved)}, not {self.source_id}."
            raise Refused(message, rule="ingest-failed")
        return bool(resolved)

    def _resolved_ids(self, push_run: PushRun) -> set[int]:
        jobs = push_run.jobs.all if push_run.never_sweeps else push_run.jobs.named(push_run.jobs.names.setup)
        with suppress(Rejected):
            logs = (self.workspace.github.job_log(job.id) for job in jobs)
            return {int(found) for log in logs for found in _RESOLVED.findall(log)}
        return set()
