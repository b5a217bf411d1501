"""The files that a change touches, each beside what it was before."""

from functools import cached_property
from posixpath import basename

from sweepgate.core.change import Change
from sweepgate.core.layout import MASTER_PATH
from sweepgate.core.revision import SYMLINK, Revision
from sweepgate.execution.source_text import code_lines, is_yaml
from sweepgate.plan.recipes import SHARED_FOLDER

_RUNNING_FOLDERS = ("benchmarks/", "runners/", ".github/workflows/", f"{SHARED_FOLDER}/")


def is_diff(path: str) -> bool:
    return path.endswith((".patch", ".diff"))


def is_recipe(path: str) -> bool:
    return "/srt-slurm-recipes/" in path and is_yaml(path) and can_run(path)


def can_run(path: str) -> bool:
    """Whether a file is part of some benchmark's set-up, as opposed to tools, prose and archives."""
    return is_live(path) and (path.startswith(_RUNNING_FOLDERS) or MASTER_PATH.fullmatch(path) is not None)


def is_live(path: str) -> bool:
    return not ("/deprecated/" in path or path.endswith(".md") or basename(path).startswith("test_"))


def running_files(revision: Revision) -> list[str]:
    return [path for path, entry in revision.entries.items() if can_run(path) and entry.mode != SYMLINK]


class ChangedFile:
    def __init__(self, change: Change, path: str, old_path: str | None) -> None:
        self.change = change
        self.path = path
        self.old_path = old_path  # another path if the file was moved, and None if it is new

    @cached_property
    def text(self) -> str:
        return self.change.head.search_text(self.path)

    @cached_property
    def old_text(self) -> str:
        return self.change.before.search_text(self.old_path) if self.old_path else ""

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
