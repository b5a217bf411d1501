"""Settles the changelog conflict of a merge, rebase, cherry-pick or stash that git has stopped in."""

from pathlib import Path
from typing import NamedTuple

from sweepgate.core.checkout import Checkout
from sweepgate.core.errors import CannotCheck, Refused
from sweepgate.core.findings import Location
from sweepgate.core.git_revisions import Commit
from sweepgate.core.text import read_file
from sweepgate.plan.changelog.merge import resolve_conflict

_STASH_MARKER = b"\n>>>>>>> Stashed changes"  # git keeps no other record of a stopped `stash pop`


class Resolution(NamedTuple):
    content: bytes
    next_step: str


def settle(checkout: Checkout, path: str, url: str | None) -> Resolution:
    stages = {}
    for record in checkout.git("ls-files", "--unmerged", "-z", "--", path).split("\0")[:-1]:
        _, object_id, stage = record.partition("\t")[0].split()
        stages[stage] = checkout.blob(object_id, path)
    if not {"2", "3"} <= stages.keys():
        fix = "Run this while `git merge` or `git rebase` is stopped on a conflict in this file."
        raise Refused(
            "The file has no conflict between two versions.",
            Location(path),
            fix=fix,
            rule="changelog-conflict",
        )
    next_step, main_is_checked_out = _operation(checkout, path)
    pr, main = (stages["3"], stages["2"]) if main_is_checked_out else (stages["2"], stages["3"])
    try:
        return Resolution(resolve_conflict(stages.get("1", b""), pr, main, url, path), next_step)
    except Refused:
        # A later commit of a rebase may rework the PR's own entry, which one commit shows as an old one.
        onto, picked = _rebase_target(checkout), checkout.find_commit("REBASE_HEAD")
        if not (onto and picked):
            raise
    base = checkout.merge_base(onto, picked).read(path) or b""
    return Resolution(resolve_conflict(base, pr, onto.read(path) or b"", url, path), next_step)


def _operation(checkout: Checkout, path: str) -> tuple[str, bool]:
    """The command that goes on, and whether the PR's work is being put onto main rather than the reverse."""
    if _rebase_target(checkout):
        return "git rebase --continue", True
    if Path(checkout.repo.git_dir, "rebase-apply").exists():
        return "git am --continue", True
    if checkout.find_commit("CHERRY_PICK_HEAD"):
        return "git cherry-pick --continue", True
    file = checkout.root / path
    if file.exists() and _STASH_MARKER in read_file(file):
        return "git stash drop", True
    return "git merge --continue", _merges_into_main(checkout)


def _rebase_target(checkout: Checkout) -> Commit | None:
    files = (Path(checkout.repo.git_dir, folder, "onto") for folder in ("rebase-merge", "rebase-apply"))
    return next((checkout.commit(file.read_text().strip()) for file in files if file.exists()), None)


def _merges_into_main(checkout: Checkout) -> bool:
    try:
        main, merged = checkout.commit(checkout.default_branch()), checkout.commit("MERGE_HEAD")
    except CannotCheck:
        return False
    return checkout.is_ancestor(checkout.commit("HEAD"), main) and not checkout.is_ancestor(merged, main)
