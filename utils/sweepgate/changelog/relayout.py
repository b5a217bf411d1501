"""The automatic fix for layout slips."""

from sweepgate.changelog.diff import ChangelogDiff, Fate
from sweepgate.changelog.entries import BOM, Entry, comments, to_bytes
from sweepgate.changelog.splice import append_entries, tidy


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
    present = set(comments(result.decode(errors="surrogateescape")))
    missing = [line for line in after.comments if line not in present]
    if result and not result.endswith(b"\n"):
        result += b"\n"
    return result + to_bytes("".join(f"{line}\n" for line in missing))


def with_own_comments(entry: Entry, known: set[str]) -> str:
    """A new entry, tidy, under the comments that came with it."""
    return "".join(f"{line}\n" for line in comments(entry.lead) if line not in known) + tidy(entry.text)
