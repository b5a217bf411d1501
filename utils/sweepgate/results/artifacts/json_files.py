"""Reading and writing result JSON. A file that cannot be read raises `BadFile`, which names it."""

import json
import math
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import msgspec

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Location
from sweepgate.core.text import byte_order_mark, check_size, decode

RESULT_FILE_BYTES = 2**30  # about 600,000 rows
_LINE_BYTES = 64 * 2**20
_DEEPEST = 64
_NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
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


def read_lines(path: Path) -> Iterator[tuple[Any, Location]]:
    """The values of a file with one to a line, of any size."""
    with _streamed(path) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(_LINE_BYTES), b""), 1):
            at = Location(str(path), number)
            if len(line) == _LINE_BYTES:
                raise BadFile(f"The line is longer than {_LINE_BYTES // 2**20} MiB.", at, rule="limit")
            if not line.isspace():
                yield _parse(line.rstrip(), at), at


def read_pruned(path: Path, kept: Mapping[str, Any]) -> Any:
    """The named members of a file of any size. All else passes by without being held.

    `kept` maps a key, or `*`, to True or to the same for the next level. It applies to each item of an array.
    """
    import ijson

    with _streamed(path) as stream:
        events = ijson.basic_parse(stream, use_float=True)
        try:
            value = _pruned(next(events), events, kept)
            next(events, None)  # anything after the value is a fault
        except (ijson.JSONError, UnicodeDecodeError, RecursionError) as fault:
            cause = str(fault).partition("\n")[0].rstrip(".")[:80]
            raise BadFile(f"The file is not valid JSON: {cause}.", Location(str(path))) from None
    return value


def _pruned(first: tuple[str, Any], events: Iterator[tuple[str, Any]], kept: Any) -> Any:
    event, value = first
    if event == "start_array":
        return [_pruned(item, events, kept) for item in iter(events.__next__, ("end_array", None))]
    if event != "start_map":
        return value
    members = {}
    for _, key in iter(events.__next__, ("end_map", None)):
        if below := kept is True or kept.get(key) or kept.get("*"):
            members[key] = _pruned(next(events), events, below)
        else:
            _pass_value(events)
    return members


def _pass_value(events: Iterator[tuple[str, Any]]) -> None:
    depth = 0
    for event, _ in events:
        if event in _NESTING:
            depth += _NESTING[event]
        if not depth:
            return


@contextmanager
def _streamed(path: Path) -> Iterator[IO[bytes]]:
    if not path.is_file():
        raise BadFile("This is not a regular file.", Location(str(path)))
    try:
        with path.open("rb") as stream:
            stream.seek(len(byte_order_mark(stream.read(3))))
            yield stream
    except OSError as fault:
        raise BadFile(f"The file cannot be read: {fault.strerror}.", Location(str(path))) from None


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
        value = _parse_as_python_does(_text(data, at), at)
    if data.count(b"[") + data.count(b"{") > _DEEPEST and _is_deeper(value, _DEEPEST):
        raise _too_deep(at)
    return value


def _text(data: bytes, at: Location) -> str:
    try:
        return decode(data, at.path)
    except BadFile as fault:  # its line counts from the start of `data`
        raise BadFile.of(
            [replace(f, line=(at.line or 1) + (f.line or 1) - 1) for f in fault.findings]
        ) from None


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
