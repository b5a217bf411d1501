"""Bytes to text, for every file format we read."""

import codecs
import os
import re
from pathlib import Path
from typing import TextIO

from sweepgate.core import limits
from sweepgate.core.errors import BadFile, CannotCheck
from sweepgate.core.findings import Location

CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7}|={7})(?: |\r?$)", re.MULTILINE)


def decode(data: bytes, path: str) -> str:
    """UTF-8 text without its byte order mark. Line ends are left as they are."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as fault:
        at = Location(path, fault.object.count(b"\n", 0, fault.start) + 1)
        message = f"Byte 0x{fault.object[fault.start]:02X} is not UTF-8."
        raise BadFile(message, at, fix="Save the file as UTF-8.", rule="encoding") from None


def decode_leniently(data: bytes) -> str:
    """For scripts and logs, where a stray byte must not hide the rest. Lines end in LF."""
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def open_lines(path: Path) -> TextIO:
    """For a file too long to hold whole. Line ends are left as they are."""
    return path.open(encoding="utf-8-sig", newline="")


def byte_order_mark(data: bytes) -> bytes:
    """The mark that `decode` drops, if any: bash chokes on it, and an exact edit must put it back."""
    return codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""


def first_differing_line(old: str, new: str) -> int:
    """Counted from 0. It is also 0 if one text only goes on where the other ends."""
    pairs = zip(old.split("\n"), new.split("\n"), strict=False)
    return next((index for index, (was, now) in enumerate(pairs) if was != now), 0)


def check_size(size: int, path: str, limit: int = limits.TEXT_FILE_BYTES) -> None:
    if size > limit:
        message = f"The file is larger than the limit of {limit // 2**20} MiB."
        raise BadFile(message, Location(path), fix="Split it or shorten it.", rule="limit")


def read_file(path: Path, limit: int = limits.TEXT_FILE_BYTES) -> bytes:
    """A file that the user named, outside any revision."""
    try:
        with path.open("rb") as stream:
            data = stream.read(limit + 1)
    except OSError as fault:
        raise CannotCheck(f"The file cannot be read: {fault.strerror}.", Location(str(path))) from None
    check_size(len(data), str(path), limit)
    return data


def write_file(path: Path, data: bytes) -> None:
    """Replace a file in one step, so that an interrupt cannot leave half of it."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(data)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
