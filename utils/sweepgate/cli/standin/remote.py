"""The bare repository behind the stand-in. Clones push to its path and fetch from it, with real git."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from sweepgate.cli.standin.state import MAIN
from sweepgate.core.git import Checkout
from sweepgate.core.revision import FILE

Files = Mapping[str, str | bytes | None]  # None deletes

NO_COMMIT = "0" * 40
_COMMITTER = "GitHub <noreply@example.invalid>"
_CONFIG = """\
[core]
bare = true
hooksPath = hooks
[receive]
hideRefs = refs/pull
autoGc = false
[uploadpack]
allowAnySHA1InWant = true
[maintenance]
auto = false
"""
_LOG_PUSHES = '#!/bin/sh\ntest "$1" != committed || cat >> push-log\n'


class Remote:
    def __init__(self, path: Path, source: Path) -> None:
        """Make a repository that has every object of `source`, and no ref yet."""
        self.path = path
        objects = source / ".git" / "objects" if (source / ".git").is_dir() else source / "objects"
        shutil.copytree(objects, path / "objects", copy_function=_link)
        for folder in ("refs", "hooks"):
            (path / folder).mkdir()
        start = {"HEAD": f"ref: refs/heads/{MAIN}\n", "config": _CONFIG, "push-log": ""}
        for name, text in (start | {"hooks/reference-transaction": _LOG_PUSHES}).items():
            (path / name).write_bytes(text.encode())
        (path / "hooks/reference-transaction").chmod(0o755)
        self.checkout = Checkout(path)
        self._pushes_read = 0
        self._answers: dict[tuple[str, ...], subprocess.CompletedProcess[bytes]] = {}

    def git(self, *args: str, stdin: bytes = b"") -> str:
        return _output(self._run(*args, stdin=stdin))

    def ask(self, *args: str) -> str:
        """Git's answer to a question about SHAs, which never changes."""
        return _output(self._remembered(*args))

    def new_pushes(self) -> list[tuple[str, str]]:
        """Each branch that a clone has pushed since the last call, with its new commit."""
        lines = (self.path / "push-log").read_text("utf-8").splitlines()[self._pushes_read :]
        self._pushes_read += len(lines)
        updates = (line.split() for line in lines)
        prefix = "refs/heads/"
        return [(ref.removeprefix(prefix), new) for _, new, ref in updates if ref.startswith(prefix)]

    def set_ref(self, ref: str, sha: str) -> None:
        # A loose ref is one small file, and starting git for it would dominate a short test.
        (self.path / ref).parent.mkdir(parents=True, exist_ok=True)
        (self.path / ref).write_bytes(f"{sha}\n".encode())

    def commit(self, parent: str, files: Files, message: str, at: datetime, tree: str | None = None) -> str:
        """A commit on no branch: `tree`, or else the parent's, with some files changed."""
        stream = f"commit refs/draft\nmark :1\ncommitter {_COMMITTER} {at.timestamp():.0f} +0000\n"
        parts = [stream.encode(), _data(message + "\n"), f"from {parent}\n".encode()]
        if tree:
            parts.append(f'M 040000 {tree} ""\n'.encode())
        for name, content in files.items():
            entry = self.checkout.commit(parent).entries.get(name)
            change = (
                f"D {name}\n" if content is None else f"M {entry.mode if entry else FILE} inline {name}\n"
            )
            parts += [change.encode(), b"" if content is None else _data(content)]
        parts.append(f"\nget-mark :1\nreset refs/draft\nfrom {NO_COMMIT}\n\n".encode())
        return self.git("-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", stdin=b"".join(parts))

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        return self._remembered("merge-base", "--is-ancestor", ancestor, descendant).returncode == 0

    def merged_tree(self, base: str, head: str) -> str | None:
        """None if the two conflict."""
        if self.is_ancestor(base, head):
            return self.ask("rev-parse", f"{head}^{{tree}}")
        merged = self._remembered("merge-tree", "--write-tree", base, head)
        return None if merged.returncode == 1 else _output(merged)

    def trial_merge(self, base: str, head: str) -> str:
        """The commit on no branch that a PR's workflows check out. With a conflict there is none."""
        if (tree := self.merged_tree(base, head)) is None:
            return head
        identity = ("-c", "user.name=GitHub", "-c", "user.email=noreply@example.invalid")
        return self.ask(*identity, "commit-tree", tree, "-p", base, "-p", head, "-m", "Trial merge")

    def commits(self, base: str, head: str) -> list[tuple[str, str]]:
        """SHA and message of each commit that `head` adds, the oldest first."""
        log = self.ask("log", "-z", "--reverse", "--topo-order", "--format=%H%B", f"{base}..{head}")
        return [(record[:40], record[40:].strip()) for record in log.split("\0") if record]

    def message(self, sha: str) -> str:
        return self.ask("log", "-1", "--format=%B", sha)

    def changes(self, base: str, head: str) -> list[tuple[str, str, str | None]]:
        """Status letter, path and former path of each file that `head` changed since it left `base`."""
        words = iter(self.ask("diff", "-z", "--name-status", "-M", f"{base}...{head}").split("\0")[:-1])
        return [
            ("R", next(words), path) if status[0] == "R" else (status, path, None)
            for status, path in zip(words, words, strict=True)
        ]

    def _remembered(self, *args: str) -> subprocess.CompletedProcess[bytes]:
        if args not in self._answers:
            self._answers[args] = self._run(*args)
        return self._answers[args]

    def _run(self, *args: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        command = ["git", "--git-dir", str(self.path), "-c", f"core.hooksPath={os.devnull}", *args]
        own_settings_only = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.run(command, input=stdin, capture_output=True, env=own_settings_only)


def _output(done: subprocess.CompletedProcess[bytes]) -> str:
    if done.returncode:
        raise RuntimeError(f"{done.args} failed: {done.stderr.decode(errors='replace')}")
    return done.stdout.decode(errors="replace").rstrip("\n")


def _data(content: str | bytes) -> bytes:
    data = content.encode() if isinstance(content, str) else content
    return b"data %d\n%b\n" % (len(data), data)


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
