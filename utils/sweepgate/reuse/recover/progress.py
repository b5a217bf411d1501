"""How far an earlier run got, read from git and GitHub alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from sweepgate.core.errors import Refused
from sweepgate.core.git import Commit
from sweepgate.core.github.errors import NotFound
from sweepgate.core.github.records import Pull
from sweepgate.plan.changelog.entries import Entry
from sweepgate.reuse.commits import commit_message
from sweepgate.reuse.history import earlier_recovery, is_linked
from sweepgate.reuse.recover import record
from sweepgate.reuse.recover.branch import branch_name
from sweepgate.reuse.workspace import Workspace


@dataclass(frozen=True)
class RecoveryProgress:
    recovery: Pull | None = None
    run_id: int | None = None  # the source that it pins
    verified: bool = False  # its audit comment records a successful ingest

    @property
    def merged(self) -> bool:
        return bool(self.recovery and self.recovery.merged)


def find_progress(
    workspace: Workspace, number: int, merge: Commit, entries: Sequence[Entry], *, resuming: bool
) -> RecoveryProgress:
    """Refuses a PR that is recovered, unless the recovery is ours and its last steps may remain."""
    pulls = _recovery_pulls(workspace, number)
    merged = next((pull for pull in pulls if pull.merged and not _reverted(workspace, pull)), None)
    if merged and resuming and _is_ours(workspace, merged):
        audit = workspace.github.marked_comment(merged.number, record.AUDIT_MARKER)
        return RecoveryProgress(
            merged, _pinned(workspace, merged), bool(audit and record.is_verified(audit.text))
        )
    proof = f"PR {merged.number} is merged" if merged else earlier_recovery(workspace, number, merge, entries)
    if proof:
        resumable = merged and _is_ours(workspace, merged)
        fix = "Add `--publish` to verify its ingest and complete its audit." if resumable else None
        raise Refused(f"PR {number} is already recovered: {proof}.", fix=fix, rule="already-recovered")
    opened = next((pull for pull in pulls if pull.state == "open"), None)
    return RecoveryProgress(opened, _pinned(workspace, opened)) if opened else RecoveryProgress()


def _recovery_pulls(workspace: Workspace, number: int) -> list[Pull]:
    try:
        pulls = workspace.github.pulls_from(branch_name(number))
    except NotFound:
        return []
    return [pull for pull in pulls if pull.base.ref == workspace.policy.branch and not pull.from_fork]


def _pinned(workspace: Workspace, pull: Pull) -> int | None:
    return workspace.read_authorization(pull.number).pinned


def _reverted(workspace: Workspace, pull: Pull) -> bool:
    squash = workspace.checkout.find_commit(pull.merge_commit_sha or "")
    on_main = squash is not None and workspace.checkout.is_ancestor(squash, workspace.main)
    return on_main and not is_linked(workspace, pull.number)


def _is_ours(workspace: Workspace, pull: Pull) -> bool:
    """People recover by hand on a branch of the same name, and we write no audit on their PR."""
    squash_message = commit_message(pull.merge_commit_sha or "", workspace.checkout)
    return record.DESCRIPTION_MARKER in pull.text or record.SIGNATURE in squash_message
