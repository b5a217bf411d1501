"""Bytes to text, for every file format we read."""

import codecs
import os
import re
from pathlib import Path

from sweepgate.core import limits
from sweepgate.core.errors import BadFile, CannotCheck
from sweepgate.core.findings import Location

CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7}|={7})(?: |\r?$)", re.MULTILINE)

_SAVE_AS_UTF8 = "Save the file as UTF-8."
_WIDE_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}


def decode(data: bytes, path: str) -> str:
    """UTF-8 text without its byte order mark. Line ends are left as they are."""
    for mark, encoding in _WIDE_MARKS.items():
        if data.startswith(mark):
            raise _bad_encoding(f"The file is saved as {encoding}.", path, 1)
    data = data.removeprefix(codecs.BOM_UTF8)
    if (offset := data.find(b"\0")) >= 0:
        message = "The file holds a NUL byte; it may be saved as UTF-16."
        raise _bad_encoding(message, path, data.count(b"\n", 0, offset) + 1)
    try:
        return data.decode()
    except UnicodeDecodeError as fault:
        message = f"Byte 0x{data[fault.start]:02X} is not UTF-8; the file may be Latin-1 or Windows-1252."
        raise _bad_encoding(message, path, data.count(b"\n", 0, fault.start) + 1) from None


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


def _bad_encoding(message: str, path: str, line: int) -> BadFile:
    return BadFile(message, Location(path, line), fix=_SAVE_AS_UTF8, rule="encoding")
