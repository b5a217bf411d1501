"""What a change may do to the entries that were already there."""

from collections import Counter
from collections.abc import Iterator

from sweepgate.core.findings import Finding, Location, error, note, warning
from sweepgate.core.wording import count
from sweepgate.plan.changelog.diff import ChangelogDiff, Fate, Pair
from sweepgate.plan.changelog.entries import Entry, comments
from sweepgate.plan.changelog.links import parse_link
from sweepgate.plan.changelog.schema import entry_faults

_RESTORE = "Restore it, and say what changed in a new entry at the end of the file."


def history_findings(diff: ChangelogDiff) -> Iterator[Finding]:
    for pair in diff.having(Fate.EDITED):
        message = "An old entry is edited; the changelog is append-only."
        at = first_difference(pair)
        yield from entry_faults(pair.new) or [error("changelog-edited", message, at, fix=_RESTORE)]
    for pair in diff.having(Fate.MOVED):
        message = f"An old entry is moved here from line {pair.old.line}; the changelog is append-only."
        yield error("changelog-edited", message, pair.new.at(), fix="Put it back where it was.")
    for pair in diff.having(Fate.RELINKED):
        yield from _correction_faults(pair)
    for pair in diff.having(Fate.REPAIRED):
        message = "This repairs an entry that was broken on the base. It plans no sweep."
        fix = "If its sweep never ran, append the entry again."
        yield from entry_faults(pair.new) or [warning("changelog-repair", message, pair.new.at(), fix=fix)]
    yield from _removal_findings(diff)


def inherited_notes(diff: ChangelogDiff, *, thorough: bool) -> Iterator[Finding]:
    """The base's own faults. Unless thorough, only entries that look broken are parsed."""
    for _, entry, fate in diff.pairs.values():
        if fate is Fate.KEPT and (thorough or _looks_broken(entry)):
            faults = entry_faults(entry)
            if entry.indent:
                faults.append(
                    note("changelog-layout", "The entry is indented.", entry.at(), fix="Unindent it.")
                )
            if entry.link and not _is_final(entry):
                fix = "Correct it; that plans no sweep."
                faults.append(
                    note("changelog-link", f"`{entry.link}` is no PR's URL.", entry.at("pr-link"), fix=fix)
                )
            yield from (fault.inherited() for fault in faults)


def first_difference(pair: Pair) -> Location:
    old, new = (entry.text.split("\n") for entry in (pair.old, pair.new))
    differing = (index for index, lines in enumerate(zip(old, new, strict=False)) if lines[0] != lines[1])
    return Location(pair.new.path, pair.new.line + next(differing, 0))


def _correction_faults(pair: Pair) -> Iterator[Finding]:
    if faults := entry_faults(pair.new):
        yield from faults
    elif not _is_final(pair.new):
        message = f"An old entry's link may only be corrected to a PR's URL, not to `{pair.new.link}`."
        fix = "Write `https://github.com/<owner>/<repo>/pull/<number>`, or restore the link."
        yield error("changelog-link", message, pair.new.at("pr-link"), fix=fix)


def _removal_findings(diff: ChangelogDiff) -> Iterator[Finding]:
    if any(not entry.data or entry.document.duplicates for entry in diff.added):
        return  # An old entry may be inside the broken one, whose fault is reported.
    for_removed = Counter(line for entry in diff.removed for line in comments(entry.lead))
    if lost := Counter(diff.before.comments) - for_removed - Counter(diff.after.comments):
        message = f"The old comment `{next(iter(lost))}` is edited or removed."
        line = diff.before.text.count("\n", 0, diff.before.text.find(next(iter(lost)))) + 1
        yield error("changelog-edited", message, Location(diff.after.path, line), fix="Restore it.")
    gone = [entry for entry in diff.removed if not entry_faults(entry)] or diff.removed
    if not gone:
        return
    at = Location(diff.after.path, min(gone[0].line, diff.after.text.count("\n") or 1))
    what = (
        f"{count(len(gone), 'old entry', 'old entries')} removed, from that of {gone[0].link or 'this line'}"
    )
    if not diff.after.entries:
        yield error("changelog-removed", f"The changelog is emptied: {what}.", at, fix="Restore the file.")
    elif (diff.added or diff.having(Fate.RELINKED)) and not entry_faults(gone[0]):
        fix = "Restore what was removed, or make the revert a change of its own."
        yield error("changelog-removed", f"{what}, beside other changelog changes.", at, fix=fix)
    else:
        fix = "Nothing, if this is a revert. Results that were ingested stay in the database."
        yield warning("changelog-removed", f"{what}. A revert plans no sweep.", at, fix=fix)


def _is_final(entry: Entry) -> bool:
    link = parse_link(entry.link)
    return link is not None and link.number is not None


def _looks_broken(entry: Entry) -> bool:
    counts = {entry.text.count(f" {name}:") for name in ("config-keys", "description", "pr-link")}
    return counts != {1} or bool(entry.indent)
