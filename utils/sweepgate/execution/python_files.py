"""The Python files that a Python file imports, and its code without comments."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate

from sweepgate.core.revision import Revision
from sweepgate.execution.shell.trace import TracedCall
from sweepgate.execution.shell.values import any_of

_IMPORT = re.compile(
    r"(?:^|[;:]|-c [\"'])[ \t]*(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import[ \t]+(\([^)]*|(?:\\\n|[^;\n])*)",
    re.MULTILINE,
)
_IMPORTS_BY_NAME = re.compile(r"\b(?:import_module|__import__|iter_modules|spec_from_file_location)\(")
_INTERPRETER = re.compile(r"(?:\S*/)?python[0-9.]*")
_DATA_FILE = re.compile(r"""["']([\w./-]+\.\w+)["']""")
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
_READS_DOCSTRINGS = re.compile(rb"__doc__|getdoc")
_HELP_TEXT = re.compile(rb"\b(?:description|epilog|usage|help)\s*=\s*__doc__")
_MOST_PACKAGES = 16
_MODULE = re.compile(r"\s-m\s+([\w.]+)")
# Comments that something reads: the shebang, and the requirements that `uv run` and `pipx run` install.
_DIRECTIVE = re.compile(rb"\A#!.*|^# /// \w+\s*(?:^#.*\n?)*", re.MULTILINE)


def with_imports(revision: Revision, paths: Iterable[str]) -> set[str]:
    """The paths, and what the Python files among them import or name, at any depth."""
    found, pending = set(), list(paths)
    while pending:
        if (path := pending.pop()) not in found:
            found.add(path)
            pending += _used_by_file(revision, path) if _is_python_file(revision, path) else ()
    return found


def _is_python_file(revision: Revision, path: str) -> bool:
    if "." in posixpath.basename(path):
        return path.endswith(".py")
    return bool(re.match(rb"#!.*python", revision.read(path) or b""))


@lru_cache(maxsize=256)
def python_code(source: bytes) -> str:
    """The source without its comments, layout and docstrings; all of it, if it cannot be parsed."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return f"{_DIRECTIVE.findall(source)} {_syntax(source)}"
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return repr(source)


def _syntax(source: bytes) -> str:
    """What `ast.dump` tells, in less time."""
    keeps_docstrings = _READS_DOCSTRINGS.search(_HELP_TEXT.sub(b"", source))

    def plain(node: object) -> object:
        if type(node) is list:
            return list(map(plain, node))
        if not isinstance(node, ast.AST):
            return node
        if (
            isinstance(node, _DOCUMENTED)
            and not keeps_docstrings
            and ast.get_docstring(node, False) is not None
        ):
            del node.body[0]
        return type(node).__name__, *[plain(getattr(node, name)) for name in node._fields]

    return repr(plain(ast.parse(source)))


def is_python(call: TracedCall) -> bool:
    return any(map(_INTERPRETER.fullmatch, any_of(call.words)))


def imported_inline(revision: Revision, calls: Iterable[TracedCall]) -> set[str]:
    """What the code that scripts hand to Python, with `-c` or in a here-document, imports."""
    pieces = {
        (posixpath.dirname(call.at.path), text)
        for call in calls
        for text in any_of(call.words) | (call.stdin or frozenset())
        if "import" in text and is_python(call)
    }
    return {path for folder, text in pieces for path in imported_in(revision, folder, text)}


def run_as_modules(revision: Revision, text: str) -> set[str]:
    """The files that `python -m` runs in a text."""
    return {path for name in _MODULE.findall(text) for path in module_files(revision, "", name)}


def module_files(revision: Revision, root: str, name: str) -> list[str]:
    """What a dotted name loads from a folder on the module path. It may end in a class or a function."""
    stems = list(accumulate(name.split(".", _MOST_PACKAGES), posixpath.join, initial=root))[1:]
    paths = [f"{stems[-1]}/__main__.py", *(stem + end for stem in stems for end in (".py", "/__init__.py"))]
    return list(filter(revision.entries.__contains__, paths))


@lru_cache(maxsize=1024)
def _used_by_file(revision: Revision, path: str) -> list[str]:
    folder, text = posixpath.dirname(path), revision.search_text(path)
    names = _DATA_FILE.findall(text)
    named = [posixpath.normpath(posixpath.join(folder, name)) for name in names]
    named += (name for name in names if "/" in name)
    steps = folder.split("/")
    named += ("/".join([*steps[:depth], "__init__.py"]) for depth in range(1, len(steps) + 1))
    if _IMPORTS_BY_NAME.search(text):
        named += (p for p in revision.entries if p.endswith(".py") and posixpath.dirname(p) == folder)
    return [*filter(revision.entries.__contains__, named), *imported_in(revision, folder, text)]


def imported_in(revision: Revision, folder: str, text: str) -> Iterator[str]:
    steps = folder.split("/")
    ancestors = ["/".join(steps[:depth]) for depth in range(len(steps) + 1)]
    for dots, package, names in _IMPORT.findall(text):
        roots = ancestors[-len(dots) :][:1] if dots else {*ancestors, "utils"}
        for name in re.findall(r"[\w.]+|\*", re.sub("#.*", "", names)):
            loaded = (
                p for root in roots for p in module_files(revision, root, f"{package}.{name}".strip("."))
            )
            yield from (path for path in loaded if name == "__main__" or not path.endswith("/__main__.py"))
