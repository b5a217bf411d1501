"""Finds the files of a revision that a word may name."""

import posixpath
import re
from collections import defaultdict
from functools import cached_property, lru_cache

from sweepgate.core.revision import Revision
from sweepgate.execution.shell.values import ANY_HOLE, FOREIGN, HOLE, HOLES, NUMBER, ROOT, Value, is_known

SCRIPT_SUFFIXES = (".sh", ".bash", ".slurm", ".sbatch")
PATH_LIKE = re.compile(rf"[\w./+@{HOLES}-]+")
_SHEBANG = re.compile(rb"#![^\n]*\b(?:ba|da|z|k)?sh\b")
_VAGUE = HOLE + FOREIGN + NUMBER


class Files:
    """Containers mount the repository where they like, so a path counts if it ends as one of ours does."""

    def __init__(self, revision: Revision) -> None:
        self.revision = revision
        self._found: dict[tuple[str, str | Value], tuple[str, ...]] = {}

    @cached_property
    def folders(self) -> frozenset[str]:
        found: set[str] = set()
        for path in self.revision.entries:
            while (path := path.rpartition("/")[0]) and path not in found:
                found.add(path)
        return frozenset(found)

    @staticmethod
    def inside(text: str, cwd: str) -> str | None:
        """The path below the repository's root, if the text is known to be one."""
        path = absolute(text, cwd)
        relative = path.removeprefix(ROOT + "/")
        return relative if relative != path and is_known(relative) else None

    def find(self, text: str, cwd: str) -> tuple[str, ...]:
        """The files and folders that the text may name."""
        if (text, cwd) not in self._found:
            self._found[text, cwd] = tuple(self._find(text, cwd)) if len(text) < 1000 else ()
        return self._found[text, cwd]

    def find_from(self, text: str, folders: Value) -> tuple[str, ...]:
        """As `find`, from any of several folders."""
        if (found := self._found.get((text, folders))) is None:
            found = self._found[text, folders] = tuple(
                path for cwd in folders for path in self.find(text, cwd)
            )
        return found

    def called(self, name: str) -> list[str]:
        """The files of this name, in any folder."""
        return self._by_basename.get(name, [])

    def is_script(self, path: str) -> bool:
        if path in self.folders or path.endswith(SCRIPT_SUFFIXES):
            return path not in self.folders
        return "." not in posixpath.basename(path) and bool(_SHEBANG.match(self.revision.read(path) or b""))

    def _has(self, path: str) -> bool:
        return path in self.folders or self.revision.exists(path)

    def _find(self, text: str, cwd: str) -> list[str]:
        if (path := self.inside(text, cwd)) and self._has(path):
            return [path]
        full = absolute(text, cwd)
        steps = full.split("/")
        tails = ["/".join(steps[start:]) for start in range(1, len(steps) - 1)]
        if len(steps) == 3 and not full.startswith(ROOT) and steps[2] in self.revision.entries:
            tails.append(steps[2])  # as in `/workspace/server.json`
        if not (full.startswith(ROOT) and text.startswith(("/", "."))):
            for tail in tails:
                if is_known(tail) and self._has(tail):
                    return [tail]
        for tail in tails:
            if not is_known(tail) and tail.partition("/")[0] in self.folders:
                return self._matching(tail)
        return self._by_name(steps)

    def _by_name(self, steps: list[str]) -> list[str]:
        """`<unknown>/env.sh` may be any `env.sh`."""
        last_unknown = max(
            (index for index, step in enumerate(steps) if step.strip(_VAGUE) != step), default=-1
        )
        if last_unknown < 0 or not is_known(steps[-1]) or "." not in steps[-1]:
            return []
        ending = "/" + "/".join(step for step in steps[last_unknown + 1 :] if step != "..")
        return [path for path in self.called(steps[-1]) if f"/{path}".endswith(ending)]

    def _matching(self, pattern: str) -> list[str]:
        start, *_, end = ANY_HOLE.split(pattern)
        return [path for path in self.revision.entries if path.startswith(start) and path.endswith(end)]

    @cached_property
    def _by_basename(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.revision.entries:
            found[path.rpartition("/")[2]].append(path)
        return found


@lru_cache(maxsize=8192)
def absolute(text: str, cwd: str) -> str:
    path = text if text.startswith(("/", HOLE, FOREIGN)) else f"{cwd}/{text}"
    steps: list[str] = []
    for step in path.split("/"):
        if step == ".." and len(steps) > 1 and is_known(steps[-1]) and steps[-1] != "..":
            steps.pop()
        elif step != "." and (step or not steps):
            steps.append(step)
    return "/".join(steps) or "/"
