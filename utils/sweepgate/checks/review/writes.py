"""Finds the commands of a script that change files or packages, and what they aim at."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import dropwhile, pairwise
from posixpath import basename
from typing import NamedTuple

from sweepgate.execution.listing import Listing, Statement

PYTHON_WRITE = re.compile(
    r"\.write_(?:text|bytes)\(|open\([^\n]{0,200}[\"'](?:[wa]b?\+?|rb?\+)[\"']"
    r"|shutil\.(?:copy|move)|os\.replace\(|inplace="
)
_PYTHON = re.compile(r"python[\d.]*$|\$\{?\w*(?:PY|PYTHON\w*)\b")
_PIP = re.compile(r"pip3?$|pip_install", re.IGNORECASE)
_PIP_VALUE_FLAGS = re.compile(r"-[rcif]|--(?:.*url|find-links|python|target|constraint|requirement|index.*)")
_COPIERS = ("cp", "mv", "install", "rsync", "ln", "tee")
_PRINTERS = ("echo", "printf", "grep", "log", "say", "die")
_WRAPPERS = ("sudo", "env", "command", "exec", "time", "timeout", "nice", "nohup")
_WRAPPER_OPTION = re.compile(r"-\w+|\w+=.*|\d+[smh]?", re.DOTALL)
_GIT_PATCHING = ("apply", "am", "cherry-pick", "revert")
_GIT_MOVING = ("checkout", "switch", "reset", "pull", "merge", "rebase")
# By program, the flag that says where its files go.
_DESTINATION_FLAGS = {
    "curl": r"-[a-zA-Z]*o|--output",
    "wget": r"-[a-zA-Z]*[OP]|--output-document",
    "tar": r"-C|--directory",
    "unzip": r"-d",
}
_TRIAL_FLAGS = {"--check", "--dry-run", "--stat", "--help"}
_MOUNT = re.compile(r"(?:-v|--volume|--container-mounts)[ =]\\?[\"']?[^\s:]+:([^\s:]+)")


class WriteKind(Enum):
    DIFF = auto()  # `git apply`, `patch`
    EDIT = auto()  # `sed -i`
    COPY = auto()  # `cp`, a redirection, a download, a mount, `git checkout`
    PYTHON = auto()
    INSTALL = auto()
    CLONE = auto()


class Write(NamedTuple):
    kind: WriteKind
    statement: Statement
    target: str  # as written, and below it the text of the variables in it
    content: str = ""  # what is written, as far as the script shows it


def writes_in(listing: Listing) -> Iterator[Write]:
    for previous, statement in zip([None, *listing.statements], listing.statements, strict=False):
        piped = previous.words if previous and "xargs" in statement.words[:1] else []
        for kind, target, content in _writes(statement, piped):
            is_path = kind is not WriteKind.PYTHON and (
                kind is not WriteKind.INSTALL or re.match(r"\.|\w+/", target)
            )
            relative = is_path and target[:1] not in ("/", "$")
            aim = f"{statement.folder}/{target}" if relative and statement.folder else target
            origins = (listing.origin(text, statement.line, statement.function) for text in (aim, content))
            yield Write(kind, statement, *origins)


def _writes(statement: Statement, piped: list[str]) -> Iterator[tuple[WriteKind, str, str]]:
    """`piped` is the command that lists files for `xargs`, and so stands for them."""
    words = _unwrapped(statement.words)
    if piped:
        words = [*words, " ".join(piped)]
    for output in statement.outputs:
        yield WriteKind.COPY, output, statement.text
        if output.endswith(".py") and PYTHON_WRITE.search(statement.stdin):
            yield WriteKind.PYTHON, statement.stdin, statement.stdin
    for mounted in _MOUNT.findall(statement.text):
        yield WriteKind.COPY, mounted, ""
    if words and words[0] not in _PRINTERS and _TRIAL_FLAGS.isdisjoint(words):
        yield from _program_writes(words, statement.text)


def _unwrapped(words: list[str]) -> list[str]:
    """The command that `sudo` and the like run. `command -v` runs none."""
    while words and words[0] in _WRAPPERS and words[:2] != ["command", "-v"]:
        words = list(dropwhile(_WRAPPER_OPTION.fullmatch, words[1:]))
    return words


def _program_writes(words: list[str], text: str) -> Iterator[tuple[WriteKind, str, str]]:
    program = basename(words[0])
    if any(map(_PIP.search, words[:4])) or "setup.py" in words:
        yield from ((WriteKind.INSTALL, package, "") for package in _packages(words))
    elif program == "patch" or _git_verb(words) in _GIT_PATCHING:
        yield WriteKind.DIFF, _value_of(words, "-C|-d|--directory") or ".", text
    elif _git_verb(words) in _GIT_MOVING:
        yield WriteKind.COPY, _value_of(words, "-C") or ".", text
    elif _git_verb(words) == "clone":
        yield from ((WriteKind.CLONE, word, "") for word in words if "://" in word or word[:1] == "$")
    elif editor := next((word for word in ("sed", "perl") if word in words), None):
        yield from ((WriteKind.EDIT, file, text) for file in _edited_files(words, words.index(editor)))
    elif program in _COPIERS:
        yield WriteKind.COPY, _value_of(words, "-t|--target-directory") or words[-1], text
    elif program == "rm":
        yield from ((WriteKind.COPY, file, "") for file in words if file.endswith(".py"))
    elif program in _DESTINATION_FLAGS and (target := _value_of(words, _DESTINATION_FLAGS[program])):
        yield WriteKind.COPY, target, ""
    elif (any(map(_PYTHON.search, words[:3])) or _takes_python(program, text)) and PYTHON_WRITE.search(text):
        yield WriteKind.PYTHON, text, text


def _takes_python(program: str, text: str) -> bool:
    """Whether a function of the script is handed Python, as a here-document."""
    return program != "cat" and re.search(r"(?m)(?:^|\s)import sys\b", text) is not None


def _git_verb(words: list[str]) -> str | None:
    verbs = (word for flag, word in pairwise(words) if flag not in ("-C", "-c") and word[:1] != "-")
    return next(verbs, None) if words[0] == "git" else None


def _value_of(words: list[str], flags: str) -> str | None:
    pairs = (*pairwise(words), *(word.partition("=")[::2] for word in words))
    return next((value for flag, value in pairs if value and re.fullmatch(flags, flag)), None)


def _edited_files(words: list[str], editor: int) -> list[str]:
    arguments = words[editor + 1 :]
    if not any(re.match(r"-[a-zA-Z0-9]*i|--in-place", word) for word in arguments):
        return []
    if "{}" in arguments:
        return [" ".join((*words[1:editor], *words[-1:]))]
    programs = {value for flag, value in pairwise(arguments) if re.fullmatch(r"-\w*e|--expression", flag)}
    operands = [word for word in arguments if word and not word.startswith("-") and word not in programs]
    return operands if programs else operands[1:]


def _packages(words: list[str]) -> list[str]:
    if "setup.py" in words:
        return ["."]
    verb = next(
        (index for index, word in enumerate(words) if re.search("install", word, re.IGNORECASE)), None
    )
    after = [] if verb is None else pairwise(words[verb:])
    return [word for flag, word in after if word[:1] != "-" and not _PIP_VALUE_FLAGS.fullmatch(flag)]
