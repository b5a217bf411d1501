"""Reads commits' messages, and builds commits and merges without touching a work tree, index or branch."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sweepgate.core.change import Change
from sweepgate.core.errors import CannotCheck
from sweepgate.core.git import Checkout, Commit
from sweepgate.core.github.event import pushed_message
from sweepgate.core.layout import CHANGELOG_PATH
from sweepgate.core.revision import FILE, changed_paths
from sweepgate.plan.changelog.merge import canonicalize, resolve_conflict

CARRIER_SUBJECT = "chore: attach reusable sweep run"
MERGE_SUBJECT = "chore: merge main, keeping the sweep reusable"
EMPTY_SUBJECT = "chore: run the checks for a merge with reuse"
LINK_SUBJECT = "chore: link the changelog to PR"
_OUR_TRAILER = "Pushed-by: sweepgate"
_NO_ONE = {"NAME": "sweepgate", "EMAIL": "sweepgate@localhost"}
_PULL = re.compile(r"\(#([0-9]{1,9})\)\s*$|^Merge pull request #([0-9]{1,9}) ")
_SKIP_MARKER = re.compile(
    r"\[(?:skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true",
    re.IGNORECASE | re.MULTILINE,
)


def pull_in_subject(message: str) -> int | None:
    found = _PULL.search(message.partition("\n")[0])
    return int(found[1] or found[2]) if found else None


def skip_marker(text: str) -> str | None:
    """A marker for which Actions starts no workflow at all."""
    found = _SKIP_MARKER.search(text)
    return found[0] if found else None


def without_skip_markers(text: str, *own_markers: str) -> str:
    """One line of someone's text, safe to quote in a commit on main."""
    while True:
        plain = " ".join(_SKIP_MARKER.sub("", text).split())
        for marker in own_markers:
            plain = plain.replace(marker, "")
        if plain == text:
            return text
        text = plain


def commit_message(sha: str, checkout: Checkout | None) -> str:
    """From the clone, else from the push event that is being handled; empty if neither has it."""
    if checkout and (commit := checkout.find_commit(sha)):
        return checkout.log("%B", "-1", commit.sha, "--")[0].strip()
    return pushed_message(sha)


def tree_of(commit: Commit) -> str:
    return commit.checkout.git("rev-parse", f"{commit.sha}^{{tree}}")


def parents_of(commit: Commit) -> list[str]:
    return commit.checkout.git("rev-parse", f"{commit.sha}^@").split()


def first_parent(commit: Commit) -> Commit:
    if parents := parents_of(commit):
        return commit.checkout.commit(parents[0])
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


def write_head(checkout: Checkout, tree: str, parents: Sequence[Commit], subject: str, marker: str) -> Commit:
    """A commit to push to a PR. The skip-sweep marker keeps GPUs idle even if our comment is ignored."""
    return write_commit(checkout, tree, parents, f"{subject}\n\n{marker}\n\n{_OUR_TRAILER}")


def is_our_head(message: str) -> bool:
    """Whether `write_head` made the commit. Its marker is then a lock, not a person's word on the change."""
    return _OUR_TRAILER in message.splitlines()


def asks_to_skip_sweep(change: Change, marker: str) -> bool:
    """Whether the last commit that a person made holds the marker. Ours neither give nor hide that word."""
    if change.tip is not change.head and changed_paths(change.tip, change.head):
        return False  # no message speaks for uncommitted work
    for message in change.messages:
        if not message.startswith((MERGE_SUBJECT, CARRIER_SUBJECT, EMPTY_SUBJECT, LINK_SUBJECT)):
            # GitHub's default squash message quotes our commits too.
            return marker in re.sub(rf"{re.escape(marker)}\s+{_OUR_TRAILER}", "", message)
    return False


def write_empty_head(checkout: Checkout, tip: Commit, marker: str) -> Commit:
    """Pushing it makes the gate look at the PR's comments again."""
    return write_head(checkout, tree_of(tip), [tip], EMPTY_SUBJECT, marker)


def write_carrier(checkout: Checkout, tip: Commit, source: Commit, run_id: int, marker: str) -> Commit:
    """A commit that brings `source` into a branch's history and changes no file."""
    return write_head(checkout, tree_of(tip), [tip, source], f"{CARRIER_SUBJECT} {run_id}", marker)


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
            return cls(checkout, head, main, base, tree_of(head), [])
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
        return [path for path in self.conflicts if path != self._changelog]

    @property
    def _changelog(self) -> str:
        """Where the merge has it: git follows the side that moved the tree."""
        side = self.head if self.main.layout.folder == self.base.layout.folder else self.main
        return side.repository_path(CHANGELOG_PATH)

    def settled_tree(self, url: str) -> str:
        """The merged tree, with the PR's entries after main's and linked to `url`."""
        base, ours, main = (side.read(CHANGELOG_PATH) or b"" for side in (self.base, self.head, self.main))
        changelog = canonicalize(base, ours, url) if base == main else resolve_conflict(base, ours, main, url)
        return tree_with(self.checkout, self.tree, self._changelog, changelog)
