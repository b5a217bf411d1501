"""Merges main into a PR's head in memory."""

from dataclasses import dataclass

from sweepgate.core.checkout import Checkout
from sweepgate.core.errors import CannotCheck
from sweepgate.core.git_revisions import Commit
from sweepgate.core.repository_name import CHANGELOG_PATH
from sweepgate.plan.changelog.merge import canonicalize, resolve_conflict
from sweepgate.reuse.carrier.commits import tree_of, tree_with


@dataclass(frozen=True)
class TrialMerge:
    checkout: Checkout
    head: Commit
    main: Commit
    base: Commit  # where the two part
    tree: str  # with conflict markers in the files of `conflicts`
    conflicts: list[str]

    @classmethod
    def of(cls, checkout: Checkout, head: Commit, main: Commit) -> "TrialMerge":
        base = checkout.merge_base(main, head)
        if base.sha == main.sha:
            return cls(checkout, head, main, base, tree_of(checkout, head), [])
        flags = ("--write-tree", "-z", "--name-only", "--no-messages")
        merged = checkout.try_git("merge-tree", *flags, head.sha, main.sha)
        if merged.status not in (0, 1) or not merged.stdout:
            raise CannotCheck(f"git could not try the merge: {merged.stderr.strip()}")
        tree, *conflicts = merged.stdout.rstrip("\0").split("\0")
        return cls(checkout, head, main, base, tree, conflicts)

    @property
    def behind(self) -> bool:
        return self.base.sha != self.main.sha

    @property
    def hard_conflicts(self) -> list[str]:
        """Those that only a person can resolve."""
        return [path for path in self.conflicts if path != CHANGELOG_PATH]

    def settled_tree(self, url: str) -> str:
        """The merged tree, with the PR's entries after main's and linked to `url`."""
        base, ours, main = (side.read(CHANGELOG_PATH) or b"" for side in (self.base, self.head, self.main))
        changelog = canonicalize(base, ours, url) if base == main else resolve_conflict(base, ours, main, url)
        return tree_with(self.checkout, self.tree, CHANGELOG_PATH, changelog)
