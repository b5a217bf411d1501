"""Parsed YAML as plain data, with the place of every value."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sweepgate.core.findings import Finding, Location

KeyPath = tuple[Any, ...]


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
