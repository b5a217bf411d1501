"""One curve file: a checkpoint's acceptance length by thinking mode and draft length."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error, errors_in, warning
from sweepgate.core.revision import Revision
from sweepgate.core.scalars import as_number
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import GoldenSettings
from sweepgate.core.wording import did_you_mean, listing
from sweepgate.core.yaml import Document, KeyPath, read_yaml

MODES = {"thinking_on": True, "thinking_off": False}
_SOURCE, _COLLECTION = "source_run", "collection"  # top-level keys that say how the curve was measured
_COMMENT_WITH_LINK = re.compile(r"^[ \t]*#.*://", re.MULTILINE)
_SHAPE = "Write one checkpoint name, `thinking_on:` below it, and `<draft length>: <AL>` lines below that."


class CurveValue(NamedTuple):
    value: float
    at: Location


class Curve(NamedTuple):
    path: str
    checkpoint: str
    points: dict[tuple[bool, int], CurveValue]  # by thinking mode and draft length


def read_curve(revision: Revision, path: str) -> Curve:
    """Raises `BadFile` unless the file is sound."""
    document = read_yaml(revision, path) or Document(path, "")
    if faults := errors_in(_faults(document, load_settings(revision)[GoldenSettings].longest_draft)):
        raise BadFile.of(faults)
    [(checkpoint, modes)] = _checkpoints(document)
    points = {
        (MODES[mode], int(length)): CurveValue(float(value), document.at(checkpoint, mode, length))
        for mode, values in modes.items()
        for length, value in values.items()
    }
    return Curve(path, str(checkpoint), points)


def curve_faults(revision: Revision, path: str) -> list[Finding]:
    try:
        document = read_yaml(revision, path)
    except BadFile as fault:
        return fault.findings
    return list(_faults(document, load_settings(revision)[GoldenSettings].longest_draft)) if document else []


def _checkpoints(document: Document) -> list[tuple[Any, Any]]:
    items = document.data.items() if isinstance(document.data, dict) else ()
    return [(name, modes) for name, modes in items if name not in (_SOURCE, _COLLECTION)]


def _faults(document: Document, longest: int) -> Iterator[Finding]:
    yield from document.duplicates
    if len(_checkpoints(document)) != 1:
        yield _fault("A curve file is of exactly one checkpoint.", document.at(), _SHAPE)
        return
    [(checkpoint, modes)] = _checkpoints(document)
    modes = modes if isinstance(modes, dict) else {}
    if "thinking_on" not in modes:
        yield _fault(f"`{checkpoint}` has no `thinking_on` curve.", document.at(checkpoint), _SHAPE)
    for mode, values in modes.items():
        if mode in MODES and isinstance(values, dict) and values:
            yield from _value_faults(document, (checkpoint, mode), values, longest)
        else:
            fix = _SHAPE if mode in MODES else did_you_mean(str(mode), MODES, _SHAPE)
            yield _fault(f"`{mode}` is not a thinking mode with values.", document.at(checkpoint, mode), fix)
    if not (document.data.get(_SOURCE) or _COMMENT_WITH_LINK.search(document.text)):
        fix = "Start the file with a comment that links to the run which measured it."
        yield warning("golden-format", "The curve names no source.", Location(document.path, 1), fix=fix)


def _value_faults(
    document: Document, keys: KeyPath, values: dict[Any, Any], longest: int
) -> Iterator[Finding]:
    unseen = [str(length) for length in range(1, longest + 1)]
    for length, written in values.items():
        at, value = document.at(*keys, length), as_number(written)
        if str(length) not in unseen:
            yield _fault(f"`{length}` is not a new draft length from 1 to {longest}.", at, _SHAPE)
            continue
        unseen.remove(str(length))
        # Each round yields the target's own token and at most every drafted one.
        if value is None or not 1 <= value <= int(length) + 1:
            message = f"The value for draft length {length} is not a number from 1 to {int(length) + 1}."
            yield _fault(message, at, "Write the measured AL with a decimal point, as in `2.49`.")
        elif round(value, 2) != value:
            yield _fault(f"`{written}` has more than two decimals.", at, f"Write `{value:.2f}`.")
    if unseen:
        message = f"`{keys[-1]}` has no value for draft length {listing(unseen)}."
        yield warning("golden-format", message, document.at(*keys), fix="Measure every draft length.")


def _fault(message: str, at: Location, fix: str | None) -> Finding:
    return error("golden-format", message, at, fix=fix)
