"""Why a merge's results did not land. It reports what was observed and guesses nothing."""

from dataclasses import dataclass

from sweepgate.core.git import Commit
from sweepgate.core.github.records import Pull, WorkflowJob, WorkflowRun
from sweepgate.core.settings.sections import ReuseSettings
from sweepgate.core.wording import count
from sweepgate.reuse.authorization import Authorization
from sweepgate.reuse.commits import commit_message, skip_marker
from sweepgate.reuse.decision import Cause, PullSweeps, ReuseDecision, ReusePolicy
from sweepgate.reuse.messages import describe
from sweepgate.reuse.sweep import RunJobs
from sweepgate.reuse.workspace import Workspace

OTHER = "other"
NO_PUSH_RUN, RUN_FAILED, LANDED = "no-push-run", "push-run-failed", "looks-landed"
_KNOWN_CAUSES = (Cause.ORPHANED_SOURCE, Cause.NOT_AUTHORIZED, Cause.ARTIFACTS_REJECTED)


@dataclass(frozen=True)
class PushRun:
    """The push run on a merge commit, if there is one."""

    run: WorkflowRun | None
    jobs: RunJobs

    @classmethod
    def of(cls, workspace: Workspace, run: WorkflowRun | None) -> "PushRun":
        return cls(run, RunJobs.of(workspace.github, run, workspace.policy.jobs))

    @property
    def dispatched(self) -> bool:
        """It asked for an ingest. That proves nothing: it happens even with nothing to ingest."""
        if triggers := self.jobs.triggers:
            return any(job.succeeded for job in triggers)
        return bool(self.run and self.run.succeeded) and not self.jobs.skipped_setup

    @property
    def swept(self) -> bool:
        """It ran the whole sweep itself and handed that over."""
        on_gpus = self.jobs.on_gpus
        return self.dispatched and bool(on_gpus) and all(job.succeeded for job in on_gpus)

    def landed(self, authorization: Authorization) -> bool:
        """With no authorization and no GPU job, a green run has handed nothing over."""
        reused = bool(authorization) and not self.jobs.on_gpus and not self.jobs.rejected_artifacts
        return self.swept or (self.dispatched and reused)


@dataclass(frozen=True)
class Diagnosis:
    reason: str  # finer than `cause`
    observed: list[str]
    target: PushRun
    job: WorkflowJob | None = None  # where it went wrong

    @property
    def cause(self) -> str:
        return self.reason if self.reason in _KNOWN_CAUSES else OTHER

    @property
    def title(self) -> str:
        return self.cause if self.cause == self.reason else f"{self.cause} ({self.reason})"

    def to_json(self) -> dict[str, object]:
        run, job = self.target.run, self.job
        target = run and {"run": run.id, "conclusion": run.conclusion, "job": job and job.id}
        return {"cause": self.cause, "reason": self.reason, "observed": self.observed, "target": target}


def find_push_run(workspace: Workspace, sha: str) -> WorkflowRun | None:
    policy = workspace.policy
    runs = workspace.github.runs(policy.workflow, event="push", head_sha=sha)
    return next((run for run in runs if is_push_run(run, policy)), None)


def is_push_run(run: WorkflowRun, policy: ReuseSettings) -> bool:
    return run.workflow == policy.workflow and run.head_branch in (policy.branch, None)


def authorization_at_merge(workspace: Workspace, pull: Pull, target: PushRun) -> Authorization:
    """What the push run saw. A re-run sees the comments that were made since the merge."""
    starts = (target.run.created_at, target.run.run_started_at) if target.run else ()
    times = filter(None, (pull.merged_at, *starts))
    return workspace.read_authorization(pull.number, until=max(times, default=None))


def diagnose(
    workspace: Workspace, sweeps: PullSweeps, merge: Commit, target: PushRun, authorization: Authorization
) -> Diagnosis:
    decision = sweeps.decide(authorization)
    if not authorization and target.jobs.failed_setup:
        # No authorization means an ordinary sweep, not a failure: a queued `setup` may have seen a late one.
        late = workspace.read_authorization(sweeps.pull.number)
        if late and (retried := sweeps.decide(late)).obstacles:
            decision = retried
    return _judge(target, decision, commit_message(merge.sha, workspace.checkout), workspace.policy)


def _judge(target: PushRun, decision: ReuseDecision, merge_message: str, policy: ReusePolicy) -> Diagnosis:
    observed = _observations(target, decision.pull, merge_message, policy)
    authorization, jobs = decision.authorization, target.jobs
    if target.run is None:
        return Diagnosis(NO_PUSH_RUN, observed, target)
    if target.landed(authorization):
        return Diagnosis(LANDED, observed, target)
    if job := jobs.rejected_artifacts:
        return Diagnosis(
            Cause.ARTIFACTS_REJECTED.value,
            ["Reuse resolved, then the artifacts failed validation.", *observed],
            target,
            job,
        )
    if target.run.skipped or jobs.skipped_setup:
        return Diagnosis(RUN_FAILED, observed, target, jobs.first_failure)
    obstacle = decision.obstacle(Cause.NOT_AUTHORIZED)
    # Once reuse is authorized, an obstacle fails `setup`. If that passed, the obstacle came later.
    if obstacle is None and not any(job.succeeded for job in jobs.named(jobs.names.setup)):
        obstacle = decision.obstacle(Cause.ORPHANED_SOURCE) or next(iter(decision.obstacles), None)
    if obstacle is None:
        return Diagnosis(RUN_FAILED, observed, target, jobs.first_failure)
    ignored = [remark.message for remark in authorization.remarks]
    observed = [describe(obstacle, decision.pull, policy), *ignored, *observed]
    return Diagnosis(obstacle.cause.value, observed, target, jobs.first_failure)


def _observations(target: PushRun, pull: Pull, merge_message: str, policy: ReusePolicy) -> list[str]:
    seen = [] if pull.merged else [f"GitHub did not record PR {pull.number} as merged."]
    run, jobs = target.run, target.jobs
    if run is None:
        seen.append("GitHub has no push run for the merge commit.")
    else:
        seen.append(f"Push run {run.id} ended as `{run.conclusion}`.")
    if job := jobs.first_failure:
        step = next((f" at the step `{step.name}`" for step in job.steps if step.failed), "")
        seen.append(f"Its job `{job.name}` ({job.id}) ended as `{job.conclusion}`{step}.")
    if on_gpus := jobs.on_gpus:
        seen.append(
            f"It started {count(len(on_gpus), 'GPU job')}; {sum(j.succeeded for j in on_gpus)} succeeded."
        )
    if jobs.triggers:
        seen.append("It dispatched an ingest." if target.dispatched else "It dispatched no ingest.")
    own_marker = policy.skip_sweep_marker if policy.skip_sweep_marker in merge_message else None
    if not target.dispatched and (marker := skip_marker(merge_message) or own_marker):
        seen.append(f"The merge commit's message holds `{marker}`.")
    return seen
