"""Scalars that are valid YAML but that another reader would take differently."""

import re
from collections.abc import Iterator

from sweepgate.configs.normalise import INTEGER_FIELDS
from sweepgate.findings import Finding, error, warning
from sweepgate.readers.yaml_document import Document, KeyPath

_LEADING_ZERO = re.compile(r"[-+]?0[0-9_]+")
_RESPELLED_NUMBER = re.compile(r"[\"'] *[1-9][0-9]*(?:\.0*)? *[\"']|[1-9][0-9]*\.0*")


def spelling_findings(document: Document, under: KeyPath = ()) -> Iterator[Finding]:
    for keys in document.disputed:
        if keys[: len(under)] == under:
            yield _disputed(document, keys)
    for keys, place in document.places.items():
        if _field(keys) in INTEGER_FIELDS and keys[: len(under)] == under:
            written = document.text[place.start : place.end]
            if _RESPELLED_NUMBER.fullmatch(written):
                message = (
                    f"`{_field(keys)}` is written {written}; other tools may not take it for a whole number."
                )
                fix = "Write the bare digits."
                yield warning("ambiguous-scalar", message, document.at(*keys), fix=fix)


def _disputed(document: Document, keys: KeyPath) -> Finding:
    written, at = document.source(*keys) or "", document.at(*keys)
    if _LEADING_ZERO.fullmatch(written) and _field(keys) in INTEGER_FIELDS:
        message = f"`{written}` has a leading zero, which PyYAML reads as octal."
        return error("ambiguous-scalar", message, at, fix="Drop the zero, and any comma inside a number.")
    message = f"YAML 1.1 and 1.2 read `{written}` differently."
    return warning("ambiguous-scalar", message, at, fix="Quote it if it is text; else write plain digits.")


def _field(keys: KeyPath) -> object:
    """The field that a value, or the list it stands in, belongs to."""
    if len(keys) > 1 and isinstance(keys[-1], int):
        return keys[-2]
    return keys[-1] if keys else None
