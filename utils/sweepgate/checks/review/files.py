"""The files that a change touches, each beside what it was before."""

import re
from collections.abc import Iterator
from functools import cached_property
from posixpath import basename

from sweepgate.core.change import Change
from sweepgate.core.revision import SYMLINK, Revision
from sweepgate.execution.shell.files import SCRIPT_SUFFIXES
from sweepgate.plan.configs.catalog import MASTER_PATH

# A command that starts an inference engine.
SERVER = re.compile(
    r"\b(?:vllm|sglang) serve\b|sglang\.launch_server|trtllm-serve|\b(?:atom|vllm)\.entrypoints"
    r"|-m dynamo\.(?:vllm|sglang|trtllm)"
)
# A word without which a script does not speculate.
SPECULATION = re.compile(r"specul|spec.decode|nextn|--method|_acc_|accept(?:ance|ed)_", re.IGNORECASE)
_RUNNING_FOLDERS = ("benchmarks/", "runners/", ".github/workflows/")


def is_shell(path: str) -> bool:
    return path.endswith(SCRIPT_SUFFIXES)


def is_yaml(path: str) -> bool:
    return path.endswith((".yaml", ".yml"))


def is_diff(path: str) -> bool:
    return path.endswith((".patch", ".diff"))


def is_recipe(path: str) -> bool:
    return "/srt-slurm-recipes/" in path and is_yaml(path) and can_run(path)


def can_run(path: str) -> bool:
    """Whether a file is part of some benchmark's set-up, as opposed to tools, prose and archives."""
    return _is_live(path) and (path.startswith(_RUNNING_FOLDERS) or MASTER_PATH.fullmatch(path) is not None)


def _is_live(path: str) -> bool:
    return not ("/deprecated/" in path or path.endswith(".md") or basename(path).startswith("test_"))


def running_files(revision: Revision) -> list[str]:
    return [path for path, entry in revision.entries.items() if can_run(path) and entry.mode != SYMLINK]


def files_by_name(revision: Revision) -> dict[str, list[str]]:
    """Those that a script may name. It may reach into any folder."""
    paths: dict[str, list[str]] = {}
    for path, entry in revision.entries.items():
        if _is_live(path) and entry.mode != SYMLINK:
            paths.setdefault(basename(path), []).append(path)
    return paths


def lenient_text(revision: Revision, path: str) -> str:
    """For searching. A stray byte in a script does not stop the shell, so it must not hide the rest."""
    return (revision.read(path) or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n")


def code_lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines without their indentation. Empty lines and whole-line comments are left out."""
    for number, line in enumerate(text.split("\n"), 1):
        if (code := line.strip()) and code[0] != "#":
            yield number, code


def without_comments(text: str) -> str:
    return "\n".join(code for _, code in code_lines(text))


def code_text(revision: Revision, path: str) -> str:
    return without_comments(lenient_text(revision, path))


class ChangedFile:
    def __init__(self, change: Change, path: str, old_path: str | None) -> None:
        self.change = change
        self.path = path
        self.old_path = old_path  # another path if the file was moved, and None if it is new

    @cached_property
    def text(self) -> str:
        return lenient_text(self.change.head, self.path)

    @cached_property
    def old_text(self) -> str:
        return lenient_text(self.change.before, self.old_path) if self.old_path else ""

    @cached_property
    def added(self) -> dict[int, str]:
        """By line number, the code that the file did not hold before."""
        old = set(map(str.strip, self.old_text.split("\n")))
        lines = enumerate(map(str.strip, self.text.split("\n")), 1)
        return {number: code for number, code in lines if code not in old and code[:1] not in ("", "#")}

    @cached_property
    def removed(self) -> set[str]:
        return {code for _, code in code_lines(self.old_text)} - {code for _, code in code_lines(self.text)}


def changed_files(change: Change) -> list[ChangedFile]:
    """Those that can run and still exist. A new file is taken for a deleted one of its name or content."""
    before, head = change.before.entries, change.head.entries
    paths = list(filter(can_run, change.paths))
    deleted = [path for path in paths if path not in head]
    moved = {basename(path): path for path in deleted} | {before[path].object_id: path for path in deleted}
    return [
        ChangedFile(
            change,
            path,
            path if path in before else moved.get(head[path].object_id) or moved.get(basename(path)),
        )
        for path in paths
        if path in head and head[path].mode != SYMLINK
    ]
