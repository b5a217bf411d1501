"""The commits of a recovery branch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sweepgate.core.errors import Refused
from sweepgate.core.git import Checkout, Commit
from sweepgate.core.github.records import Pull
from sweepgate.core.layout import CHANGELOG_PATH
from sweepgate.core.revision import changed_paths
from sweepgate.plan.changelog.diff import Fate, diff_changelogs
from sweepgate.plan.changelog.edit import append_entries
from sweepgate.plan.changelog.entries import Entry
from sweepgate.reuse.commits import (
    CARRIER_SUBJECT,
    EMPTY_SUBJECT,
    MERGE_SUBJECT,
    first_parent,
    parents_of,
    tree_of,
    tree_with,
    write_carrier,
    write_commit,
    write_head,
)
from sweepgate.reuse.history import RECOVERY_BRANCH_PREFIX, entry_content, relinked
from sweepgate.reuse.procedure import ReusePolicy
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
    policy: ReusePolicy

    @property
    def needs_carrier(self) -> bool:
        return not self.policy.procedure.by_pin

    @property
    def name(self) -> str:
        return branch_name(self.number)

    @property
    def _subjects(self) -> tuple[str, str]:
        return f"chore: prepare PR {self.number} ingest recovery", f"fix: recover PR {self.number} ingest"

    def to_json(self, head: str) -> dict[str, object]:
        return {"branch": self.name, "head": head, "carrier": head if self.needs_carrier else None}

    def emptied(self, tip: Commit | None, main: Commit) -> Commit:
        """A head whose PR changes nothing. Opening and labelling such a PR starts no workflow."""
        if tip and not self._changes(tip, main) and not self.checkout.is_ancestor(tip, main):
            return tip
        return self._write_head(tree_of(main), self._parents(tip, main), self._subjects[0])

    def completed(self, tip: Commit | None, main: Commit, url: str) -> Commit:
        """`tip` with what it still lacks: main, the entries and any carrier."""
        checkout, tip = self.checkout, tip or main
        changelog = append_entries(main.read(CHANGELOG_PATH) or b"", (relinked(e, url) for e in self.entries))
        tree = tree_with(checkout, tree_of(main), main.repository_path(CHANGELOG_PATH), changelog)
        behind = not checkout.is_ancestor(main, tip)
        write = partial(write_commit, checkout) if self.needs_carrier else self._write_head
        if behind and self._changes(tip, main):
            tip = write(tree, [tip, main], MERGE_SUBJECT)
        elif behind or tree_of(tip) != tree:
            if behind:
                tip = write_commit(checkout, tree_of(main), [tip, main], MERGE_SUBJECT)
            tip = write(tree, [tip], self._subjects[1])
        elif checkout.is_ancestor(self.source, tip):
            return tip
        if not self.needs_carrier:
            return tip
        return write_carrier(checkout, tip, self.source, self.run_id, self.policy.skip_sweep_marker)

    def _write_head(self, tree: str, parents: Sequence[Commit], subject: str) -> Commit:
        return write_head(self.checkout, tree, parents, subject, self.policy.skip_sweep_marker)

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
        """The same files on the same commits, if made at another time."""
        if tree_of(one) != tree_of(other):
            return False
        parents = [parents_of(tip) for tip in (one, other)]
        if parents[0] == parents[1]:
            return True
        if parents[0][1:] != parents[1][1:] or not parents[0][1:]:
            return False
        below = [parents_of(first_parent(tip)) for tip in (one, other)]
        return below[0] == below[1]

    def _made_by_us(self, sha: str, head: Commit, main: Commit) -> bool:
        subjects = self.checkout.log("%s", "--first-parent", sha, f"^{main.sha}", f"^{head.sha}", "--")
        ours = (*self._subjects, MERGE_SUBJECT, EMPTY_SUBJECT)
        return all(subject in ours or subject.startswith(CARRIER_SUBJECT) for subject in subjects)

    def _parents(self, tip: Commit | None, main: Commit) -> list[Commit]:
        if tip is None or self.checkout.is_ancestor(tip, main):
            return [main]
        return [tip] if self.checkout.is_ancestor(main, tip) else [tip, main]
