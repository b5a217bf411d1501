"""Settles the changelog conflict of a merge or rebase that git has stopped in."""

from pathlib import Path
from typing import NamedTuple

from sweepgate.changelog.merge import resolve_conflict
from sweepgate.errors import Refused
from sweepgate.findings import Location
from sweepgate.readers.checkout import Checkout

_REPLAYS = {"rebase-merge": "rebase", "rebase-apply": "rebase", "CHERRY_PICK_HEAD": "cherry-pick"}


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
    git_dir = Path(checkout.repo.git_dir)
    replay = next((name for marker, name in _REPLAYS.items() if (git_dir / marker).exists()), None)
    # A merge has the PR checked out. A replay puts the PR's work onto main, so its sides are swapped.
    pr, main = (stages["3"], stages["2"]) if replay else (stages["2"], stages["3"])
    next_step = f"git {replay or 'merge'} --continue"
    return Resolution(resolve_conflict(stages.get("1", b""), pr, main, url, path), next_step)
