"""Why a merge's results did not land. It reports what was observed and guesses nothing."""

from dataclasses import dataclass, replace

from msgspec import structs

from sweepgate.core.git import Commit
from sweepgate.core.github.records import Pull, WorkflowJob
from sweepgate.core.wording import count
from sweepgate.reuse.authorization import Authorization, read_authorization
from sweepgate.reuse.commits import commit_message, skip_marker
from sweepgate.reuse.decision import Cause, PullSweeps, ReuseDecision
from sweepgate.reuse.messages import describe
from sweepgate.reuse.procedure import ReusePolicy
from sweepgate.reuse.push_run import PushRun
from sweepgate.reuse.workspace import Workspace

OTHER = "other"
NO_PUSH_RUN, RUN_FAILED, LANDED = "no-push-run", "push-run-failed", "looks-landed"
NO_DISPATCH = "no-dispatch"
_KNOWN_CAUSES = (Cause.ORPHANED_SOURCE, Cause.NOT_AUTHORIZED, Cause.ARTIFACTS_REJECTED)


@dataclass(frozen=True)
class Diagnosis:
    reason: str  # finer than `cause`
    observed: list[str]
    push_run: PushRun
    job: WorkflowJob | None = None  # where it went wrong

    @property
    def cause(self) -> str:
        return self.reason if self.reason in _KNOWN_CAUSES else OTHER

    @property
    def title(self) -> str:
        return self.cause if self.cause == self.reason else f"{self.cause} ({self.reason})"

    def to_json(self) -> dict[str, object]:
        run, job = self.push_run.run, self.job
        target = run and {"run": run.id, "conclusion": run.conclusion, "job": job and job.id}
        return {"cause": self.cause, "reason": self.reason, "observed": self.observed, "target": target}


def authorization_at_merge(workspace: Workspace, pull: Pull, push_run: PushRun) -> Authorization:
    """What the push run saw. A re-run sees the comments that were made since the merge."""
    starts = (push_run.run.created_at, push_run.run.run_started_at) if push_run.run else ()
    times = filter(None, (pull.merged_at, *starts))
    policy = workspace.policy
    if push_run.dispatched and not push_run.jobs.on_gpus:
        # A resolver that did not know the newer command would have swept.
        policy = structs.replace(policy, procedure=replace(policy.procedure, takes_pin_command=True))
    return read_authorization(workspace.github, pull.number, policy, until=max(times, default=None))


def diagnose(
    workspace: Workspace, sweeps: PullSweeps, merge: Commit, push_run: PushRun, authorization: Authorization
) -> Diagnosis:
    decision = sweeps.decide(authorization)
    if not authorization and push_run.jobs.failed_setup:
        # No authorization means an ordinary sweep, not a failure: a queued `setup` may have seen a late one.
        late = workspace.read_authorization(sweeps.pull.number)
        if late and (retried := sweeps.decide(late)).obstacles:
            decision = retried
    return _judge(push_run, decision, commit_message(merge.sha, workspace.checkout), workspace.policy)


def _judge(push_run: PushRun, decision: ReuseDecision, merge_message: str, policy: ReusePolicy) -> Diagnosis:
    observed = _observations(push_run, decision.pull, merge_message, policy)
    authorization, jobs = decision.authorization, push_run.jobs
    if push_run.run is None:
        return Diagnosis(NO_PUSH_RUN, observed, push_run)
    if push_run.landed(authorization):
        return Diagnosis(LANDED, observed, push_run)
    if job := jobs.rejected_artifacts:
        return Diagnosis(
            Cause.ARTIFACTS_REJECTED.value,
            ["Reuse resolved, then the artifacts failed validation.", *observed],
            push_run,
            job,
        )
    if jobs.skipped_dispatch and push_run.run.succeeded:
        dropped = "It drops an entry that links to a PR of another repository."
        return Diagnosis(NO_DISPATCH, [*observed, dropped], push_run)
    if push_run.run.skipped or jobs.skipped_setup:
        return Diagnosis(RUN_FAILED, observed, push_run, jobs.first_failure)
    obstacle = decision.obstacle(Cause.NOT_AUTHORIZED)
    # Once reuse is authorized, an obstacle fails `setup`. If that passed, the obstacle came later.
    if obstacle is None and not any(job.succeeded for job in jobs.named(jobs.names.setup)):
        obstacle = decision.obstacle(Cause.ORPHANED_SOURCE) or next(iter(decision.obstacles), None)
    if obstacle is None and authorization.comment and jobs.on_gpus:
        # It sweeps only if it finds no authorization, so it ignored the one that we see.
        comment = authorization.comment
        unseen = f"It did not count comment {comment.id}; {comment.author} may be a private member."
        return Diagnosis(Cause.NOT_AUTHORIZED.value, [*observed, unseen], push_run, jobs.first_failure)
    if obstacle is None:
        return Diagnosis(RUN_FAILED, observed, push_run, jobs.first_failure)
    ignored = [remark.message for remark in authorization.remarks]
    observed = [describe(obstacle, decision.pull, policy), *ignored, *observed]
    return Diagnosis(obstacle.cause.value, observed, push_run, jobs.first_failure)


def _observations(push_run: PushRun, pull: Pull, merge_message: str, policy: ReusePolicy) -> list[str]:
    seen = [] if pull.merged else [f"GitHub did not record PR {pull.number} as merged."]
    run, jobs = push_run.run, push_run.jobs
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
    if jobs.triggers or jobs.skipped_dispatch:
        seen.append("It dispatched an ingest." if push_run.dispatched else "It dispatched no ingest.")
    own_marker = policy.skip_sweep_marker if policy.skip_sweep_marker in merge_message else None
    if not push_run.dispatched and (marker := skip_marker(merge_message) or own_marker):
        seen.append(f"The merge commit's message holds `{marker}`.")
    return seen
