"""The two kinds of revision that git holds."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from sweepgate.core.revision import EXECUTABLE, FILE, SUBMODULE, SYMLINK, Entry, Revision
from sweepgate.core.text import read_file

if TYPE_CHECKING:
    from sweepgate.core.checkout import Checkout


class Commit(Revision):
    sha: str

    def __init__(self, checkout: Checkout, name: str, sha: str) -> None:
        super().__init__(name, sha)
        self._checkout = checkout

    def _list(self) -> dict[str, Entry]:
        listing = self._checkout.git("ls-tree", "-r", "-z", "--full-tree", self.sha)
        return {path: Entry(mode, object_id) for (mode, _, object_id), path in _records(listing)}

    def _load(self, path: str, entry: Entry) -> bytes:
        return self._checkout.blob(entry.object_id, path)


class WorkingTree(Revision):
    """What `git add --all` would commit, found without writing to the index or the object store."""

    def __init__(self, checkout: Checkout) -> None:
        super().__init__("the working tree", None)
        self._checkout = checkout
        self._edited: set[str] = set()

    def _list(self) -> dict[str, Entry]:
        git = self._checkout.git
        entries = {path: Entry(mode, oid) for (mode, oid, _), path in _records(git("ls-files", "-s", "-z"))}
        on_disk: list[str] = []
        for path in sorted(set(git("ls-files", "-z", "-m", "-o", "--exclude-standard").split("\0")) - {""}):
            known, file = entries.pop(path, None), self._checkout.root / path
            if file.is_symlink():
                entries[path] = Entry(SYMLINK, _blob_id(os.fsencode(file.readlink())))
            elif file.is_file() and os.access(file, os.R_OK):
                on_disk.append(path)
            elif known and known.mode == SUBMODULE and file.is_dir():
                entries[path] = Entry(SUBMODULE, git("-C", path, "rev-parse", "HEAD"))
            self._edited.add(path)
        for path, object_id in zip(on_disk, self._hash(on_disk), strict=True):
            entries[path] = Entry(_mode(self._checkout.root / path), object_id)
        return entries

    def _hash(self, paths: list[str]) -> list[str]:
        quoted = (os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"') for path in paths)
        lines = b"".join(b'"%b"\n' % path.replace(b"\n", b"\\n") for path in quoted)
        return self._checkout.git("hash-object", "--stdin-paths", stdin=lines).split() if paths else []

    def _load(self, path: str, entry: Entry) -> bytes:
        if path not in self._edited:
            return self._checkout.blob(entry.object_id, path)
        file = self._checkout.root / path
        if entry.mode == SYMLINK:
            return os.fsencode(file.readlink())
        data = read_file(file)
        # With core.autocrlf git commits LF where the disk has CRLF; the blob id tells.
        normalised = data.replace(b"\r\n", b"\n")
        return normalised if _blob_id(normalised) == entry.object_id else data


def _records(listing: str) -> Iterator[tuple[list[str], str]]:
    for record in listing.split("\0")[:-1]:
        fields, _, path = record.partition("\t")
        yield fields.split(), path


def _blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _mode(file: Path) -> str:
    return EXECUTABLE if file.stat().st_mode & 0o100 else FILE
