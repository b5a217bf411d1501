"""The commits of a recovery branch."""

from collections.abc import Sequence
from dataclasses import dataclass

from sweepgate.core.errors import Refused
from sweepgate.core.git import Checkout, Commit
from sweepgate.core.github.records import Pull
from sweepgate.core.repository_name import CHANGELOG_PATH
from sweepgate.core.revision import changed_paths
from sweepgate.plan.changelog.diff import Fate, diff_changelogs
from sweepgate.plan.changelog.edit import append_entries
from sweepgate.plan.changelog.entries import Entry
from sweepgate.reuse.commits import (
    CARRIER_SUBJECT,
    MERGE_SUBJECT,
    first_parent,
    parents_of,
    tree_of,
    tree_with,
    write_carrier,
    write_commit,
)
from sweepgate.reuse.history import RECOVERY_BRANCH_PREFIX, entry_content, relinked
from sweepgate.reuse.workspace import Workspace


def branch_name(number: int) -> str:
    return f"{RECOVERY_BRANCH_PREFIX}{number}"


@dataclass(frozen=True)
class RecoveryBranch:
    checkout: Checkout
    number: int  # of the PR that is recovered
    entries: Sequence[Entry]
    source: Commit
    run_id: int

    @property
    def name(self) -> str:
        return branch_name(self.number)

    @property
    def _subjects(self) -> tuple[str, str]:
        return f"chore: prepare PR {self.number} ingest recovery", f"fix: recover PR {self.number} ingest"

    def emptied(self, tip: Commit | None, main: Commit) -> Commit:
        """A head whose PR changes nothing. Opening and labelling such a PR starts no workflow."""
        if tip and not self._changes(tip, main) and not self.checkout.is_ancestor(tip, main):
            return tip
        return write_commit(
            self.checkout, tree_of(self.checkout, main), self._parents(tip, main), self._subjects[0]
        )

    def completed(self, tip: Commit | None, main: Commit, url: str) -> Commit:
        """`tip` with what it still lacks: main, the entries and a carrier."""
        checkout, tip = self.checkout, tip or main
        changelog = append_entries(main.read(CHANGELOG_PATH) or b"", (relinked(e, url) for e in self.entries))
        tree = tree_with(checkout, tree_of(checkout, main), main.repository_path(CHANGELOG_PATH), changelog)
        behind = not checkout.is_ancestor(main, tip)
        if not behind and tree_of(checkout, tip) == tree:
            if checkout.is_ancestor(self.source, tip):
                return tip
        elif behind and self._changes(tip, main):
            tip = write_commit(checkout, tree, [tip, main], MERGE_SUBJECT)
        else:
            if behind:
                tip = write_commit(checkout, tree_of(checkout, main), [tip, main], MERGE_SUBJECT)
            tip = write_commit(checkout, tree, [tip], self._subjects[1])
        return write_carrier(checkout, tip, self.source, self.run_id)

    def _changes(self, tip: Commit, main: Commit) -> list[str]:
        """The files in the diff of a PR with this head."""
        return changed_paths(self.checkout.merge_base(main, tip), tip)

    def find_published(self, workspace: Workspace, recovery: Pull | None) -> Commit | None:
        """The branch's tip on `origin`. If it has an open PR, it must be there."""
        tip = workspace.origin.branch(self.name) if recovery else workspace.origin.find_branch(self.name)
        if tip:
            self._require_only_ours(tip, workspace.main)
        return tip

    def _require_only_ours(self, tip: Commit, main: Commit) -> None:
        """Anything else on the branch would be merged unchecked, or written over."""
        diff = diff_changelogs(self.checkout.merge_base(main, tip), tip)
        edited = diff.removed or any(pair.fate is not Fate.KEPT for pair in diff.pairs.values())
        strange = set(map(entry_content, diff.added)) - set(map(entry_content, self.entries))
        if edited or strange or set(self._changes(tip, main)) - {CHANGELOG_PATH}:
            message = f"`{self.name}` on `origin` holds changes that are not this recovery's."
            fix = "Revert them, or close its PR and delete the branch; then run this again."
            raise Refused(message, fix=fix, rule="head-moved")

    def keep_locally(self, head: Commit, main: Commit) -> Commit:
        """Point the local branch at `head`, unless it holds the same already. Returns its tip."""
        checkout, ref = self.checkout, f"refs/heads/{self.name}"
        old = checkout.git("for-each-ref", "--format=%(objectname) %(worktreepath)", ref)
        sha, _, worktree = old.partition(" ")
        if sha and self._alike(checkout.commit(sha), head):
            return checkout.commit(sha)
        if worktree:
            fix = "Switch that work tree to another branch, then run this again."
            raise Refused(f"`{self.name}` is checked out in {worktree}, and would have to move.", fix=fix)
        if sha and not self._made_by_us(sha, head, main):
            fix = f"Rename it with `git branch --move {self.name} <name>`, then run this again."
            raise Refused(f"The local branch `{self.name}` holds commits of your own.", fix=fix)
        checkout.git("update-ref", "--create-reflog", "-m", "sweepgate recover", ref, head.sha, sha)
        return head

    def _alike(self, one: Commit, other: Commit) -> bool:
        """The same files on the same two commits, if made at another time."""
        ends = [(tree_of(self.checkout, tip), parents_of(self.checkout, tip)[1:]) for tip in (one, other)]
        if ends[0] != ends[1] or not ends[0][1]:
            return one.sha == other.sha
        below = [parents_of(self.checkout, first_parent(self.checkout, tip)) for tip in (one, other)]
        return below[0] == below[1]

    def _made_by_us(self, sha: str, head: Commit, main: Commit) -> bool:
        flags = ("--first-parent", "--no-show-signature", "--format=%s")
        subjects = self.checkout.git("log", *flags, sha, f"^{main.sha}", f"^{head.sha}", "--").splitlines()
        return all(s in (*self._subjects, MERGE_SUBJECT) or s.startswith(CARRIER_SUBJECT) for s in subjects)

    def _parents(self, tip: Commit | None, main: Commit) -> list[Commit]:
        if tip is None or self.checkout.is_ancestor(tip, main):
            return [main]
        return [tip] if self.checkout.is_ancestor(main, tip) else [tip, main]
