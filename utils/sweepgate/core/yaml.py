"""Reading YAML as plain data, with the place of every value. Text that cannot be parsed raises `BadFile`.

Events, not `compose`: the C composer recurses without limit, and neither composer reports repeated keys.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.cyaml import CParser
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from sweepgate.core import limits
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error, warning
from sweepgate.core.revision import Revision
from sweepgate.core.text import CONFLICT_MARKER, decode, read_file

Scalar = str | int | float | bool | None
_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_INTEGER = re.compile(r"[-+]?[0-9][0-9_]{0,99}")
_HEXADECIMAL = re.compile(r"0x[0-9a-fA-F]{1,99}")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)")
_DISPUTED = re.compile(
    r"[-+]?(?:0[0-9_]+"  # octal to YAML 1.1
    r"|[1-9][0-9]*(?::[0-5]?[0-9])+"  # base 60 to YAML 1.1
    r"|[0-9]+[eE][-+]?[0-9]+|[0-9]*\.[0-9]*[eE][0-9]+)"  # text to YAML 1.1
)
KeyPath = tuple[Any, ...]
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_NO_BREAK_SPACE = re.compile(r"^ *(?:-|(?:- )?[\w.-]+:)?\u00a0", re.MULTILINE)
_CHECK_INDENT = "Check the indentation and quotes of this line and the one above."
_TYPED_TAGS = tuple(f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null"))


@lru_cache(maxsize=4096)
def resolve(word: str) -> tuple[Scalar, bool]:
    """The word's value in YAML 1.2, and whether a YAML 1.1 reader such as PyYAML sees another."""
    if word in _WORDS:
        return _WORDS[word], False
    if word[0] not in "0123456789+-.":
        return word, False
    return _number(word), _DISPUTED.fullmatch(word) is not None


def with_text_keys(data: Any) -> Any:
    """A mapping whose keys are of several types cannot be sorted."""
    if isinstance(data, dict):
        return {str(key): with_text_keys(held) for key, held in data.items()}
    return [with_text_keys(item) for item in data] if isinstance(data, list) else data


def _number(word: str) -> Scalar:
    if _INTEGER.fullmatch(word):
        return int(word.replace("_", ""))
    if _HEXADECIMAL.fullmatch(word):
        return int(word, 16)
    if _FLOAT.fullmatch(word):
        return float(word)
    return float(word.replace(".", "")) if _NOT_FINITE.fullmatch(word) else word


class Place(NamedTuple):
    line: int  # of the value's key, if it has one
    start: int  # character offsets of the value in `Document.text`
    end: int


@dataclass
class Document:
    path: str
    text: str
    first_line: int = 1
    data: Any = None
    places: dict[KeyPath, Place] = field(default_factory=dict)
    duplicates: list[Finding] = field(default_factory=list)  # repeated keys; `data` holds the last value
    repeats: list[Finding] = field(default_factory=list)  # warnings of keys repeated with the same value
    disputed: list[KeyPath] = field(default_factory=list)  # scalars that YAML 1.1 reads differently

    def at(self, *keys: object) -> Location:
        """Where a value stands or, if it is absent or comes from an alias, its nearest parent."""
        while keys and keys not in self.places:
            keys = keys[:-1]
        return Location(self.path, self.places[keys].line if keys in self.places else self.first_line)

    def source(self, *keys: object) -> str | None:
        """A value as it is written."""
        place = self.places.get(keys)
        return self.text[place.start : place.end] if place else None


def _syntax_fault(text: str, path: str, first_line: int, fault: MarkedYAMLError | None) -> BadFile:
    line, message, fix = _diagnose(text, fault)
    return BadFile(message, Location(path, line + first_line), fix=fix, rule="yaml-syntax")


def _diagnose(text: str, fault: MarkedYAMLError | None) -> tuple[int, str, str]:
    if found := CONFLICT_MARKER.search(text):
        fix = "Finish the merge, and remove the markers."
        return text.count("\n", 0, found.start()), "A conflict marker is left in the file.", fix
    if found := _CONTROL_CHARACTER.search(text):
        message = f"The control character U+{ord(found[0]):04X} is not allowed in YAML."
        return text.count("\n", 0, found.start()), message, "Delete it."
    if fault is None or fault.problem_mark is None:
        return 0, "The file is not valid YAML.", "Check its `%` directives and backslash escapes."
    line, problem = fault.problem_mark.line, str(fault.problem)
    source = "".join(text.split("\n")[line : line + 1])
    if "'\\t'" in problem or re.match(r" *\t", source):
        return line, "A tab is used where YAML allows only spaces.", "Replace the tab with spaces."
    if (found := _NO_BREAK_SPACE.search(text)) and (first := text.count("\n", 0, found.start())) <= line:
        return first, "A no-break space (U+00A0) stands where YAML needs a space.", "Type a plain space."
    if "quoted scalar" in str(fault.context) and "escape" not in problem:
        return fault.context_mark.line, "The quote opened here is never closed.", "Add the closing quote."
    if "mapping values are not allowed" in problem:
        fix = "Quote text that holds `: `; otherwise check the indentation of this line and the one above."
        return line, "YAML reads the colon on this line as a key where none can stand.", fix
    return line, f"Invalid YAML: {problem}.", _CHECK_INDENT


def build_document(text: str, path: str, first_line: int) -> Document:
    try:
        # The C parser directly, since each new `YAML` object searches the disk for plug-ins.
        return _Builder(iter(CParser(text).get_event, None), Document(path, text, first_line)).document()
    except (YAMLError, UnicodeError):
        pass  # The C parser rejects `{image: name:tag}`, which is valid YAML.
    try:
        return _Builder(YAML(typ="safe", pure=True).parse(text), Document(path, text, first_line)).document()
    except (YAMLError, AssertionError, ValueError, OverflowError) as fault:
        marked = fault if isinstance(fault, MarkedYAMLError) else None
        raise _syntax_fault(text, path, first_line, marked) from None


class _Builder:
    def __init__(self, parsed: Iterator[Any], empty: Document) -> None:
        self._events = parsed
        self._result = empty
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0

    def document(self) -> Document:
        documents = 0
        for event in self._events:
            if isinstance(event, events.DocumentStartEvent):
                first = next(self._events)
                if documents == 0:
                    self._result.data = self._value(first, (), first)
                elif not (isinstance(first, events.ScalarEvent) and first.value == ""):
                    raise self._fault("A second YAML document starts here.", event, "Remove the `---` line.")
                documents += 1
        return self._result

    def _value(self, event: Any, keys: KeyPath, opener: Any) -> Any:
        """The value that starts with `event`. `opener` is its key, whose line people look for."""
        values_before, last, kind = self._values, event, type(event)
        self._values += 1
        value: Any
        if kind is events.ScalarEvent:
            value = self._scalar(event, keys)
        elif kind is events.AliasEvent:
            value = self._alias(event)
        elif len(keys) >= limits.YAML_DEPTH:
            raise self._past_limit(f"Values nest deeper than the limit of {limits.YAML_DEPTH}.", event)
        elif kind is events.SequenceStartEvent:
            value, last = self._sequence(keys)
        else:
            value, last = self._mapping(keys)
        if self._values > limits.YAML_VALUES:
            message = f"With aliases expanded the file passes the limit of {limits.YAML_VALUES:,} values."
            raise self._past_limit(message, event)
        if event.anchor and kind is not events.AliasEvent:
            self._anchors[event.anchor] = value, self._values - values_before
        line = opener.start_mark.line + self._result.first_line
        self._result.places[keys] = Place(line, event.start_mark.index, last.end_mark.index)
        return value

    def _scalar(self, event: Any, keys: KeyPath) -> Any:
        if not (event.implicit[0] or (event.ctag and str(event.ctag) in _TYPED_TAGS)):
            return event.value
        value, disputed = resolve(event.value)
        if disputed:
            self._result.disputed.append(keys)
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            message = f"The alias `*{event.anchor}` has no anchor above it."
            raise self._fault(message, event, "Define the anchor, or quote a value that starts with `*`.")
        value, size = self._anchors[event.anchor]
        self._values += size
        return value

    def _sequence(self, keys: KeyPath) -> tuple[list[Any], Any]:
        items: list[Any] = []
        while type(event := next(self._events)) is not events.SequenceEndEvent:
            items.append(self._value(event, (*keys, len(items)), event))
        return items, event

    def _mapping(self, keys: KeyPath) -> tuple[dict[Any, Any], Any]:
        own: dict[Any, Any] = {}
        merged: dict[Any, Any] = {}
        while type(event := next(self._events)) is not events.MappingEndEvent:
            if type(event) is not events.ScalarEvent:
                raise self._fault("A key must be plain text.", event, "Quote the key.")
            key = resolve(event.value)[0] if event.implicit[0] else event.value
            here = (*keys, key)
            first = self._result.at(*here) if key in own else None
            value = self._value(next(self._events), here, event)
            if first:
                self._note_repeat(key, first, event, same=repr(own[key]) == repr(value))
            if key == "<<" and event.implicit[0]:
                merged = self._merge_sources(value, event) | merged
            else:
                own[key] = value
        return (merged | own if merged else own), event

    def _merge_sources(self, value: Any, event: Any) -> dict[Any, Any]:
        merged: dict[Any, Any] = {}
        for source in reversed(value if isinstance(value, list) else [value]):
            if not isinstance(source, dict):
                raise self._fault("`<<` can only merge mappings.", event, "Point it at a mapping's anchor.")
            merged |= source
        return merged

    def _note_repeat(self, key: Any, first: Location, event: Any, *, same: bool) -> None:
        if same:
            message = f"`{key}` is given twice with the same value, here and on line {first.line}."
            found = warning("duplicate-key", message, self._at(event), fix="Remove one.", related=[first])
            self._result.repeats.append(found)
            return
        message = f"`{key}` is given twice, here and on line {first.line}; only the last would count."
        fix = "Remove one of them or, if a new list item starts between them, put back its leading `- `."
        self._result.duplicates.append(
            error("duplicate-key", message, self._at(event), fix=fix, related=[first])
        )

    def _at(self, event: Any) -> Location:
        return Location(self._result.path, event.start_mark.line + self._result.first_line)

    def _fault(self, message: str, event: Any, fix: str) -> BadFile:
        return BadFile(message, self._at(event), fix=fix, rule="yaml-syntax")

    def _past_limit(self, message: str, event: Any) -> BadFile:
        return BadFile(message, self._at(event), fix="Write the data out more plainly.", rule="limit")


def parse_yaml(text: str, path: str, first_line: int = 1) -> Document:
    """`first_line` is for text cut from the middle of a file."""

    return build_document(text, path, first_line)


def read_yaml(revision: Revision, path: str) -> Document | None:
    text = revision.text(path)
    return None if text is None else parse_yaml(text, path)


def read_yaml_file(path: Path) -> Document:
    return parse_yaml(decode(read_file(path), str(path)), str(path))
