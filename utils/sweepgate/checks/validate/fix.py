"""`validate --fix`."""

from pathlib import Path

from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile
from sweepgate.core.text import write_file
from sweepgate.plan.changelog.diff import ChangelogDiff, diff_changelogs
from sweepgate.plan.changelog.entries import Changelog, to_bytes
from sweepgate.plan.changelog.layout_rules import layout_findings
from sweepgate.plan.changelog.relayout import relaid


def fix_layout(change: Change, root: Path, *, write: bool) -> bool:
    """Repair the changelog's layout in the working tree. False if there is nothing that can be repaired."""
    diff = diff_changelogs(change.before, change.head)
    slips = any(layout_findings(diff)) or any("\t" in entry.text for entry in diff.added)
    try:
        fixed = relaid(diff)
    except BadFile:
        return False
    if not slips or fixed == to_bytes(diff.after.text):
        return False
    # Where an entry is broken, its bounds are a guess, and moving it could tear it apart.
    if any(
        not entry.data or entry.document.duplicates
        for entry in ChangelogDiff(diff.before, Changelog(fixed)).added
    ):
        return False
    if write:
        write_file(root / diff.after.path, fixed)
    return True
