"""The Python files that a Python file imports, and whether two versions of one differ in code."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterable, Iterator

from sweepgate.readers.revision import Revision

_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import[ \t]+(\([^)]*|.*)", re.MULTILINE)
_DATA_FILE = re.compile(r"""["']([\w./-]+\.\w+)["']""")


def with_imports(revision: Revision, paths: Iterable[str]) -> set[str]:
    """The paths, and what the Python files among them import or name beside themselves, at any depth."""
    found, pending = set(), list(paths)
    while pending:
        if (path := pending.pop()) not in found:
            found.add(path)
            pending += _imports(revision, path) if path.endswith(".py") else ()
    return found


def same_code(old: bytes, new: bytes) -> bool:
    if old.startswith(b"#!") and old.partition(b"\n")[0] != new.partition(b"\n")[0]:
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.dump(ast.parse(old)) == ast.dump(ast.parse(new))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _imports(revision: Revision, path: str) -> Iterator[str]:
    folder = posixpath.dirname(path)
    steps = folder.split("/")
    ancestors = ["/".join(steps[:depth]) for depth in range(len(steps) + 1)]
    text = (revision.read(path) or b"").decode(errors="replace")
    yield from filter(
        revision.entries.__contains__, (f"{folder}/{name}" for name in _DATA_FILE.findall(text))
    )
    for dots, package, names in _IMPORT.findall(text):
        roots = ancestors[-len(dots) :][:1] if dots else {*ancestors, "utils"}
        for name in re.findall(r"[\w.]+|\*", re.sub("#.*", "", names)):
            modules = f"{package}.{name}".strip(".").split(".")
            stems = (
                posixpath.join(root, *modules[: end + 1]) for root in roots for end in range(len(modules))
            )
            candidates = (stem + ending for stem in stems for ending in (".py", "/__init__.py"))
            yield from filter(revision.entries.__contains__, candidates)
