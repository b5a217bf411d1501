"""Scripts and recipes as plain text, for questions that need no evaluation."""

from collections.abc import Iterator
from functools import lru_cache

from sweepgate.core.revision import Revision
from sweepgate.execution.shell.files import SCRIPT_SUFFIXES, Files


def is_shell(path: str) -> bool:
    return path.endswith(SCRIPT_SUFFIXES)


def is_yaml(path: str) -> bool:
    return path.endswith((".yaml", ".yml"))


def files_called(revision: Revision, name: str) -> list[str]:
    """The files of this name, in any folder."""
    return revision.once(Files).called(name)


def code_lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines without their indentation. Empty lines and whole-line comments are left out."""
    for number, line in enumerate(text.split("\n"), 1):
        if (code := line.strip()) and code[0] != "#":
            yield number, code


def without_comments(text: str) -> str:
    return "\n".join(code for _, code in code_lines(text))


@lru_cache(maxsize=512)
def code_text(revision: Revision, path: str) -> str:
    return without_comments(revision.search_text(path))
