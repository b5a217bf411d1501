"""The remote named `origin`: its branches, fetching and pushing. A fetch brings objects and moves no ref."""

import re

from sweepgate.core.errors import CannotCheck, Refused
from sweepgate.core.git import Checkout, Commit, GitResult

_SHA = re.compile(r"[0-9a-f]{40}")
_FETCH = (
    *("-c", "protocol.version=2"),  # older protocols serve only commits that a ref points at
    *("fetch", "--quiet", "--refmap=", "--no-tags", "--no-write-fetch-head", "--no-auto-gc"),
    "--no-recurse-submodules",
)
_ACCESS = "Check that `git ls-remote origin` works here, then run this again."


class Origin:
    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout

    def find_branch(self, name: str) -> Commit | None:
        """The branch's tip as it is now."""
        sha = self._tip(name)
        return None if sha is None else self.commit(sha, f"The tip of `{name}`", via=f"refs/heads/{name}")

    def branch(self, name: str) -> Commit:
        if tip := self.find_branch(name):
            return tip
        raise CannotCheck(f"`origin` has no branch `{name}`.", fix=_ACCESS)

    def find_commit(self, sha: str, via: str | None = None) -> Commit | None:
        """A commit, fetched if need be: by its SHA, which reaches orphans too, or else with the ref `via`."""
        if not _SHA.fullmatch(sha):
            return None
        for wanted in filter(None, (sha, via)):
            if found := self.checkout.find_commit(sha):
                return found
            self.checkout.try_git(*_FETCH, "--end-of-options", "origin", wanted)
        return self.checkout.find_commit(sha)

    def commit(self, sha: str, role: str, via: str | None = None, fix: str = _ACCESS) -> Commit:
        if found := self.find_commit(sha, via):
            return found
        raise CannotCheck(
            f"{role}, {sha}, is not in this clone, and `origin` does not serve it.",
            fix=fix,
            rule="missing-commit",
        )

    def push(self, commit: Commit, branch: str, *, onto: Commit | None) -> None:
        """Advance a branch from `onto`, or create it. If someone else has moved it, nothing is pushed."""
        assert onto is None or self.checkout.is_ancestor(onto, commit), "a branch is never rewritten"
        ref, expected = f"refs/heads/{branch}", onto.sha if onto else None
        flags = ("--quiet", "--no-follow-tags", f"--force-with-lease={ref}:{expected or ''}")
        pushed = self.checkout.try_git("push", *flags, "origin", f"{commit.sha}:{ref}")
        # A push can land although its reply is lost.
        if not pushed.status or (tip := self._tip(branch)) == commit.sha:
            return
        if tip != expected:
            raise head_moved(branch)
        raise CannotCheck(f"The push to `{branch}` failed: {_complaint(pushed)}", fix=_ACCESS)

    def _tip(self, branch: str) -> str | None:
        ref = f"refs/heads/{branch}"
        listed = self.checkout.try_git("ls-remote", "origin", ref)
        if listed.status:
            raise CannotCheck(f"`origin` cannot be read: {_complaint(listed)}", fix=_ACCESS)
        tips = (line.split("\t") for line in listed.stdout.splitlines())
        return next((sha for sha, name in tips if name == ref), None)


def head_moved(branch: str) -> Refused:
    message = f"Someone else pushed to `{branch}`; its head is no longer the commit that was checked."
    return Refused(message, fix="Look at the new commits, then run this again.", rule="head-moved")


def _complaint(result: GitResult) -> str:
    return " ".join(result.stderr.split())[:500]
