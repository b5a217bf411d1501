"""One rule set for the changelog, before the sweep and at the merge alike: new entries, old ones, layout."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error, note, warning
from sweepgate.core.repository_name import linked_name, pull_url
from sweepgate.core.text import first_differing_line
from sweepgate.core.wording import count
from sweepgate.plan.changelog.diff import ChangelogDiff, Fate, Pair
from sweepgate.plan.changelog.entries import (
    DOCUMENT_MARKER,
    PLACEHOLDER,
    Entry,
    Link,
    comments,
    entry_faults,
    looks_empty,
    parse_link,
    require_utf8,
)
from sweepgate.plan.configs.spelling import spelling_findings

_CUT_AT_HASH = re.compile(r"[ \t]#[^\r\n]*")
_REFERENCE = re.compile(r"/pull/([0-9]+)\b")
_RESTORE = "Restore it, and say what changed in a new entry at the end of the file."
_FIX = "Run `validate --fix`."


class PullContext(NamedTuple):
    """What is known of the PR that makes the change."""

    number: int | None = None
    repository: str | None = None  # only if stated: a fork's origin says nothing of where the PR goes
    merged: bool = False


def entry_findings(diff: ChangelogDiff, pull: PullContext) -> Iterator[Finding]:
    seen: dict[str, Entry] = {}
    links = _Links(diff, pull)
    for entry in diff.added:
        yield from entry_faults(entry)
        if not entry.data:
            continue
        yield from entry.document.repeats
        yield from links.findings(entry)
        yield from _cut_descriptions(entry)
        yield from spelling_findings(entry.document)
        if next(iter(entry.data)) != "config-keys" and "config-keys" in entry.data:
            message = "An entry should open with `- config-keys:`; other tools find entries by that line."
            yield warning("changelog-schema", message, entry.at(), fix="Put `config-keys` first.")
        if (first := seen.setdefault(repr(entry.data), entry)) is not entry:
            message = f"This entry repeats the new one on line {first.line}."
            yield warning("changelog-repeat", message, entry.at(), fix="Remove one.", related=[first.at()])


class _Links:
    def __init__(self, diff: ChangelogDiff, pull: PullContext) -> None:
        self._pull = pull
        self._usual = linked_name(diff.before.data) if diff.added else None
        self._taken = set(_REFERENCE.findall(diff.before.text)) if diff.added else set()

    def findings(self, entry: Entry) -> Iterator[Finding]:
        if not (entry.link or "").strip():
            return
        link, at, pull = parse_link(entry.link), entry.at("pr-link"), self._pull
        url = pull_url(pull.repository or self._usual or "<owner>/<repo>", pull.number or "<number>")
        fix = f"Write {url}" + ("." if pull.merged else f", or `{PLACEHOLDER}` until the PR is merged.")
        if link is None:
            yield error("changelog-link", f"`{entry.link}` is not a PR's URL.", at, fix=fix)
        elif fault := self._fault(link):
            yield error("changelog-link", fault, at, fix=fix)
        elif doubt := self._doubt(link):
            yield warning("changelog-link", doubt, at, fix=fix)

    def _fault(self, link: Link) -> str | None:
        pull = self._pull
        if link.number is None:
            return "The placeholder link was merged." if pull.merged else None
        if pull.number and link.number != pull.number:
            return f"The link names PR {link.number}, but this is PR {pull.number}."
        if pull.repository and not link.is_in(pull.repository):
            return f"The link names {link.repository}, but this is {pull.repository}."
        return None

    def _doubt(self, link: Link) -> str | None:
        if not self._pull.repository and self._usual and not link.is_in(self._usual):
            return f"The link names {link.repository}, while recent entries name {self._usual}."
        if not self._pull.number and str(link.number) in self._taken:
            return f"An older entry already links to PR {link.number}; was this one copied from it?"
        return None


def _cut_descriptions(entry: Entry) -> Iterator[Finding]:
    for keys, place in entry.document.places.items():
        unquoted = (
            keys[1:2] == ("description",) and len(keys) == 3 and entry.text[place.start :][:1] not in "\"'|>"
        )
        if unquoted and (cut := _CUT_AT_HASH.match(entry.text, place.end)):
            message = f"YAML takes `{cut[0].strip()}` for a comment, so the description is cut there."
            yield warning("changelog-cut-text", message, entry.at(*keys[1:]), fix="Put the line in quotes.")


def _history_findings(diff: ChangelogDiff) -> Iterator[Finding]:
    for pair in diff.having(Fate.EDITED):
        message = "An old entry is edited; the changelog is append-only."
        at = _first_difference(pair)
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


def _first_difference(pair: Pair) -> Location:
    return Location(pair.new.path, pair.new.line + first_differing_line(pair.old.text, pair.new.text))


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


def layout_findings(diff: ChangelogDiff) -> Iterator[Finding]:
    if diff.same_bytes:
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
    if diff.after.mark and not diff.before.mark:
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
        elif looks_empty(line):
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
    return [line for line in lead.split("\n")[:-1] if looks_empty(line)] == [""]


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
            places.append(_first_difference(pair))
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
    return text.replace("\r", "")


def changelog_findings(diff: ChangelogDiff, pull: PullContext) -> list[Finding]:
    """Raises `BadFile` if the head's file cannot be cut into entries."""
    if diff.same_bytes:
        return []
    diff.after.require_readable()
    return [*_history_findings(diff), *entry_findings(diff, pull), *layout_findings(diff)]
