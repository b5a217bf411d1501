"""Takes a recovery through its PR. Each step looks before it writes, so running again resumes.

No GPU job can start, because of the order: the label goes on while the PR's diff is empty, and the
changelog is pushed only once the authorization is seen to count.
"""

from contextlib import suppress
from dataclasses import dataclass

from sweepgate.core.errors import Refused
from sweepgate.core.git import Commit
from sweepgate.core.github.errors import Rejected, ReplyLost
from sweepgate.core.github.records import Pull
from sweepgate.core.output.console import progress
from sweepgate.core.wording import listing
from sweepgate.reuse.authorization import authorize
from sweepgate.reuse.decision import label_obstacles
from sweepgate.reuse.history import earlier_recovery
from sweepgate.reuse.landing import (
    MOST_ROUNDS,
    START_SECONDS,
    Landing,
    MainMoved,
    Merged,
    MergeOptions,
    Waiting,
    main_keeps_moving,
    wait,
)
from sweepgate.reuse.recover import record
from sweepgate.reuse.recover.case import Investigation


@dataclass
class Publication:
    case: Investigation
    options: MergeOptions
    drift_reason: str | None
    recovery: Pull | None
    head: Commit | None = None

    def __post_init__(self) -> None:
        self._workspace, self._branch = self.case.workspace, self.case.branch

    def carry_out(self) -> Merged | None:
        """None if it stops, as asked, at a green PR."""
        workspace, branch = self._workspace, self._branch
        self.head = branch.find_published(workspace, self.recovery)
        recovery = self.recovery = self.recovery or self._open()
        self._label(recovery)
        authorize(workspace.github, recovery.number, branch.run_id, workspace.policy)
        workspace.require_no_sweep_on_push(recovery.number)
        url = workspace.pull_url(recovery.number)
        message = record.squash_message(self.case, self.drift_reason)
        for _ in range(MOST_ROUNDS):
            head = self._push(branch.completed(self.head, workspace.main, url))
            landing = Landing(workspace, recovery, head, branch.run_id, self.options)
            with suppress(MainMoved):
                landing.wait_until_green(gate_only=True)
                return landing.squash(record.title(self.case), message) if self.options.merge else None
            self._require_still_needed()
        raise main_keeps_moving()

    def _open(self) -> Pull:
        workspace, github, name = self._workspace, self._workspace.github, self._branch.name
        self._push(self._branch.emptied(self.head, workspace.main))
        progress(f"Opening a PR from `{name}`.")
        title, body = record.title(self.case), record.description(self.case, self.drift_reason)
        try:
            return github.create_pull(head=name, base=workspace.policy.branch, title=title, body=body)
        except (Rejected, ReplyLost):
            if opened := [pull for pull in github.pulls_from(name) if pull.state == "open"]:
                return opened[0]
            raise

    def _label(self, recovery: Pull) -> None:
        workspace, label = self._workspace, self._workspace.policy.recovery_label
        obstacles = label_obstacles(recovery, workspace.policy)
        if wrong := [name for obstacle in obstacles for name in obstacle.labels if name != label]:
            # Taking a label off starts a sweep too, unless the diff is empty.
            self._empty(recovery)
            fix = "Its diff is now empty, so removing them starts no sweep. Do that, then run this again."
            raise Refused(f"PR {recovery.number} has labels that prevent reuse: {listing(wrong)}.", fix=fix)
        if obstacles:
            self._empty(recovery)
            progress(f"Labelling PR {recovery.number} `{label}`.")
            workspace.github.add_labels(recovery.number, label)

    def _empty(self, recovery: Pull) -> None:
        head = self._push(self._branch.emptied(self.head, self._workspace.main))

        def look() -> Waiting | None:
            if self._workspace.github.pull(recovery.number).head.sha == head.sha:
                return None
            return Waiting(f"PR {recovery.number} to show {head.name}", most_seconds=START_SECONDS)

        if recovery.head.sha != head.sha:
            wait(look, self.options.timeout)

    def _push(self, head: Commit) -> Commit:
        if head is not self.head:
            progress(f"Pushing {head.name} to `{self._branch.name}`.")
            self._workspace.origin.push(head, self._branch.name, onto=self.head)
            self.head = head
        return head

    def _require_still_needed(self) -> None:
        case = self.case
        if earlier := earlier_recovery(self._workspace, case.lost.number, case.merge, case.branch.entries):
            message = f"PR {case.lost.number} was recovered meanwhile: {earlier}."
            fix = "Run this again to verify that recovery; close the recovery PR if it is still open."
            raise Refused(message, fix=fix, rule="already-recovered")
