"""How far an earlier run got, read from git and GitHub alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from sweepgate.core.errors import Refused
from sweepgate.core.git import Commit
from sweepgate.core.github.errors import NotFound
from sweepgate.core.github.records import Pull
from sweepgate.plan.changelog.entries import Entry
from sweepgate.reuse.merges import commit_message
from sweepgate.reuse.recover import record
from sweepgate.reuse.recover.branch import branch_name
from sweepgate.reuse.recover.history import earlier_recovery, is_linked
from sweepgate.reuse.workspace import Workspace


@dataclass(frozen=True)
class RecoveryProgress:
    pull: Pull | None = None  # the recovery PR
    run_id: int | None = None  # the source that it pins
    audited: bool = False

    @property
    def merged(self) -> bool:
        return bool(self.pull and self.pull.merged)


def find_progress(
    workspace: Workspace, number: int, merge: Commit, entries: Sequence[Entry], *, resuming: bool
) -> RecoveryProgress:
    """Refuses a PR that is recovered, unless the recovery is ours and its last steps may remain."""
    github, pulls = workspace.github, _recovery_pulls(workspace, number)
    merged = next((pull for pull in pulls if pull.merged and not _reverted(workspace, pull)), None)
    if merged and resuming and _is_ours(workspace, merged):
        audit = github.marked_comment(merged.number, record.AUDIT_MARKER)
        return RecoveryProgress(
            merged, _pinned(workspace, merged), bool(audit and record.COMPLETE in audit.text)
        )
    done = f"PR {merged.number} is merged" if merged else None
    if done := done or earlier_recovery(workspace, number, merge, entries):
        fix = (
            "Add `--publish` to verify its ingest and complete its audit."
            if merged and _is_ours(workspace, merged)
            else None
        )
        raise Refused(f"PR {number} is already recovered: {done}.", fix=fix, rule="already-recovered")
    opened = next((pull for pull in pulls if pull.state == "open"), None)
    return RecoveryProgress(opened, _pinned(workspace, opened)) if opened else RecoveryProgress()


def _recovery_pulls(workspace: Workspace, number: int) -> list[Pull]:
    try:
        pulls = workspace.github.pulls_from(branch_name(number))
    except NotFound:
        return []
    return [pull for pull in pulls if pull.base.ref == workspace.policy.branch and not pull.from_fork]


def _pinned(workspace: Workspace, pull: Pull) -> int | None:
    return workspace.authorization(pull.number).pinned


def _reverted(workspace: Workspace, pull: Pull) -> bool:
    squash = workspace.checkout.find_commit(pull.merge_commit_sha or "")
    on_main = squash is not None and workspace.checkout.is_ancestor(squash, workspace.main)
    return on_main and not is_linked(workspace, pull.number)


def _is_ours(workspace: Workspace, pull: Pull) -> bool:
    return record.SIGNATURE in pull.text + commit_message(pull.merge_commit_sha or "", workspace.checkout)
