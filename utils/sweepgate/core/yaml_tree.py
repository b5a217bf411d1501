"""Builds plain data from ruamel.yaml's events, noting where each value stands.

Events, not `compose`: the C composer recurses without limit, and neither composer reports repeated keys.
"""

from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.cyaml import CParser
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from sweepgate.core import limits
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Location, error
from sweepgate.core.yaml_document import Document, KeyPath, Place
from sweepgate.core.yaml_faults import explain
from sweepgate.core.yaml_scalars import resolve

_TYPED_TAGS = tuple(f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null"))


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
        raise explain(text, path, first_line, marked) from None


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
            if key in own:
                self._note_repeat(here, event)
            value = self._value(next(self._events), here, event)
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

    def _note_repeat(self, keys: KeyPath, event: Any) -> None:
        first = self._result.at(*keys)
        message = f"`{keys[-1]}` is given twice, here and on line {first.line}; only the last would count."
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
