"""Slips of layout. `--fix` repairs them all, but for a byte whose encoding it would have to guess."""

from collections import Counter
from collections.abc import Iterator

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error, warning
from sweepgate.core.wording import count
from sweepgate.plan.changelog.diff import ChangelogDiff, Fate
from sweepgate.plan.changelog.entries import BOM, DOCUMENT_MARKER, Entry, require_utf8
from sweepgate.plan.changelog.history_rules import first_difference

_FIX = "Run `validate --fix`."


def layout_findings(diff: ChangelogDiff) -> Iterator[Finding]:
    if diff.before.text == diff.after.text:
        return
    yield from _file_findings(diff)
    yield from _gap_findings(diff)
    entries = diff.after.entries
    last_old = max((entry.line for entry in diff.pairs), default=0)
    above = dict(zip(entries[1:], entries, strict=False))
    for entry in diff.added:
        if entry.line < last_old:
            message = "The new entry stands in the middle of the file; new entries go at the end."
            yield error("changelog-position", message, entry.at(), fix=_FIX)
        elif entry in above and not _is_separated(entry, diff):
            yield warning(
                "changelog-layout", "Entries are separated by one empty line.", entry.at(), fix=_FIX
            )
        yield from _entry_findings(entry)
    yield from _old_whitespace(diff, above, [entry for entry in diff.added if entry.line > last_old])


def _file_findings(diff: ChangelogDiff) -> Iterator[Finding]:
    before, after, path = diff.before.text, diff.after.text, diff.after.path
    last_line = after.count("\n")
    if after.startswith(BOM) and not before.startswith(BOM):
        yield error(
            "changelog-layout", "The file is saved with a byte order mark (BOM).", Location(path, 1), fix=_FIX
        )
    if after.count("\r") > before.count("\r"):
        whole = after.count("\r\n") == last_line
        message = f"{'The file is saved with' if whole else 'New lines have'} Windows (CRLF) line ends."
        line = after.count("\n", 0, after.index("\r")) + 1
        yield error("changelog-layout", message, Location(path, line), fix=_FIX)
    if after and not after.endswith("\n"):
        yield error(
            "changelog-layout", "The final newline is missing.", Location(path, last_line + 1), fix=_FIX
        )
    elif diff.after.tail.isspace() and (diff.added or diff.after.tail != diff.before.tail):
        yield warning(
            "changelog-layout", "The file ends in an empty line.", Location(path, last_line), fix=_FIX
        )


def _gap_findings(diff: ChangelogDiff) -> Iterator[Finding]:
    after, old = diff.after, Counter(line for _, line in diff.before.gap_lines())
    for number, line in after.gap_lines():
        at = Location(after.path, number)
        if old[line]:
            old[line] -= 1
        elif DOCUMENT_MARKER.match(line) and after.entries and number > after.entries[0].line:
            message = f"`{line}` ends the YAML document, so other tools cannot read an entry below it."
            yield error("changelog-layout", message, at, fix=_FIX)
        elif "\t" in line:
            yield error("changelog-layout", "The new line holds a tab.", at, fix=_FIX)
        elif not line.lstrip(BOM).strip():
            message = f"The line looks empty, but holds the character U+{ord(line.strip(' ')[0]):04X}."
            yield error("changelog-layout", message, at, fix=_FIX)
        else:
            try:
                require_utf8(line, after.path, number)
            except BadFile as fault:
                yield from fault.findings


def _is_separated(entry: Entry, diff: ChangelogDiff) -> bool:
    """The base's own blank ending, however odd, serves as the separator of the first new entry."""
    lead = entry.lead.replace("\r", "")
    if entry is diff.added[0] and diff.before.tail.isspace() and lead.startswith(diff.before.tail):
        lead = "\n" + lead.removeprefix(diff.before.tail).removeprefix("\n")
    return [line for line in lead.split("\n")[:-1] if not line.lstrip(BOM).strip()] == [""]


def _entry_findings(entry: Entry) -> Iterator[Finding]:
    if entry.indent:
        yield error(
            "changelog-layout", "The entry is indented; it must start its line.", entry.at(), fix=_FIX
        )
    if "\t" in entry.text and entry.data:
        at = Location(entry.path, entry.line + entry.text.count("\n", 0, entry.text.index("\t")))
        yield error("changelog-layout", "The new entry holds a tab.", at, fix=_FIX)


def _old_whitespace(
    diff: ChangelogDiff, above: dict[Entry, Entry], appended: list[Entry]
) -> Iterator[Finding]:
    places = []
    for pair in diff.having(Fate.KEPT):
        old, new = pair.old, pair.new
        neighbour_is_new = above.get(new) not in diff.pairs
        if old.text != new.text and _plain(old.text).rstrip("\n") != _plain(new.text).rstrip("\n"):
            places.append(first_difference(pair))
        elif (
            old.lead != new.lead
            and _plain(old.lead) != _plain(new.lead)
            and not (diff.removed or neighbour_is_new)
        ):
            places.append(Location(new.path, max(new.line - 1, 1)))
    if appended and diff.before.tail.isspace() and _plain(diff.before.tail) not in _plain(appended[0].lead):
        places.append(Location(diff.after.path, max(appended[0].line - 1, 1)))
    if places:
        more = f" and in {count(len(places) - 1, 'more place')}" if len(places) > 1 else ""
        yield warning("changelog-layout", f"Whitespace of old lines changes here{more}.", places[0], fix=_FIX)


def _plain(text: str) -> str:
    return text.replace("\r", "").removeprefix(BOM)
