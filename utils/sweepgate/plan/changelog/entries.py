"""The changelog's entries. They are cut apart before parsing, so that a broken one hides no other."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error
from sweepgate.core.layout import CHANGELOG_PATH
from sweepgate.core.repository_name import server_url
from sweepgate.core.revision import Revision
from sweepgate.core.text import CONFLICT_MARKER, byte_order_mark, decode
from sweepgate.core.yaml import Document, parse_yaml
from sweepgate.plan.configs import schema
from sweepgate.plan.configs.schema import ALL_SCENARIOS, VIDEO
from sweepgate.plan.configs.spelling import normalise

# An indented `- config-keys:` is an entry too; YAML would let it swallow or break the one above.
_OPENER = re.compile(r"\n(?=-[ \t\r\n]|[ \t]+- +config-keys:)")
DOCUMENT_MARKER = re.compile(r"^(?:---|\.\.\.)[ \t\r]*$", re.MULTILINE)
_NO_ENTRIES = re.compile(r"(?:\s|#.*|^---|^\.\.\.|\[\])*+", re.MULTILINE)
FLAGS = ("evals-only", "all-evals", "append-only")
EVAL_FIELDS = ("evals-only", "all-evals", "eval-min-prefill-ep")
# A flag, the fields that cannot stand beside it, and why.
_EXCLUSIONS = (
    ("append-only", EVAL_FIELDS, "an append-only sweep runs no evals"),
    ("no-evals", EVAL_FIELDS, "the entry asks for no evals"),
    ("retired", (*EVAL_FIELDS, "append-only", "no-evals", "scenario-type"), "a retirement runs nothing"),
)
_SPOILT_OPENER = re.compile(
    r"^(?!- )[-\ufeff\xa0][-\xa0 ]{0,2}config-keys:|^config-keys:|(?<=\w)- config-keys:", re.MULTILINE
)
_TEXTS = schema.list_of(schema.text)
_ENTRY = schema.record(
    {"config-keys": _TEXTS, "description": _TEXTS, "pr-link": schema.text},
    {
        "scenario-type": schema.list_of(schema.one_of(*ALL_SCENARIOS)),
        "eval-min-prefill-ep": schema.integer(1),
        **dict.fromkeys((*FLAGS, "no-evals", "retired"), schema.boolean),
    },
)
PLACEHOLDER = "XXX"
_PLACEHOLDERS = (PLACEHOLDER, "TBD")


class Entry:
    """`lead + text` over all entries, then the changelog's `tail`, is the changelog's text."""

    def __init__(self, lead: str, text: str, line: int, path: str = CHANGELOG_PATH) -> None:
        self.lead = lead  # the empty lines and comments above
        self.text = text
        self.line = line
        self.path = path

    @property
    def indent(self) -> str:
        return self.text[: len(self.text) - len(self.text.lstrip(" \t"))]

    @cached_property
    def document(self) -> Document:
        """A list of one item. Raises `BadFile` if the entry cannot be parsed."""
        require_utf8(self.text, self.path, self.line)
        return parse_yaml(self.text, self.path, self.line)

    @cached_property
    def data(self) -> dict[str, Any]:
        """The entry's fields; none if it cannot be parsed. `changelog.schema` says what is wrong."""
        try:
            items = self.document.data
        except BadFile:
            return {}
        return normalise(items[0]) if isinstance(items, list) and isinstance(items[0], dict) else {}

    @property
    def keys(self) -> list[str]:
        """Config keys and patterns."""
        listed = self.data.get("config-keys")
        return [key for key in listed if isinstance(key, str)] if isinstance(listed, list) else []

    @property
    def retired(self) -> bool:
        """Whether the entry records that its configs were removed. It then plans nothing."""
        return self.data.get("retired") is True

    @property
    def only_evals(self) -> bool:
        """Whether the entry plans no benchmark. `all-evals` on an entry means that too."""
        return bool(self.data.get("evals-only") or self.data.get("all-evals"))

    @property
    def link(self) -> str | None:
        link = self.data.get("pr-link")
        return link if isinstance(link, str) else None

    def at(self, *keys: object) -> Location:
        return self.document.at(0, *keys) if keys and self.data else Location(self.path, self.line)


class Changelog:
    def __init__(self, data: bytes, path: str = CHANGELOG_PATH) -> None:
        self.path = path
        self.data = data
        # Edits must give back every other byte, so the mark is set aside and stray bytes are kept.
        self.mark = byte_order_mark(data)
        self.text = body = data.decode("utf-8-sig", "surrogateescape")
        self.entries: list[Entry] = []
        starts = [found.start() for found in _OPENER.finditer(f"\n{body}")]
        self.preamble = gap = body[: starts[0]] if starts else body
        line = gap.count("\n") + 1
        for start, end in zip(starts, [*starts[1:], len(body)], strict=False):
            text, next_gap = _cut_gap(body[start:end])
            self.entries.append(Entry(gap, text, line, path))
            gap, line = next_gap, line + body.count("\n", start, end)
        self.tail = gap

    @property
    def comments(self) -> list[str]:
        """The comment lines that stand between entries."""
        gaps = (*(entry.lead for entry in self.entries), self.tail)
        return [line for gap in gaps if "#" in gap for line in comments(gap)]

    def gap_lines(self) -> Iterator[tuple[int, str]]:
        """What stands outside the entries, with line numbers; lines of plain spaces are left out."""
        gaps = [(entry.lead, entry.line) for entry in self.entries]
        for gap, line_below in (*gaps, (self.tail, self.text.count("\n") + 1)):
            lines = gap.split("\n") if gap.strip(" \n") else []
            numbered = enumerate(lines, line_below - len(lines) + 1)
            yield from ((number, line.rstrip("\r")) for number, line in numbered if line.strip(" \r"))

    def require_readable(self) -> None:
        """Raise `BadFile` if the file as a whole cannot be cut into entries."""
        opens_conflict = "\n<<<<<<<" in f"\n{self.text}"
        if opens_conflict and (found := CONFLICT_MARKER.search(self.text)):
            at = Location(self.path, self.text.count("\n", 0, found.start()) + 1)
            fix = "Run `changelog.resolve` while the merge or rebase is stopped, or remove the markers."
            raise BadFile("A conflict marker is left in the file.", at, fix=fix, rule="yaml-syntax")
        if "\r" in self.text and "\n" not in self.text:
            message = "Lines end in a bare carriage return."
            raise BadFile(message, Location(self.path, 1), fix="Save it with LF line ends.", rule="encoding")
        if _NO_ENTRIES.fullmatch(preamble := decode(to_bytes(self.preamble), self.path)):
            return
        parse_yaml(decode(self.data, self.path), self.path)
        at = parse_yaml(preamble, self.path).at()
        fix = "Open each entry with `- config-keys:` at the start of a line."
        raise BadFile("The changelog must be a list of entries.", at, fix=fix, rule="changelog-schema")


def read_changelog(revision: Revision, path: str = CHANGELOG_PATH) -> Changelog:
    """A missing file reads as an empty changelog."""
    return (
        revision.once(_read_usual) if path == CHANGELOG_PATH else Changelog(revision.read(path) or b"", path)
    )


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def require_utf8(text: str, path: str, first_line: int) -> None:
    """Raise `BadFile`, with the line in the whole file, if a piece of it holds a stray byte."""
    if not text.isascii():
        decode(b"\n" * (first_line - 1) + to_bytes(text), path)


def looks_empty(line: str) -> bool:
    """Text that is pasted or appended from another file can bring an invisible U+FEFF along."""
    return not line.lstrip("\ufeff").strip()


def comments(gap: str) -> list[str]:
    lines = (line.replace("\t", " ").strip() for line in gap.split("\n"))
    return [line for line in lines if line.startswith("#")]


def _read_usual(revision: Revision) -> Changelog:
    return Changelog(revision.read(CHANGELOG_PATH) or b"")


def _cut_gap(span: str) -> tuple[str, str]:
    """Part an entry from the empty lines, unindented comments and document markers below it."""
    end = len(span)
    while start := span.rfind("\n", 0, end - 1) + 1:
        line = span[start:end]
        if not (looks_empty(line) or line.startswith("#") or DOCUMENT_MARKER.match(line)):
            break
        end = start
    return span[:end], span[end:]


def entry_faults(entry: Entry) -> list[Finding]:
    """What stops an entry from being planned."""
    try:
        document = entry.document
    except BadFile as fault:
        return _spoilt_opener(entry) or fault.findings
    faults = list(_ENTRY(normalise(document.data[0]), (0,)))
    for flag, excluded, reason in _EXCLUSIONS:
        for name in excluded:
            if entry.data.get(flag) is True and entry.data.get(name):
                message = f"`{flag}` excludes `{name}`: {reason}."
                faults.append(schema.Fault((0, name), message, f"Remove `{name}`."))
    if entry.data.get("append-only") is True and VIDEO in str(entry.data.get("scenario-type")):
        message = f"`append-only` excludes `{VIDEO}`, whose results form no curve."
        faults.append(schema.Fault((0, "scenario-type"), message, "Remove `append-only`."))
    if len(document.data) > 1:
        faults.append(schema.Fault((1,), "This entry is indented.", "Start it at the beginning of the line."))
    return [*document.duplicates, *(fault.finding("changelog-schema", document) for fault in faults)]


def _spoilt_opener(entry: Entry) -> list[Finding]:
    """The parser's own words for a lost dash or line break name no cause."""
    found = _SPOILT_OPENER.search(entry.text)
    if not found:
        return []
    at = Location(entry.path, entry.line + entry.text.count("\n", 0, found.start()))
    fix = "Type `- config-keys:` afresh on a line of its own; a pasted one may hold an invisible character."
    return [
        error(
            "yaml-syntax", "An entry must open with a dash and a space, at the start of a line.", at, fix=fix
        )
    ]


class Link(NamedTuple):
    repository: str | None  # None for the bare placeholder
    number: int | None  # None for a placeholder

    def is_in(self, repository: str) -> bool:
        return self.repository is None or self.repository.lower() == repository.lower()


def parse_link(text: str | None) -> Link | None:
    """None if the text is neither a canonical PR URL nor a placeholder."""
    if text in _PLACEHOLDERS:
        return Link(None, None)
    servers = "|".join(map(re.escape, {server_url(), "https://github.com"}))
    pattern = rf"(?:{servers})/([\w.-]+/[\w.-]+)/pull/(?:([1-9][0-9]{{0,17}})|{'|'.join(_PLACEHOLDERS)})"
    found = re.fullmatch(pattern, text or "", re.ASCII)
    return Link(found[1], int(found[2]) if found[2] else None) if found else None
