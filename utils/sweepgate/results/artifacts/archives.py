"""Unpacks an artifact's zip file. A PR's jobs made it, so nothing in it is trusted."""

import shutil
import stat
import zlib
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from sweepgate.core.errors import Refused

ARCHIVE_BYTES = 2 * 2**30  # of one artifact, packed or unpacked
ARCHIVE_ENTRIES = 100_000


def unpack(archive: IO[bytes], name: str, folder: Path, most_bytes: int = ARCHIVE_BYTES) -> int:
    """Write the artifact as a subfolder and return its size. All entries are checked first."""
    try:
        with ZipFile(archive) as packed:
            entries = packed.infolist()
            size = _checked_size(entries, name, most_bytes)
            (folder / name).mkdir()
            for entry in (entry for entry in entries if not entry.is_dir()):
                target = folder / name / entry.filename
                target.parent.mkdir(parents=True, exist_ok=True)
                # zipfile gives no more bytes than an entry declares, so the size check holds.
                with packed.open(entry) as source, target.open("xb") as sink:
                    shutil.copyfileobj(source, sink)
    except (FileExistsError, NotADirectoryError):
        raise refused(name, "two of its entries have the same path") from None
    except (BadZipFile, EOFError, RuntimeError, ValueError, zlib.error) as fault:
        raise refused(name, f"it is not a readable zip file ({fault})") from None
    return size


def stays_inside(path: str) -> bool:
    parts = PurePosixPath(path.replace("\\", "/")).parts
    return bool(parts) and ".." not in parts and not PureWindowsPath(path).anchor and "\0" not in path


def refused(name: str, cause: str) -> Refused:
    return Refused(f"The artifact `{name}` is refused: {cause}.", rule="bad-archive")


def _checked_size(entries: list[ZipInfo], name: str, most_bytes: int) -> int:
    if len(entries) > ARCHIVE_ENTRIES:
        raise refused(name, f"it has more than {ARCHIVE_ENTRIES:,} entries")
    for entry in entries:
        if entry.filename != "./" and not stays_inside(entry.filename):
            raise refused(name, f"its entry `{entry.filename}` would leave the folder")
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise refused(name, f"its entry `{entry.filename}` is a symbolic link")
        # zipfile unpacks the other methods without a bound.
        if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise refused(name, f"its entry `{entry.filename}` is not packed as GitHub packs them")
    size = sum(entry.file_size for entry in entries)
    if size > most_bytes:
        raise refused(name, f"it would unpack to {size:,} bytes, past the limit of {most_bytes:,}")
    return size
