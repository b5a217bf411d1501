"""The automatic fix for layout slips."""

from sweepgate.plan.changelog.diff import ChangelogDiff, Fate
from sweepgate.plan.changelog.entries import BOM, Entry, comments, to_bytes
from sweepgate.plan.changelog.splice import append_entries, tidy


def relaid(diff: ChangelogDiff) -> bytes:
    """The head's changelog with old entries as the base has them and new ones tidy, at the end."""
    diff.after.require_readable()
    before, after = diff.before, diff.after
    restore = "\r" not in before.text  # a change may be the cure for a base saved with CRLF
    known = set(before.comments)
    pieces: list[str] = []
    for entry in after.entries:
        if pair := diff.pairs.get(entry):
            text = pair.old.text if pair.fate is Fate.KEPT and restore else entry.text.replace("\r\n", "\n")
            same_place = pair.fate in (Fate.KEPT, Fate.RELINKED) and not diff.removed
            as_before = restore and same_place and set(comments(entry.lead)) <= known
            lead = pair.old.lead if as_before else entry.lead.replace("\r\n", "\n")
            pieces += [lead, text if text.endswith("\n") else f"{text}\n"]
    tail = "" if diff.removed else before.tail
    kept = ("".join(pieces) + tail).removeprefix(BOM)
    mark = BOM if before.text.startswith(BOM) and after.text.startswith(BOM) else ""
    result = append_entries(to_bytes(mark + kept), [with_own_comments(entry, known) for entry in diff.added])
    return with_comments(result, after.comments)


def with_comments(changelog: bytes, wanted: list[str]) -> bytes:
    """The changelog, ending in a newline, and below it those of the comments that it lacks."""
    present = set(comments(changelog.decode(errors="surrogateescape")))
    if changelog and not changelog.endswith(b"\n"):
        changelog += b"\n"
    return changelog + to_bytes("".join(f"{line}\n" for line in wanted if line not in present))


def with_own_comments(entry: Entry, known: set[str]) -> str:
    """A new entry, tidy, under the comments that came with it."""
    return "".join(f"{line}\n" for line in comments(entry.lead) if line not in known) + tidy(entry.text)
