"""Writes trees and commits, among them the carrier."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from sweepgate.core.checkout import Checkout
from sweepgate.core.errors import CannotCheck
from sweepgate.core.git_revisions import Commit
from sweepgate.core.revision import FILE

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
