"""Where a revision keeps its benchmark tree, and how a path in the tree maps to one in the repository.

Readers and rules use tree paths, which stay the same when the tree moves:

    configs/runners.yaml       in the tree, wherever that is
    .github/workflows/x.yml    git's and GitHub's own files, which count only at the repository's root
    ../AGENTS.md               any other file outside the tree
"""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

CHANGELOG_PATH = "perf-changelog.yaml"
RUNNERS_PATH = "configs/runners.yaml"
PRIORITY_PATH = "configs/ci-priority.yaml"
THRESHOLDS_PATH = "utils/evals/thresholds.yaml"
MODELS_PATH = "MODELS.md"
MASTER_PATH = re.compile(r"(?:\.github/)?configs/[^/]*-master\.yaml")
ENTRY_FOLDER = "perf-changelog"  # InferenceX has tried out a file for each entry
OUTSIDE = "../"
# Where InferenceX has since put some files and folders of the tree. Each moved on a day of its own.
NEWER_PLACES = {
    MODELS_PATH: "docs/MODELS.md",
    "golden_al_distribution": "infx/golden_al_distribution",
    THRESHOLDS_PATH: "infx/evals/thresholds.yaml",
}

_INFERENCEX_FOLDER = "inferencex-e2e"
_JOB_FILES = ("benchmarks/single_node/", "benchmarks/multi_node/", "runners/launch_")
_ROOT_FILES = (".github", ".gitattributes", ".gitignore", ".gitmodules")


@dataclass(frozen=True)
class Layout:
    folder: str = ""  # the tree's; empty at the repository's root
    found: bool = True  # False without a master config, and if several folders have an equal claim
    own_root_files: frozenset[str] = frozenset()  # those of `_ROOT_FILES` that only the tree has

    def repository_path(self, path: str) -> str:
        if not self.folder or self._stays_at_root(path):
            return path
        return path.removeprefix(OUTSIDE) if path.startswith(OUTSIDE) else f"{self.folder}/{path}"

    def tree_path(self, path: str) -> str:
        if not self.folder or self._stays_at_root(path):
            return path
        inner = path.removeprefix(f"{self.folder}/")
        return OUTSIDE + path if inner == path or self._stays_at_root(inner) else inner

    def _stays_at_root(self, path: str) -> bool:
        name = path.partition("/")[0]
        return name in _ROOT_FILES and name not in self.own_root_files


def find_layout(paths: Collection[str]) -> Layout:
    """The tree is at the root or in a folder directly below it. Anything deeper is a sample or a fixture."""
    marks: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        if path.endswith(("-master.yaml", RUNNERS_PATH, CHANGELOG_PATH)):
            if mark := _mark(path):
                marks[""].add(mark)
            elif mark := _mark(path.partition("/")[2]):
                marks[path.partition("/")[0]].add(mark)
    claims = {folder: _claim(folder, has) for folder, has in marks.items()}
    best = [folder for folder, claim in claims.items() if claim == max(claims.values())]
    if len(best) != 1:
        return Layout(found=False)
    folder, found = best[0], "master" in marks[best[0]]
    if not folder:
        return Layout(found=found)
    at_root = {path.partition("/")[0] for path in paths}
    in_tree = {path.split("/", 2)[1] for path in paths if path.startswith(f"{folder}/.git")}
    return Layout(folder, found, frozenset(in_tree.intersection(_ROOT_FILES) - at_root))


def is_misplaced(path: str) -> bool:
    """Whether a path outside the tree is one that only the tree's own would be read at."""
    inner = path.removeprefix(OUTSIDE)
    return inner != path and bool(_mark(inner) or inner.startswith(_JOB_FILES))


def _mark(path: str) -> str | None:
    if MASTER_PATH.fullmatch(path):
        return "master"
    return path if path in (RUNNERS_PATH, CHANGELOG_PATH) else None


def _claim(folder: str, has: set[str]) -> tuple[bool, ...]:
    """A PR from before InferenceX's move can bring files back to the root, where nothing reads them."""
    moved = folder == _INFERENCEX_FOLDER and RUNNERS_PATH in has
    return "master" in has, moved, CHANGELOG_PATH in has, not folder, RUNNERS_PATH in has
