"""Commits and merges that are built in the object store alone: no work tree, index or branch is touched."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sweepgate.core.errors import CannotCheck
from sweepgate.core.git import Checkout, Commit
from sweepgate.core.repository_name import CHANGELOG_PATH
from sweepgate.core.revision import FILE
from sweepgate.plan.changelog.merge import canonicalize, resolve_conflict

CARRIER_SUBJECT = "chore: attach reusable sweep run"
MERGE_SUBJECT = "chore: merge main, keeping the sweep reusable"
_NO_ONE = {"NAME": "sweepgate", "EMAIL": "sweepgate@localhost"}


def tree_of(checkout: Checkout, commit: Commit) -> str:
    return checkout.git("rev-parse", f"{commit.sha}^{{tree}}")


def parents_of(checkout: Checkout, commit: Commit) -> list[str]:
    return checkout.git("rev-parse", f"{commit.sha}^@").split()


def first_parent(checkout: Checkout, commit: Commit) -> Commit:
    if parents := parents_of(checkout, commit):
        return checkout.commit(parents[0])
    raise CannotCheck(f"This clone lacks the parent of {commit.name}.", fix="Run `git fetch --unshallow`.")


def tree_with(checkout: Checkout, tree: str, path: str, content: bytes) -> str:
    """A tree that differs from `tree` in one file."""
    blob = checkout.git("hash-object", "-w", "--no-filters", "--stdin", stdin=content)
    mode = checkout.git("ls-tree", tree, "--", path).partition(" ")[0] or FILE
    with tempfile.TemporaryDirectory() as folder:
        own_index = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        checkout.git("read-tree", "--no-sparse-checkout", tree, env=own_index)
        checkout.git("update-index", "--add", "--cacheinfo", f"{mode},{blob},{path}", env=own_index)
        return checkout.git("write-tree", "--missing-ok", env=own_index)


def write_commit(checkout: Checkout, tree: str, parents: Sequence[Commit], message: str) -> Commit:
    flags = [flag for parent in parents for flag in ("-p", parent.sha)]
    text = f"{message}\n".encode()
    return checkout.commit(checkout.git("commit-tree", tree, *flags, stdin=text, env=_identity(checkout)))


def write_carrier(checkout: Checkout, tip: Commit, source: Commit, run_id: int) -> Commit:
    """A commit that brings `source` into a branch's history and changes no file."""
    return write_commit(checkout, tree_of(checkout, tip), [tip, source], f"{CARRIER_SUBJECT} {run_id}")


def _identity(checkout: Checkout) -> dict[str, str]:
    """The user's own name, if git knows it; a CI runner's git does not."""
    roles = [role for role in ("AUTHOR", "COMMITTER") if checkout.try_git("var", f"GIT_{role}_IDENT").status]
    return {f"GIT_{role}_{part}": value for role in roles for part, value in _NO_ONE.items()}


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
