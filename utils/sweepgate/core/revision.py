"""A revision: the read-only files of a commit or of the working tree."""

import posixpath
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, cast

from sweepgate.core.errors import CannotCheck
from sweepgate.core.findings import Finding, Location, error
from sweepgate.core.layout import ENTRY_FOLDER, NEWER_PLACES, Layout, find_layout, is_misplaced
from sweepgate.core.text import decode, decode_leniently

T = TypeVar("T")

FILE, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"
_MOST_LINKS = 16


class TreeEntry(NamedTuple):
    mode: str
    object_id: str  # a blob's id, or the commit that a submodule points at


class Revision(ABC):
    """Paths are tree paths (see `layout.py`), with forward slashes."""

    def __init__(self, name: str, sha: str | None) -> None:
        self.name = name  # for messages: the ref as given, or "the working tree"
        self.sha = sha
        self._derived: dict[Callable[[Revision], Any], Any] = {}
        self._contents: dict[str, bytes] = {}
        self._texts: dict[str, str] = {}

    @abstractmethod
    def _list(self) -> dict[str, TreeEntry]: ...

    @abstractmethod
    def _load(self, path: str, entry: TreeEntry) -> bytes: ...

    @cached_property
    def repository_entries(self) -> Mapping[str, TreeEntry]:
        """As `entries`, but under the paths that git and GitHub know."""
        return self._list()

    @cached_property
    def layout(self) -> Layout:
        return find_layout(self.repository_entries)

    @cached_property
    def entries(self) -> Mapping[str, TreeEntry]:
        """Every file, symbolic link and submodule."""
        if not self.layout.folder:
            return self.repository_entries
        return {self.layout.tree_path(path): entry for path, entry in self.repository_entries.items()}

    def repository_path(self, path: str) -> str:
        """What git, GitHub and the user call a tree path."""
        return self.layout.repository_path(path)

    def place(self, path: str) -> str:
        """Where this revision keeps a file or folder that InferenceX has moved within the tree."""
        newer = NEWER_PLACES.get(path)
        return newer if newer and (newer in self.entries or self.under(newer)) else path

    def under(self, folder: str) -> list[str]:
        """The paths at any depth below a folder, in name order."""
        paths, name = self._sorted_paths, folder.rstrip("/")
        return paths[bisect_left(paths, f"{name}/") : bisect_left(paths, f"{name}0")]  # `0` follows `/`

    @cached_property
    def _sorted_paths(self) -> list[str]:
        return sorted(self.entries)

    def real_path(self, path: str) -> str | None:
        """The entry that a path leads to through symbolic links, or None if it leads to none."""
        entries, path = self.repository_entries, self.repository_path(posixpath.normpath(path))
        for _ in range(_MOST_LINKS):
            path, rest = posixpath.normpath(path), ""
            while path not in entries and "/" in path:
                path, _, name = path.rpartition("/")
                rest = f"/{name}{rest}"
            entry = entries.get(path)
            if entry is None or entry.mode != SYMLINK:
                return self.layout.tree_path(path) if entry and not rest else None
            target = self._bytes(path).decode(errors="surrogateescape")
            path = posixpath.join(posixpath.dirname(path), target) + rest
        return None

    def link_target(self, link: str) -> str:
        """Where a symbolic link points, whether or not anything is there."""
        target = self._bytes(self.repository_path(link)).decode(errors="surrogateescape")
        return posixpath.normpath(posixpath.join(posixpath.dirname(link), target))

    def exists(self, path: str) -> bool:
        return self.real_path(path) is not None

    def read(self, path: str) -> bytes | None:
        """A file's exact bytes, or None if there is no such file."""
        real = self.real_path(path)
        if real is None or self.entries[real].mode == SUBMODULE:
            return None
        return self._bytes(self.repository_path(real))

    def text(self, path: str) -> str | None:
        data = self.read(path)
        return None if data is None else decode(data, path)

    def search_text(self, path: str) -> str:
        """For searching: a stray byte hides nothing, and a missing file is empty."""
        if path not in self._texts:
            self._texts[path] = decode_leniently(self.read(path) or b"")
        return self._texts[path]

    def once(self, derive: Callable[["Revision"], T]) -> T:
        """`derive(self)`, computed once for this revision."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return cast(T, self._derived[derive])

    def _bytes(self, path: str) -> bytes:
        if path not in self._contents:
            self._contents[path] = self._load(path, self.repository_entries[path])
        return self._contents[path]


def require_tree(*revisions: Revision) -> None:
    """Nothing to check is not a pass. One of the revisions must have a benchmark tree."""
    if not any(revision.layout.found for revision in revisions):
        message = (
            f"There is no configs/*-master.yaml in {revisions[-1].name}, "
            "at the root or in exactly one folder directly below it."
        )
        raise CannotCheck(message, fix="Run this in a benchmark repository, or name one with `--checkout`.")


def require_one_changelog(paths: Iterable[str]) -> None:
    """Entries that we cannot see would read as a change with nothing to run or to lose."""
    if path := min((path for path in paths if path.startswith(f"{ENTRY_FOLDER}/")), default=None):
        message = f"{path} shows that each entry has a file of its own, which sweepgate does not read."
        raise CannotCheck(message, fix="Check this with the repository's own tools.")


def misplaced_findings(before: Revision, after: Revision) -> list[Finding]:
    """A branch from before the tree moved can bring files back to the root, where nothing reads them."""
    paths = [path for path in changed_paths(before, after) if is_misplaced(path) and path in after.entries]
    if not paths:
        return []
    first, *others = map(Location, paths)
    message = f"The benchmark tree is in `{after.layout.folder}/`, so no job or plan reads this file"
    message += f", nor {len(others)} more beside it." if others else "."
    fix = f"Make the edit in `{after.layout.folder}/` instead."
    return [error("misplaced-file", message, first, fix=fix, related=others)]


def changed_paths(before: Revision, after: Revision) -> list[str]:
    """Paths added, removed or changed, in name order. A rename shows as both of its paths."""
    return sorted({path for path, _ in before.entries.items() ^ after.entries.items()})
