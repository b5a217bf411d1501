"""From a pushed head to a squash commit on main. No checks at all is not green."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from sweepgate.core.errors import CannotCheck, NeedsPerson, Refused
from sweepgate.core.git import Commit
from sweepgate.core.github import clock
from sweepgate.core.github.errors import Rejected, ReplyLost
from sweepgate.core.github.records import CheckRun, Pull, WorkflowJob, WorkflowRun
from sweepgate.core.output.console import progress
from sweepgate.core.wording import count, listing
from sweepgate.reuse.messages import explain
from sweepgate.reuse.sweep import RunJobs, is_named
from sweepgate.reuse.workspace import Workspace, head_moved

T = TypeVar("T")
START_SECONDS = 120  # Actions lists a run within seconds of its event, even one that must queue
RESUME = "Run the same command again: it resumes."
_REMINDER_SECONDS = 120
_LONGEST_PAUSE = 60  # a look takes at most four requests, so an hour's wait takes about 250
NO_RUN_STARTS = (
    "Events made with a workflow's GITHUB_TOKEN start no run: use the token of a user or an App. " + RESUME
)
MOST_ROUNDS = 5  # of merging main in and waiting for checks
BYPASS = "Merged-with-admin"
_SETTLE_SECONDS = 7  # GitHub works out a PR's mergeability in the background
_RACE = "base branch was modified"


class TimedOut(CannotCheck):
    default_rule = "timed-out"


@dataclass(frozen=True)
class Waiting:
    """Finishes the sentence "Waiting for ..."."""

    subject: str
    fix: str = RESUME
    most_seconds: float = float("inf")


def wait(look: Callable[[], T | Waiting], timeout: float) -> T:
    """Call `look` until it returns anything but `Waiting`."""
    start = told_at = clock.now()
    state, told = Waiting("an answer"), None
    for _ in clock.ticks(timeout, longest_pause=_LONGEST_PAUSE):
        found = look()
        if not isinstance(found, Waiting):
            return found
        state, now = found, clock.now()
        if (waited := (now - start).total_seconds()) >= state.most_seconds:
            break
        if state != told or (now - told_at).total_seconds() >= _REMINDER_SECONDS:
            progress(f"Waiting for {state.subject} ({waited:.0f} s).")
            told, told_at = state, now
    waited = (clock.now() - start).total_seconds()
    raise TimedOut(f"After {waited:.0f} s, still waiting for {state.subject}.", fix=state.fix)


def pending_checks(workspace: Workspace, sha: str, *, gate_only: bool) -> Waiting | None:
    """None once all is green; a failure raises. With `gate_only`, the gates must pass and no GPU job run."""
    github, policy = workspace.github, workspace.policy
    listed = github.runs(policy.workflow, event="pull_request", head_sha=sha)
    runs = [run for run in listed if run.workflow == policy.workflow]
    if not runs:
        return Waiting(f"{policy.workflow} to start on {sha[:9]}", NO_RUN_STARTS, START_SECONDS)
    run = next((run for run in runs if not run.skipped), runs[0])
    jobs = RunJobs.of(github, run if gate_only else None, policy.jobs)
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


def require_no_gpu_job(run: WorkflowRun, jobs: RunJobs) -> None:
    # A job that has begun no step may still be skipped.
    if started := [job for job in jobs.on_gpus if job.finished or job.steps]:
        message = f"Run {run.id} started {count(len(started), 'GPU job')} instead of reusing the sweep."
        fix = f"Cancel it, and read the log of `{jobs.names.setup}`: {run.html_url}"
        raise Refused(message, fix=fix, rule="gpu-jobs-started")


def _require_gates(run: WorkflowRun, seen: list[WorkflowJob | CheckRun], gates: Iterable[str]) -> None:
    passed = [job.name for job in seen if job.succeeded]
    if missing := [gate for gate in gates if not any(is_named(name, [gate]) for name in passed)]:
        message = f"Run {run.id} ended without passing {listing(missing)}."
        fix = "See why they were skipped. If the jobs have other names, set `reuse.jobs.gates`."
        raise Refused(message, fix=fix, rule="checks-failed")


def _deciding(checks: list[CheckRun]) -> list[CheckRun]:
    """Each label starts another run on the same commit, and cancels the one before; that is no failure."""
    redone = {check.name: check.id for check in sorted(checks, key=lambda c: c.id) if not check.skipped}
    return [c for c in checks if not (c.conclusion == "cancelled" and redone[c.name] > c.id)]


@dataclass
class MainMoved(Exception):
    """The branch needs main merged in again."""

    head: Commit


@dataclass(frozen=True)
class MergeOptions:
    timeout: float  # seconds, for each wait
    merge: bool = True
    admin: bool = False


@dataclass(frozen=True)
class Merged:
    sha: str
    message: str


@dataclass(frozen=True)
class Landing:
    workspace: Workspace
    pull: Pull
    head: Commit
    run_id: int  # the source that the merge must reuse
    options: MergeOptions

    def wait_until_green(self, *, gate_only: bool) -> None:
        def look() -> Waiting | None:
            self._require_unmoved()
            return pending_checks(self.workspace, self.head.sha, gate_only=gate_only)

        wait(look, self.options.timeout)
        self._require_unmoved()

    def squash(self, title: str, message: str) -> Merged:
        """Call it only when green: GitHub lets an admin's token merge past anything, unasked."""
        pull = self._settled()
        if pull.merged and pull.merge_commit_sha:
            return Merged(pull.merge_commit_sha, "")
        self._require_reuse(pull)
        if pull.mergeable_state == "blocked" and not self.options.admin:
            raise self._blocked("Its checks are green")
        if self.options.admin and pull.mergeable_state != "clean":
            message += f"\n{BYPASS}: the caller's bypass right was used (state: {pull.mergeable_state})"
        progress(f"Merging PR {pull.number} at {self.head.name}.")
        return Merged(self._merge(f"{title} (#{pull.number})", message), message)

    def _merge(self, title: str, message: str) -> str:
        github, number = self.workspace.github, self.pull.number
        try:
            return github.squash_merge(number, head_sha=self.head.sha, title=title, message=message)
        except (Rejected, ReplyLost) as fault:
            if (pull := github.pull(number)).merged and pull.merge_commit_sha:
                return pull.merge_commit_sha
            if isinstance(fault, ReplyLost) or fault.status not in (405, 409):
                raise
            if fault.status == 409:
                raise head_moved(pull.head.ref) from None
            if self.workspace.main_moved() or _RACE in fault.reason.lower():
                raise MainMoved(self.head) from None
            raise self._blocked(f"GitHub says: {fault.reason.rstrip('.')}") from None

    def _require_unmoved(self) -> None:
        tip = self.workspace.origin.find_branch(self.pull.head.ref)
        if tip is None or tip.sha != self.head.sha:
            raise head_moved(self.pull.head.ref)
        if self.workspace.main_moved():
            raise MainMoved(self.head)

    def _settled(self) -> Pull:
        for _ in clock.ticks(_SETTLE_SECONDS):
            pull = self.workspace.github.pull(self.pull.number)
            if pull.merged or (pull.head.sha == self.head.sha and pull.mergeable is not None):
                break
        if pull.head.sha != self.head.sha:
            raise head_moved(pull.head.ref)
        if pull.state != "open" and not pull.merged:
            raise Refused(f"Someone closed PR {pull.number}.", fix=f"Reopen it. {RESUME}")
        return pull

    def _require_reuse(self, pull: Pull) -> None:
        """Ask now what the push run will ask after the merge."""
        workspace = self.workspace
        decision = workspace.sweeps(pull).decide(workspace.read_authorization(pull.number))
        if decision.obstacles:
            raise Refused.of([explain(found, decision, workspace.policy) for found in decision.obstacles])
        if decision.sweep and decision.sweep.run.id != self.run_id:
            message = f"PR {pull.number} now authorizes run {decision.sweep.run.id}, not {self.run_id}."
            raise Refused(message, fix=RESUME)

    def _blocked(self, detail: str) -> NeedsPerson:
        fix = "Get the approval that the policy asks for, then run this again"
        fix += "." if self.options.admin else "; or add `--admin` if you may bypass the policy."
        return NeedsPerson(
            f"Branch policy blocks PR {self.pull.number}. {detail}.", fix=fix, rule="merge-blocked"
        )


def main_keeps_moving() -> CannotCheck:
    return CannotCheck(f"Main moved {MOST_ROUNDS} times while the checks ran.", fix=RESUME, rule="timed-out")
