"""Takes a recovery through its PR. Each step looks before it writes, so running again resumes.

No GPU job can start, for two reasons, of which either is enough. Every head that is pushed holds the
skip-sweep marker. And a label goes on only while the PR's diff is empty, and the changelog is pushed to a
labelled PR only once the authorization is seen to count.
"""

from collections.abc import Generator
from dataclasses import dataclass

from sweepgate.core.errors import Refused
from sweepgate.core.git import Commit
from sweepgate.core.github.errors import Rejected, ReplyLost
from sweepgate.core.github.records import Pull
from sweepgate.core.output import Outcome
from sweepgate.core.output.console import progress
from sweepgate.core.wording import listing
from sweepgate.reuse.authorization import authorize
from sweepgate.reuse.decision import label_obstacles
from sweepgate.reuse.history import earlier_recovery
from sweepgate.reuse.landing import MOST_ROUNDS, Landing, MainMoved, Merged, MergeOptions, main_keeps_moving
from sweepgate.reuse.recover import record
from sweepgate.reuse.recover.case import Investigation
from sweepgate.reuse.waiting import START_SECONDS, Waiting, wait


@dataclass(frozen=True)
class PublishedRecovery:
    recovery: Pull
    head: Commit
    merged: Merged | None  # None if it stopped, as asked, at a green PR


@dataclass(frozen=True)
class Publication:
    case: Investigation
    options: MergeOptions
    drift_reason: str | None

    def carry_out(self, recovery: Pull | None) -> Generator[Outcome, None, PublishedRecovery]:
        """Reports each write as it lands, so that what is on GitHub is known even after a failure."""
        workspace, branch = self.case.workspace, self.case.branch
        tip = branch.find_published(workspace, recovery)
        if recovery is None or tip is None:
            tip = self._push(branch.emptied(tip, workspace.main), tip)
            yield self._report(tip)
            recovery = self._open()
        yield Outcome(fields={"recovery_pr": recovery.number})
        tip = self._label(recovery, tip)
        yield self._report(tip)
        for _ in range(MOST_ROUNDS):
            tip, gate_saw_comment = self._push_entries_and_pin(recovery, tip)
            yield self._report(tip)
            landing = Landing(workspace, recovery, tip, branch.run_id, self.options, ours=True)
            try:
                landing, unread = landing.until_green(gate_saw_comment=gate_saw_comment)
                merged = self._squash(landing) if self.options.merge else None
            except MainMoved as moved:
                tip = moved.head
                self._require_still_needed()
            else:
                yield Outcome(unread, fields=self._report(landing.head).fields)
                return PublishedRecovery(recovery, landing.head, merged)
        raise main_keeps_moving()

    def _report(self, head: Commit) -> Outcome:
        return Outcome(fields=self.case.branch.to_json(head.sha))

    def _open(self) -> Pull:
        workspace, name = self.case.workspace, self.case.branch.name
        progress(f"Opening a PR from `{name}`.")
        title, body = record.title(self.case), record.description(self.case, self.drift_reason)
        try:
            return workspace.github.create_pull(
                head=name, base=workspace.policy.branch, title=title, body=body
            )
        except (Rejected, ReplyLost):
            if opened := [pull for pull in workspace.github.pulls_from(name) if pull.state == "open"]:
                return opened[0]
            raise

    def _label(self, recovery: Pull, tip: Commit) -> Commit:
        """See that the PR has the label that the procedure needs, if any. Returns the branch's tip."""
        workspace = self.case.workspace
        label, obstacles = workspace.policy.recovery_label, label_obstacles(recovery, workspace.policy)
        if not obstacles:
            return tip
        # Adding or removing a label starts a sweep, unless the diff is empty.
        tip = self._empty(recovery, tip)
        if wrong := [name for obstacle in obstacles for name in obstacle.labels if name != label]:
            fix = "Its diff is now empty, so removing them starts no sweep. Do that, then run this again."
            raise Refused(f"PR {recovery.number} has labels that prevent reuse: {listing(wrong)}.", fix=fix)
        progress(f"Labelling PR {recovery.number} `{label}`.")
        workspace.github.add_labels(recovery.number, label)
        return tip

    def _empty(self, recovery: Pull, tip: Commit) -> Commit:
        workspace = self.case.workspace
        head = self._push(self.case.branch.emptied(tip, workspace.main), tip)

        def look() -> Waiting | None:
            if workspace.github.pull(recovery.number).head.sha == head.sha:
                return None
            return Waiting(f"PR {recovery.number} to show {head.name}", most_seconds=START_SECONDS)

        if recovery.head.sha != head.sha:
            wait(look, self.options.timeout)
        return head

    def _push_entries_and_pin(self, recovery: Pull, tip: Commit) -> tuple[Commit, bool]:
        """Returns the head, and whether it was pushed after the comment."""
        workspace, branch = self.case.workspace, self.case.branch
        policy = workspace.policy
        head = branch.completed(tip, workspace.main, workspace.pull_url(recovery.number))
        # The pin procedure has the entries come first. Its PR has no label, so a push starts no sweep.
        if policy.procedure.by_pin and not set(recovery.label_names) & set(policy.primary_labels):
            self._push(head, tip)
            authorize(workspace.github, recovery.number, branch.run_id, policy)
            return head, False
        authorize(workspace.github, recovery.number, branch.run_id, policy)
        return self._push(head, tip), head is not tip

    def _push(self, head: Commit, tip: Commit | None) -> Commit:
        if head is not tip:
            progress(f"Pushing {head.name} to `{self.case.branch.name}`.")
            self.case.workspace.origin.push(head, self.case.branch.name, onto=tip)
        return head

    def _squash(self, landing: Landing) -> Merged:
        return landing.squash(record.title(self.case), record.squash_message(self.case, self.drift_reason))

    def _require_still_needed(self) -> None:
        case = self.case
        if earlier := earlier_recovery(case.workspace, case.lost.number, case.merge, case.branch.entries):
            message = f"PR {case.lost.number} was recovered meanwhile: {earlier}."
            fix = "Run this again to verify that recovery; close the recovery PR if it is still open."
            raise Refused(message, fix=fix, rule="already-recovered")
