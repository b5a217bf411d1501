"""The user's own clones of other repositories, which SWEEPGATE_CLONES names. They are only read."""

import os
from functools import cache
from typing import NamedTuple

from sweepgate.core.errors import CannotCheck
from sweepgate.core.git import Checkout, Commit, NotARepository, is_hash
from sweepgate.core.repository_name import name_in_url, origin_name

_VARIABLE = "SWEEPGATE_CLONES"


class ClonedCommit(NamedTuple):
    repository: str
    commit: Commit
    is_pinned: bool  # it was named by its hash, so the clone cannot be out of date

    @property
    def name(self) -> str:
        return f"{self.repository}@{self.commit.sha[:9]}"

    def shown(self, path: str) -> str:
        return f"{self.name}:{path}"


def has_clones() -> bool:
    return bool(_folders())


def cloned_commit(url: str, ref: str) -> ClonedCommit | None:
    """What `git clone URL; git checkout REF` would give. The user's own branches do not count."""
    name = name_in_url(url)
    if not name or (clone := _clones(_folders()).get(name.lower())) is None:
        return None
    branches = "refs/heads" if clone.repo.bare and ref != "HEAD" else "refs/remotes/origin"
    for named in (f"{branches}/{ref}", f"refs/tags/{ref}"):
        if commit := clone.find_commit(named):
            return ClonedCommit(name, commit, is_pinned=False)
    commit = clone.find_commit(ref) if is_hash(ref) else None
    return ClonedCommit(name, commit, is_pinned=commit.sha.startswith(ref)) if commit else None


def clones_state() -> list[str]:
    """For the inputs of a cached answer that may have read a clone."""
    return [f"{name} {clone.git('for-each-ref')}" for name, clone in _clones(_folders()).items()]


def _folders() -> tuple[str, ...]:
    return tuple(filter(None, os.environ.get(_VARIABLE, "").split(os.pathsep)))


@cache
def _clones(folders: tuple[str, ...]) -> dict[str, Checkout]:
    clones = {}
    for folder in folders:
        try:
            clone = Checkout(folder)
        except NotARepository:
            clone = None
        if clone is None or not (name := origin_name(clone)):
            message = f"{_VARIABLE} names `{folder}`, which is no clone with an `origin` on a server."
            raise CannotCheck(message, fix="Name the folder that `git clone URL` made.")
        clones[name.lower()] = clone
    return clones
