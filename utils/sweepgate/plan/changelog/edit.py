"""Edits to the changelog that leave every other byte alone."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

from sweepgate.core.errors import BadFile
from sweepgate.plan.changelog.diff import ChangelogDiff, Fate
from sweepgate.plan.changelog.entries import Changelog, Entry, comments, to_bytes

_PLAIN_KEY = re.compile(r"[A-Za-z][\w.*?]*-[\w.*?-]+", re.ASCII)
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\ud800-\udfff]")
_TAB_INDENT = re.compile(r"^ *\t[ \t]*(?=(?P<item>- )?)", re.MULTILINE)
_EMPTY_LIST = re.compile(rb"(?m)^\[\]\s*\Z")


def append_entries(changelog: bytes, texts: Iterable[str]) -> bytes:
    """The changelog with entries after it, an empty line before each."""
    addition = b"\n".join(to_bytes(text if text.endswith("\n") else f"{text}\n") for text in texts)
    if not addition:
        return changelog
    changelog = _EMPTY_LIST.sub(b"", changelog)
    if changelog and not changelog.endswith(b"\n"):
        changelog += b"\n"
    last_line = changelog[:-1].rpartition(b"\n")[2]
    return changelog + (b"\n" if last_line.strip() else b"") + addition


def with_link(entry: Entry, link: str) -> str:
    """The entry's text, byte for byte but for its `pr-link`."""
    place = entry.document.places.get((0, "pr-link"))
    if place is None:
        return f"{entry.text.rstrip()}\n{entry.indent}  pr-link: {link}\n"
    written = entry.text[place.start : place.end]
    if not written:
        link = f" {link}"
    elif written[0] in "\"'":
        link = f"{written[0]}{link}{written[0]}"
    elif written.endswith("\n"):
        link = f"{link}\n"
    return entry.text[: place.start] + link + entry.text[place.end :]


def replace_entries(changelog: Changelog, texts: Mapping[Entry, str]) -> bytes:
    pieces = (entry.lead + texts.get(entry, entry.text) for entry in changelog.entries)
    return changelog.mark + to_bytes("".join(pieces) + changelog.tail)


def tidy(text: str) -> str:
    """An entry's text at column 0, with LF line ends and no tab."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n") + "\n"
    indent = Entry("", text, 1).indent
    text = "\n".join(line.removeprefix(indent) for line in text.split("\n"))
    text = re.sub(r"(?<![ \t])[ \t]*\t[ \t]*$", "", text, flags=re.MULTILINE)
    if "\t" in text and not Entry("", text, 1).data:  # in an entry that parses, no tab is indentation
        text = _TAB_INDENT.sub(lambda found: " " * (4 if found["item"] else 2), text)
    return text.replace("\t", " ")


def format_entry(
    keys: Sequence[str], description: Sequence[str], link: str, fields: Mapping[str, object]
) -> str:
    lines = [
        "- config-keys:",
        *(f"    - {key if _PLAIN_KEY.fullmatch(key) else _quoted(key)}" for key in keys),
    ]
    for name, value in fields.items():
        if isinstance(value, list):
            lines += [f"  {name}:", *(f"    - {item}" for item in value)]
        else:
            lines.append(f"  {name}: {json.dumps(value)}")
    lines += ["  description:", *(f"    - {_quoted(line)}" for line in description), f"  pr-link: {link}"]
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    if re.search("[\ud800-\udfff]", text):
        raise BadFile("The text given is not valid UTF-8.", fix="Use a UTF-8 terminal.", rule="encoding")
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False))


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
    mark = before.mark if after.mark else b""
    kept = mark + to_bytes("".join(pieces) + tail)
    result = append_entries(kept, [with_own_comments(entry, known) for entry in diff.added])
    return with_comments(result, after.comments)


def with_comments(changelog: bytes, wanted: list[str]) -> bytes:
    """The changelog, ending in a newline, and below it those of the comments that it lacks."""
    present = set(comments(Changelog(changelog).text))
    if changelog and not changelog.endswith(b"\n"):
        changelog += b"\n"
    return changelog + to_bytes("".join(f"{line}\n" for line in wanted if line not in present))


def with_own_comments(entry: Entry, known: set[str]) -> str:
    """A new entry, tidy, under the comments that came with it."""
    return "".join(f"{line}\n" for line in comments(entry.lead) if line not in known) + tidy(entry.text)
