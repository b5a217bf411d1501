"""From a pushed head to a squash commit on main."""

from dataclasses import dataclass, replace
from datetime import timedelta

from sweepgate.core.errors import CannotCheck, NeedsPerson, Refused
from sweepgate.core.findings import Finding, warning
from sweepgate.core.git import Commit
from sweepgate.core.github import clock
from sweepgate.core.github.errors import Rejected, ReplyLost
from sweepgate.core.github.records import Comment, Pull
from sweepgate.core.output.console import progress
from sweepgate.reuse.answers import (
    REJECTED,
    GateAnswer,
    ignored_by_gate,
    may_be_ignored,
    read_gate_answer,
    read_reactions,
    rejection,
)
from sweepgate.reuse.commits import write_empty_head
from sweepgate.reuse.head_checks import ChecksFailed, pending_checks
from sweepgate.reuse.messages import explain
from sweepgate.reuse.origin import head_moved
from sweepgate.reuse.waiting import RESUME, START_SECONDS, TimedOut, Waiting, wait
from sweepgate.reuse.workspace import Workspace

MOST_ROUNDS = 5  # of merging main in and waiting for checks
BYPASS = "Merged-with-admin"
_SETTLE_SECONDS = 7  # GitHub works out a PR's mergeability in the background
_RACE = "base branch was modified"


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
    ours: bool  # we pushed the head, so only the gates may run on it

    def until_green(self, *, gate_saw_comment: bool) -> tuple["Landing", list[Finding]]:
        """Wait for the checks, and for the workflows' own word that the reuse command counts.

        Returns how it then stands, as the gate may have to be asked again, and what could not be read.
        """
        workspace = self.workspace
        self._wait_for_checks()
        comment = workspace.read_authorization(self.pull.number).comment
        if comment is None or (workspace.policy.procedure.own_resolver and not self.ours):
            return self, []  # `squash` asks the very resolver that the push run will
        answer = read_gate_answer(workspace, self.head.sha)
        if self._acknowledged(comment, answer):
            return self, []
        if answer and answer.authorized:
            self._require_no_other_meant(comment, answer)
            return self, []
        if answer is None:
            message = (
                f"No log of the gate on {self.head.name} could be read that says whether comment "
                f"{comment.id} counts."
            )
            return self, [warning("not-verified", message)]
        if gate_saw_comment:
            raise Refused.of([ignored_by_gate(answer.run, comment)])
        return self._with_empty_head().until_green(gate_saw_comment=True)

    def _require_no_other_meant(self, comment: Comment, answer: GateAnswer) -> None:
        """If the gate ignores a comment, its yes is to an earlier one, which may choose another run."""
        workspace = self.workspace
        while may_be_ignored(workspace, comment):
            before = comment.created_at - timedelta(microseconds=1)
            earlier = workspace.read_authorization(self.pull.number, until=before)
            if earlier.comment is None:
                return
            sweep = workspace.sweeps(workspace.github.pull(self.pull.number)).decide(earlier).source
            if sweep is None or sweep.run.id != self.run_id:
                raise Refused.of([ignored_by_gate(answer.run, comment)])
            comment = earlier.comment

    def _wait_for_checks(self) -> None:
        def look() -> Waiting | None:
            try:
                waiting = pending_checks(self.workspace, self.head.sha, ours=self.ours)
            except ChecksFailed:
                self._require_unmoved()  # a newer push cancels the checks
                raise
            self._require_unmoved()
            return waiting

        wait(look, self.options.timeout)

    def _acknowledged(self, comment: Comment, answer: GateAnswer | None) -> bool:
        """Whether the comment has its thumbs-up. It is awaited unless the gate has said yes."""

        def look() -> Waiting | bool:
            reactions = read_reactions(self.workspace, comment)
            if reactions and REJECTED in reactions:
                raise Refused.of([rejection(self.workspace, comment)])
            if reactions == set() and not (answer and answer.authorized):
                return Waiting(f"a thumbs-up on comment {comment.id}", most_seconds=START_SECONDS)
            return bool(reactions)

        try:
            return wait(look, self.options.timeout)
        except TimedOut:
            if answer is None:
                raise
            return False  # the gate can be asked instead

    def _with_empty_head(self) -> "Landing":
        workspace = self.workspace
        head = write_empty_head(workspace.checkout, self.head, workspace.policy.skip_sweep_marker)
        progress(f"Pushing {head.name} to `{self.pull.head.ref}`, to ask the gate again.")
        workspace.origin.push(head, self.pull.head.ref, onto=self.head)
        return replace(self, head=head, ours=True)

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
                self._require_unmoved()
                raise TimedOut(f"PR {number} does not show {self.head.name} yet.", fix=RESUME) from None
            if self.workspace.refresh_main() or _RACE in fault.reason.lower():
                raise MainMoved(self.head) from None
            raise self._blocked(f"GitHub says: {fault.reason.rstrip('.')}") from None

    def _require_unmoved(self) -> None:
        tip = self.workspace.origin.find_branch(self.pull.head.ref)
        if tip is None or tip.sha != self.head.sha:
            raise head_moved(self.pull.head.ref)
        if self.workspace.refresh_main():
            raise MainMoved(self.head)

    def _settled(self) -> Pull:
        def look() -> Pull | Waiting:
            pull = self.workspace.github.pull(self.pull.number)
            if pull.head.sha == self.head.sha:
                return pull
            self._require_unmoved()  # if the branch is still at our head, the PR only lags behind it
            return Waiting(f"PR {pull.number} to show {self.head.name}", most_seconds=START_SECONDS)

        for _ in clock.ticks(_SETTLE_SECONDS):
            pull = wait(look, self.options.timeout)
            if pull.merged or pull.mergeable is not None:
                break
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
