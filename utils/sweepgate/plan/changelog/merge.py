"""Preparing a PR's changelog for its merge: real links, and the conflict at the tail."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from sweepgate.core.errors import CannotCheck, Refused
from sweepgate.core.findings import Location
from sweepgate.core.git import Checkout, Commit
from sweepgate.core.layout import CHANGELOG_PATH
from sweepgate.core.text import read_file
from sweepgate.plan.changelog.diff import ChangelogDiff, Fate
from sweepgate.plan.changelog.edit import (
    append_entries,
    replace_entries,
    tidy,
    with_comments,
    with_link,
    with_own_comments,
)
from sweepgate.plan.changelog.entries import Changelog, Entry, comments, entry_faults, parse_link

_STASH_MARKER = b"\n>>>>>>> Stashed changes"  # git keeps no other record of a stopped `stash pop`


class NothingToAdd(Refused):
    """Main already has all that the PR adds to the changelog."""


def canonicalize(base: bytes, head: bytes, url: str, path: str = CHANGELOG_PATH) -> bytes:
    """`head` with the placeholders of the entries it adds to `base` turned into the PR's URL."""
    diff = _contribution(base, head, path)
    return replace_entries(diff.after, {entry: _linked(entry, url).text for entry in diff.added})


def resolve_conflict(
    base: bytes, pr: bytes, main: bytes, url: str | None, path: str = CHANGELOG_PATH
) -> bytes:
    """Main's bytes with the PR's corrections and repairs, then its entries. With no URL, links stay."""
    ours = _contribution(base, pr, path)
    if ours.removed:
        fix = "Resolve the conflict by hand, or make the revert again on top of main."
        raise Refused("The PR removes this entry.", ours.removed[0].at(), fix=fix, rule="changelog-removed")
    theirs = ChangelogDiff(ours.before, Changelog(main, path))
    corrections = _corrections(ours, theirs)
    gained = Counter(_meaning(entry, url) for entry in theirs.added)
    known, additions = set(ours.before.comments), []
    for entry in ours.added:
        linked = _linked(entry, url) if url else entry
        if gained[meaning := _meaning(linked, url)]:
            gained[meaning] -= 1
        else:
            additions.append(with_own_comments(linked, known))
    if not (additions or corrections):
        message = "Main already has everything that this PR adds to the changelog."
        fix = f"Keep main's {path}; add a new entry if there is more to sweep."
        raise NothingToAdd(message, fix=fix, rule="changelog-conflict")
    merged = append_entries(replace_entries(theirs.after, corrections), additions)
    return with_comments(merged, [line for line in comments(ours.after.tail) if line not in known])


def _corrections(ours: ChangelogDiff, theirs: ChangelogDiff) -> dict[Entry, str]:
    """New text for those of main's entries that the PR relinked or repaired, and main left alone."""
    untouched = {pair.old: pair.new for pair in theirs.having(Fate.KEPT)}
    pieces: dict[Entry, list[str]] = defaultdict(list)  # a repair may part one entry into several
    for pair in ours.having(Fate.RELINKED) + ours.having(Fate.REPAIRED):
        if pair.old in untouched:
            pieces[untouched[pair.old]].append(tidy(pair.new.text))
    return {entry: "\n".join(texts) for entry, texts in pieces.items()}


def _contribution(base: bytes, head: bytes, path: str) -> ChangelogDiff:
    diff = ChangelogDiff(Changelog(base, path), Changelog(head, path))
    diff.after.require_readable()
    if faults := [fault for entry in diff.added for fault in entry_faults(entry)]:
        raise Refused.of(faults)
    if rewritten := diff.having(Fate.EDITED) + diff.having(Fate.MOVED):
        fix = "Restore it, and say what changed in a new entry."
        raise Refused(
            "The PR changes this old entry.", rewritten[0].new.at(), fix=fix, rule="changelog-edited"
        )
    return diff


def _linked(entry: Entry, url: str) -> Entry:
    link = parse_link(entry.link)
    if (entry.link or "").lower() == url.lower():
        return entry
    if link is None or link.number is not None:
        message = f"This new entry links to {entry.link}, but the PR is {url}."
        raise Refused(
            message, entry.at("pr-link"), fix="Write the PR's URL, or `XXX`.", rule="changelog-link"
        )
    return Entry(entry.lead, with_link(entry, url), entry.line, entry.path)


def _meaning(entry: Entry, url: str | None) -> str:
    """Equal for one entry of one PR, however it is laid out and whether or not its link is filled in."""
    link = parse_link(entry.link)
    named = url if link and link.number is None else entry.link
    return repr(sorted((entry.data | {"pr-link": (named or "").lower()}).items()))


class SettledConflict(NamedTuple):
    content: bytes
    next_step: str


def settle(checkout: Checkout, path: str, url: str | None) -> SettledConflict:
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
        return SettledConflict(resolve_conflict(stages.get("1", b""), pr, main, url, path), next_step)
    except Refused:
        # A later commit of a rebase may rework the PR's own entry, which one commit shows as an old one.
        onto, picked = _rebase_target(checkout), checkout.find_commit("REBASE_HEAD")
        if not (onto and picked):
            raise
    in_tree = onto.layout.tree_path(path)
    base = checkout.merge_base(onto, picked).read(in_tree) or b""
    return SettledConflict(resolve_conflict(base, pr, onto.read(in_tree) or b"", url, path), next_step)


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
