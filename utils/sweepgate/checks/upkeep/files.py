"""Edits to files of the working tree. All are worked out before the first is written."""

import json
from collections.abc import Iterable, Iterator, Mapping
from difflib import unified_diff
from pathlib import Path
from typing import Any

from sweepgate.core.errors import BadFile, Refused
from sweepgate.core.output import Verbatim
from sweepgate.core.revision import Revision
from sweepgate.core.text import byte_order_mark, decode, decode_leniently, read_file, write_file
from sweepgate.core.yaml import Document, KeyPath, parse_yaml
from sweepgate.plan.changelog.edit import append_entries

_BY_HAND = "Write the value out in each place instead of sharing it, or make this edit by hand."


class FileEdits:
    """Files are read from the disk, because git may hold other line ends than the user's copy has."""

    def __init__(self, root: Path, tree: Revision) -> None:
        self._root, self._tree = root, tree
        self._old: dict[str, bytes] = {}
        self._new: dict[str, bytes] = {}

    @property
    def paths(self) -> list[str]:
        return sorted(path for path, data in self._new.items() if data != self._on_disk(path))

    def document(self, path: str) -> Document:
        return parse_yaml(self.text(path), path)

    def text(self, path: str) -> str:
        return decode(self._current(path), path)

    def set_text(self, path: str, text: str) -> None:
        self._new[path] = byte_order_mark(self._current(path)) + text.encode()

    def set_values(self, path: str, wanted: Mapping[KeyPath, str]) -> None:
        self.set_text(path, _with_values(self.document(path), wanted))

    def append_entry(self, path: str, entry: str) -> None:
        old = self._current(path)
        if b"\r\n" not in old:
            self._new[path] = append_entries(old, [entry])
            return
        plain = old.replace(b"\r\n", b"\n")
        addition = append_entries(plain, [entry]).removeprefix(plain)
        self._new[path] = old + addition.replace(b"\n", b"\r\n")

    def diff(self) -> Verbatim:
        lines: list[str] = []
        for path in self.paths:
            old, new = (
                decode_leniently(data).splitlines() for data in (self._on_disk(path), self._new[path])
            )
            name = self._tree.repository_path(path)
            lines += unified_diff(old, new, name, name, n=0, lineterm="")
        return Verbatim("\n".join(lines))

    def write(self) -> None:
        """In the order of the edits."""
        changed = self.paths
        for path in (path for path in self._new if path in changed):
            self._file(path).parent.mkdir(parents=True, exist_ok=True)
            write_file(self._file(path), self._new[path])

    def shown(self, paths: Iterable[str]) -> Verbatim:
        return Verbatim("\n".join(map(self._tree.repository_path, paths)))

    def _file(self, path: str) -> Path:
        return self._root / self._tree.repository_path(path)

    def _current(self, path: str) -> bytes:
        return self._new[path] if path in self._new else self._on_disk(path)

    def _on_disk(self, path: str) -> bytes:
        if path not in self._old:
            file = self._file(path)  # a sparse checkout lacks some
            self._old[path] = read_file(file) if file.exists() else self._tree.read(path) or b""
        return self._old[path]


def scalars_in(data: Any, keys: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Every scalar, with the keys and list positions that lead to it."""
    if isinstance(data, dict | list):
        for key, held in data.items() if isinstance(data, dict) else enumerate(data):
            yield from scalars_in(held, (*keys, key))
    else:
        yield keys, data


def _with_values(document: Document, wanted: Mapping[KeyPath, str]) -> str:
    """The text with these scalars replaced. It is parsed again, to prove that no other value moved."""
    before = dict(scalars_in(document.data))
    edited = document
    for aliases in (False, True):  # an alias is written out only if it has not followed its anchor
        now, text = dict(scalars_in(edited.data)), edited.text
        places = {
            place: value
            for keys, value in wanted.items()
            if now[keys] != value and (place := edited.places.get(keys))
            if text.startswith("*", place.start) == aliases
        }
        for place in sorted(places, key=lambda place: -place.start):
            respelled = _respelled(text[place.start : place.end], places[place])
            text = text[: place.start] + respelled + text[place.end :]
        edited = parse_yaml(text, document.path) if places else edited
    for keys, value in scalars_in(edited.data):
        name = ".".join(map(str, keys))
        if keys in wanted and value != wanted[keys]:
            raise Refused(f"`{name}` is inherited through an alias.", document.at(*keys), fix=_BY_HAND)
        if keys not in wanted and repr(value) != repr(before.get(keys)):
            message = f"`{name}` would change too, because it shares the value through an alias."
            raise Refused(message, document.at(*keys), fix=_BY_HAND)
    return edited.text


def _respelled(written: str, value: str) -> str:
    """`value` with the anchor, tag and quotes of the scalar that it replaces."""
    lead = ""
    while written.startswith(("&", "!")):
        rest = written.split(maxsplit=1)[-1]
        if rest == written:  # an anchor on an empty value
            return f"{lead}{written} {json.dumps(value)}"
        lead, written = lead + written.removesuffix(rest), rest
    if written.startswith("'"):
        return f"{lead}'{value}'"
    ending = written[len(written.rstrip()) :]  # a block scalar ends with its line
    plain = not written.startswith('"') and _reads_as_text(value)
    return (lead if written else " ") + (value if plain else json.dumps(value)) + ending


def _reads_as_text(value: str) -> bool:
    try:
        document = parse_yaml(f"- {value}", "")
    except BadFile:
        return False
    return document.data == [value] and not document.disputed
