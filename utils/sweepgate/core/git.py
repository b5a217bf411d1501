"""A git checkout and its revisions. GitPython's failures are translated here and nowhere else."""

from __future__ import annotations

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sweepgate.core.errors import CannotCheck
from sweepgate.core.findings import Location
from sweepgate.core.revision import EXECUTABLE, FILE, SUBMODULE, SYMLINK, Revision, TreeEntry, require_tree
from sweepgate.core.text import check_size, read_file
from sweepgate.core.wording import did_you_mean

if TYPE_CHECKING:
    from git import Repo

# Hooks inherit these, and they would point every command at the hook's repository and index.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_HASH = re.compile(r"[0-9a-f]{7,40}")
_UNSHALLOW = "This clone is shallow. Run `git fetch --unshallow origin` (in Actions, set `fetch-depth: 0`)."


def is_hash(text: str) -> bool:
    """Whether it is written as a commit's hash, whole or shortened."""
    return _HASH.fullmatch(text) is not None


class Commit(Revision):
    sha: str

    def __init__(self, checkout: Checkout, name: str, sha: str) -> None:
        super().__init__(name, sha)
        self.checkout = checkout

    def _list(self) -> dict[str, TreeEntry]:
        listing = self.checkout.git("ls-tree", "-r", "-z", "--full-tree", self.sha)
        return {path: TreeEntry(mode, object_id) for (mode, _, object_id), path in _records(listing)}

    def _load(self, path: str, entry: TreeEntry) -> bytes:
        return self.checkout.blob(entry.object_id, path)


class WorkingTree(Revision):
    """What `git add --all` would commit, found without writing to the index or the object store."""

    def __init__(self, checkout: Checkout) -> None:
        super().__init__("the working tree", None)
        self.checkout = checkout
        self._edited: set[str] = set()

    def file(self, path: str) -> Path:
        """Where a tree path is on disk."""
        return self.checkout.root / self.repository_path(path)

    def _list(self) -> dict[str, TreeEntry]:
        git = self.checkout.git
        entries = {
            path: TreeEntry(mode, oid) for (mode, oid, _), path in _records(git("ls-files", "-s", "-z"))
        }
        on_disk: list[str] = []
        for path in sorted(set(git("ls-files", "-z", "-m", "-o", "--exclude-standard").split("\0")) - {""}):
            known, file = entries.pop(path, None), self.checkout.root / path
            if file.is_symlink():
                entries[path] = TreeEntry(SYMLINK, _blob_id(os.fsencode(file.readlink())))
            elif file.is_file() and os.access(file, os.R_OK):
                on_disk.append(path)
            elif known and known.mode == SUBMODULE and file.is_dir():
                entries[path] = TreeEntry(SUBMODULE, git("-C", path, "rev-parse", "HEAD"))
            self._edited.add(path)
        for path, object_id in zip(on_disk, self._hash(on_disk), strict=True):
            entries[path] = TreeEntry(_mode(self.checkout.root / path), object_id)
        return entries

    def _hash(self, paths: list[str]) -> list[str]:
        quoted = (os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"') for path in paths)
        lines = b"".join(b'"%b"\n' % path.replace(b"\n", b"\\n") for path in quoted)
        return self.checkout.git("hash-object", "--stdin-paths", stdin=lines).split() if paths else []

    def _load(self, path: str, entry: TreeEntry) -> bytes:
        if path not in self._edited:
            return self.checkout.blob(entry.object_id, path)
        file = self.checkout.root / path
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


class NotARepository(CannotCheck):
    """The folder is in no git checkout, or there is no git to read one."""


class GitResult(NamedTuple):
    status: int
    stdout: str
    stderr: str


class Checkout:
    def __init__(self, folder: Path | str = ".") -> None:
        """Open the repository that encloses a folder."""
        self.repo = _open(Path(folder))
        self.root = Path(self.repo.working_dir)
        self._commits: dict[str, Commit] = {}
        self._blobs: dict[str, bytes] = {}  # the two sides of a change share nearly all of theirs
        self._readers = {os.getpid(): self.repo.git}
        self.subjects: list[Revision] = []  # what a task judges, and so whose paths it shows; the head first
        self._locks = ExitStack()

    def lock(self) -> None:
        """Wait for other tasks that edit this working tree, and keep them out until `close`.

        Call it before reading the files to be edited, or one of two edits at once is lost.
        """
        from filelock import FileLock

        self._locks.enter_context(FileLock(Path(self.repo.git_dir, "sweepgate.lock")))

    def close(self) -> None:
        self._locks.close()
        self.repo.git.clear_cache()

    def try_git(self, *args: str, stdin: bytes | None = None, env: Mapping[str, str] = {}) -> GitResult:
        """Run git. Put `--end-of-options` or `--` before any argument that comes from outside."""
        with ExitStack() as stack:
            source = None
            if stdin is not None:
                source = stack.enter_context(tempfile.TemporaryFile())
                source.write(stdin)
                source.seek(0)
            status, stdout, stderr = self.repo.git.execute(
                [self.repo.git.GIT_PYTHON_GIT_EXECUTABLE, *args],
                istream=source,
                env={"GIT_OPTIONAL_LOCKS": "0", **env},
                with_extended_output=True,
                with_exceptions=False,
            )
        return GitResult(status, stdout, stderr)

    def git(self, *args: str, stdin: bytes | None = None, env: Mapping[str, str] = {}) -> str:
        """Git's output less its last newline, so never for file contents. Failure raises `CannotCheck`."""
        result = self.try_git(*args, stdin=stdin, env=env)
        if result.status:
            raise CannotCheck(f"`git {args[0]}` failed: {result.stderr.strip() or result.status}")
        return result.stdout

    def log(self, form: str, *args: str) -> list[str]:
        """A record for each commit, whatever lines it holds. The user's config cannot add a signature."""
        return self.git("log", "-z", "--no-show-signature", f"--format={form}", *args).split("\0")[:-1]

    def blob(self, object_id: str, path: str) -> bytes:
        if object_id not in self._blobs:
            self._blobs[object_id] = self._read_blob(object_id, path)
        return self._blobs[object_id]

    def _read_blob(self, object_id: str, path: str) -> bytes:
        # The objects come from long-lived processes, which a fork of ours must neither use nor close.
        if (process := os.getpid()) not in self._readers:
            self._readers[process] = type(self.repo.git)(self.repo.working_dir)
        try:
            check_size(self._readers[process].get_object_header(object_id)[2], path)
            return self._readers[process].get_object_data(object_id)[3]
        except ValueError:
            message = f"This clone lacks the file's contents ({object_id[:12]})."
            raise CannotCheck(message, Location(path), fix="Run `git fetch --refetch origin`.") from None

    def find_commit(self, ref: str) -> Commit | None:
        if "\0" in ref or "\n" in ref:
            return None
        if ref not in self._commits:
            found = self.try_git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
            if found.status or found.stdout.startswith("^"):
                return None
            name, ref = ref[:9] if ref == found.stdout else ref, found.stdout
            self._commits.setdefault(ref, Commit(self, name, ref))
        return self._commits[ref]

    def commit(self, ref: str) -> Commit:
        if found := self.find_commit(ref):
            return found
        refs = self.git("for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/remotes").split()
        fix = did_you_mean(ref, refs, "Check the name, or fetch it with `git fetch origin <ref>`.")
        raise CannotCheck(
            f"`{ref}` names no commit in this clone.", fix=_UNSHALLOW if self.is_shallow else fix
        )

    def working_tree(self) -> WorkingTree:
        if self.repo.bare:
            raise CannotCheck("A bare repository has no working tree.", fix="Name a commit with `--head`.")
        return WorkingTree(self)

    def benchmark_tree(self, ref: str | None = None) -> Revision:
        """A commit, or else the working tree, as the subject of a task that reads configs or history."""
        revision = self.commit(ref) if ref else self.working_tree()
        require_tree(revision)
        self.subjects = [revision]
        return revision

    def merge_base(self, first: Commit, *others: Commit) -> Commit:
        """With several others: the merge base of `first` and a merge of them."""
        found = self.try_git("merge-base", first.sha, *(other.sha for other in others))
        if found.status:
            fix = _UNSHALLOW if self.is_shallow else "Name a base that the head descends from."
            raise CannotCheck(
                f"`{first.name}` and `{others[0].name}` share no history in this clone.", fix=fix
            )
        return self.commit(found.stdout)

    def is_ancestor(self, ancestor: Commit, descendant: Commit) -> bool:
        return self.try_git("merge-base", "--is-ancestor", ancestor.sha, descendant.sha).status == 0

    def default_branch(self) -> str:
        """A ref for the default branch: the remote's copy if there is one, else the local branch."""
        named = self.try_git("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD").stdout
        usual = ["origin/main", "origin/master", "main", "master"]
        # A clone of a local folder takes whichever branch was checked out there for the remote's default.
        local_origin = (self.root / (self.origin_url or "").removeprefix("file://") / ".git").exists()
        fallback = "" if local_origin and self.is_shallow else named
        for ref in [*usual[:2], fallback, *usual[2:]] if local_origin else [named, *usual]:
            if ref and self.find_commit(ref):
                return ref
        fix = "Run `git fetch origin main:refs/remotes/origin/main`, or name the base with `--base`."
        if self.is_shallow:
            fix = fix.replace("git fetch", "git fetch --unshallow")
        raise CannotCheck("This clone has no default branch to compare with.", fix=fix)

    @cached_property
    def origin_url(self) -> str | None:
        return self.try_git("config", "--get", "remote.origin.url").stdout or None

    @property
    def is_shallow(self) -> bool:
        return self.git("rev-parse", "--is-shallow-repository") == "true"


def _open(folder: Path) -> Repo:
    for name in _INHERITED:
        os.environ.pop(name, None)
    try:
        import git
    except ImportError:
        raise NotARepository("git is not installed.", fix="Install git and put it on PATH.") from None
    try:
        return git.Repo(folder.absolute(), search_parent_directories=True, expand_vars=False)
    except (git.NoSuchPathError, git.InvalidGitRepositoryError) as fault:
        cause = "does not exist" if isinstance(fault, git.NoSuchPathError) else "is not in a git repository"
        fix = "Run this inside a checkout, or name one with `--checkout`."
        raise NotARepository(f"{folder.absolute()} {cause}.", fix=fix) from None
