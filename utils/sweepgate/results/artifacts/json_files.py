"""Reading and writing result JSON. A file that cannot be read raises `BadFile`, which names it."""

import json
import math
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Location
from sweepgate.core.text import check_size, decode

RESULT_FILE_BYTES = 2**30  # about 600,000 rows
_DEEPEST = 64
_decode_items = msgspec.json.Decoder(list[msgspec.Raw]).decode
_DECLINED = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def read_value(path: str) -> Any:
    return _parse(_read(path), Location(path))


def read_object(path: str) -> dict[str, Any]:
    value = read_value(path)
    if not isinstance(value, dict):
        raise BadFile("The file must hold one JSON object.", Location(path))
    return value


def read_items(path: str) -> Iterator[tuple[Any, Location]]:
    """The items of an array, or else the file's one value. Items are decoded one by one, to save memory."""
    data = _read(path)
    try:
        items = _decode_items(data) if data[:64].lstrip().startswith(b"[") else None
    except _DECLINED:
        items = None
    if items is None:
        value = _parse(data, Location(path))
        yield from ((item, Location(path)) for item in (value if isinstance(value, list) else [value]))
        return
    line, counted, end = 1, 0, data.index(b"[") + 1
    for item in map(bytes, items):
        start = data.index(item[0], end)
        line += data.count(b"\n", counted, start)
        counted, end = start, start + len(item)
        at = Location(path, line)
        yield _parse(item, at), at


def write_json(path: Path, value: object) -> str:
    """Write strict JSON, in which a number that is not finite is null. Returns the text."""
    text = json.dumps(_finite(value), indent=2, allow_nan=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "ascii")
    return text


def _finite(value: object) -> object:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _read(path: str) -> bytes:
    # A run may hold 200,000 files, and a buffered `open` makes twice the system calls.
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise BadFile("This is not a regular file.", Location(path))
            check_size(status.st_size, path, RESULT_FILE_BYTES)
            return os.read(descriptor, status.st_size)
        finally:
            os.close(descriptor)
    except OSError as fault:
        raise BadFile(f"The file cannot be read: {fault.strerror}.", Location(path)) from None


def _parse(data: bytes, at: Location) -> Any:
    try:
        value = msgspec.json.decode(data)
    except _DECLINED:
        value = _parse_as_python_does(decode(data, at.path), at)
    if data.count(b"[") + data.count(b"{") > _DEEPEST and _is_deeper(value, _DEEPEST):
        raise _too_deep(at)
    return value


def _parse_as_python_does(text: str, at: Location) -> Any:
    """Slower, but it takes the `NaN` that Python writes, and it tells the line of a fault."""
    try:
        value = json.loads(text)
        msgspec.json.encode(value)
        return value
    except UnicodeEncodeError:
        raise BadFile("A `\\u` escape names only half of a character.", at, rule="encoding") from None
    except RecursionError:
        raise _too_deep(at) from None
    except json.JSONDecodeError as fault:
        cause = f"The file is not valid JSON: {fault.msg.removesuffix(' at')} at column {fault.colno}."
        if not text[fault.pos :].strip() or fault.msg.startswith("Unterminated"):
            cause = "The JSON is cut short." if text.strip() else "The file is empty."
        fix = "Download the artifact again, or run the job that wrote it again."
        raise BadFile(cause, Location(at.path, (at.line or 1) + fault.lineno - 1), fix=fix) from None
    except ValueError:
        raise BadFile("A number has thousands of digits.", at, rule="limit") from None


def _is_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_deeper(child, levels - 1) for child in children)


def _too_deep(at: Location) -> BadFile:
    return BadFile(f"The JSON is nested more than {_DEEPEST} levels deep.", at, rule="limit")
