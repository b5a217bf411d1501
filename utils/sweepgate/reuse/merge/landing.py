"""From a pushed head to a squash commit on main."""

from dataclasses import dataclass

from sweepgate.core.errors import CannotCheck, NeedsPerson, Refused
from sweepgate.core.git_revisions import Commit
from sweepgate.core.github import clock
from sweepgate.core.github.errors import Rejected, ReplyLost
from sweepgate.core.github.records import Pull
from sweepgate.core.output.console import progress
from sweepgate.reuse.carrier.origin import head_moved
from sweepgate.reuse.carrier.workspace import Workspace
from sweepgate.reuse.decision import decide
from sweepgate.reuse.merge.checks import pending_checks
from sweepgate.reuse.merge.waiting import RESUME, Waiting, wait
from sweepgate.reuse.obstacles import explain

MOST_ROUNDS = 5  # of merging main in and waiting for checks
BYPASS = "Merged-with-admin"
_SETTLE_SECONDS = 7  # GitHub works out a PR's mergeability in the background
_RACE = "base branch was modified"


class MainMoved(Exception):
    """The branch needs main merged in again."""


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
                raise MainMoved from None
            raise self._blocked(f"GitHub says: {fault.reason.rstrip('.')}") from None

    def _require_unmoved(self) -> None:
        tip = self.workspace.origin.find_branch(self.pull.head.ref)
        if tip is None or tip.sha != self.head.sha:
            raise head_moved(self.pull.head.ref)
        if self.workspace.main_moved():
            raise MainMoved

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
        authorization = workspace.authorization(pull.number)
        decision = decide(workspace.sweeps(pull).facts(authorization), workspace.rules)
        if decision.obstacles:
            raise Refused.of([explain(found, decision, workspace.rules) for found in decision.obstacles])
        if decision.source and decision.source.run.id != self.run_id:
            message = f"PR {pull.number} now authorizes run {decision.source.run.id}, not {self.run_id}."
            raise Refused(message, fix=RESUME)

    def _blocked(self, detail: str) -> NeedsPerson:
        fix = "Get the approval that the policy asks for, then run this again"
        fix += "." if self.options.admin else "; or add `--admin` if you may bypass the policy."
        return NeedsPerson(
            f"Branch policy blocks PR {self.pull.number}. {detail}.", fix=fix, rule="merge-blocked"
        )


def main_keeps_moving() -> CannotCheck:
    return CannotCheck(f"Main moved {MOST_ROUNDS} times while the checks ran.", fix=RESUME, rule="timed-out")
