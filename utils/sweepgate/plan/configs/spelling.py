"""How scalars are spelled: quoting never changes a row, and what YAML readers dispute is reported."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from sweepgate.core.findings import Finding, error, warning
from sweepgate.core.scalars import as_boolean, as_number, as_whole
from sweepgate.core.yaml import Document, KeyPath

INTEGER_FIELDS = frozenset(
    {"isl", "osl", "tp", "pp", "ep", "dcp-size", "pcp-size", "num-worker", "num-nodes", "dwdp-size", "gpus"}
    | {"gpus-per-worker", "conc-start", "conc-end", "conc-list", "eval-min-prefill-ep"}
    | {"available-cpu-dram-mib", "gpus-per-node"}
)
_BOOLEAN_FIELDS = frozenset(
    {"multinode", "disagg", "dp-attn", "power", "cpu-power", "require-power"}
    | {"evals-only", "all-evals", "append-only", "no-evals", "retired"}
)
_READERS: dict[str, Callable[[object], object]] = {
    **dict.fromkeys(INTEGER_FIELDS, as_whole),
    **dict.fromkeys(_BOOLEAN_FIELDS, as_boolean),
    **dict.fromkeys(("conc", "eval-conc"), as_whole),  # these two lines are fields of a matrix row
    **dict.fromkeys(("run-eval", "eval-only", "eval-all-concs"), as_boolean),
    "dram-utilization": as_number,
}
_LEADING_ZERO = re.compile(r"[-+]?0[0-9_]+")
_RESPELLED_NUMBER = re.compile(r"[\"'] *[1-9][0-9]*(?:\.0*)? *[\"']|[1-9][0-9]*\.0*")


def normalise(data: Any, field: str = "") -> Any:
    """A copy with text keys. What cannot be converted is left for the schema to report."""
    if isinstance(data, dict):
        return {str(name): normalise(held, str(name)) for name, held in data.items()}
    if isinstance(data, list):
        return [normalise(item, field) for item in data]
    read = _READERS.get(field)
    meant = read(data) if read else None
    return data if meant is None else meant


def strictly_normalised(data: Any, field: str = "") -> Any:
    """For rows that no schema checks afterwards. Raises `ValueError` for a value that means nothing."""
    if isinstance(data, dict):
        return {name: strictly_normalised(held, name) for name, held in data.items()}
    if isinstance(data, list):
        return [strictly_normalised(item, field) for item in data]
    if data is not None and field in _READERS and _READERS[field](data) is None:
        raise ValueError(f"`{field}` cannot be `{data}`")
    return normalise(data, field)


def spelling_findings(document: Document, key: str | None = None) -> Iterator[Finding]:
    """In the whole document, or under one of its top-level keys."""
    under = (key,) if key else ()
    for keys in document.disputed:
        if keys[: len(under)] == under:
            yield _disputed(document, keys)
    data = document.data.get(key) if key else document.data
    for keys in _respelled_integers(data, under):
        if _RESPELLED_NUMBER.fullmatch(written := document.source(*keys) or ""):
            message = f"`{_field(keys)}` is written {written}; other tools may not read a whole number."
            yield warning("ambiguous-scalar", message, document.at(*keys), fix="Write the bare digits.")


def _respelled_integers(data: Any, keys: KeyPath) -> Iterator[KeyPath]:
    if isinstance(data, dict | list):
        for name, held in data.items() if isinstance(data, dict) else enumerate(data):
            if not isinstance(held, int):
                yield from _respelled_integers(held, (*keys, name))
    elif _field(keys) in INTEGER_FIELDS:
        yield keys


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
