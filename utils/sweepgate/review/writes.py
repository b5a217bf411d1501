"""Finds the commands of a script that change files or packages, and what they aim at."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from sweepgate.review.statements import Listing, Statement

PYTHON_WRITE = re.compile(
    r"\.write_(?:text|bytes)\(|open\([^\n]{0,200}[\"'][wa]b?\+?[\"']|shutil\.(?:copy|move)|os\.replace\(|inplace="
)
_PYTHON = re.compile(r"python[\d.]*$|\$\{?\w*(?:PY|PYTHON\w*)\b")
_PIP = re.compile(r"pip3?$|pip_install", re.IGNORECASE)
_PIP_VALUE_FLAGS = re.compile(r"-[rcif]|--(?:.*url|find-links|python|target|constraint|requirement|index.*)")
_COPIERS = ("cp", "mv", "install", "rsync", "ln", "tee")
_PRINTERS = ("echo", "printf", "grep", "log", "say", "die", "command")
_TRIAL_FLAGS = {"--check", "--dry-run", "--stat", "--help"}
_MOUNT = re.compile(r"(?:-v|--volume|--container-mounts)[ =]\\?[\"']?[^\s:]+:([^\s:]+)")


class Kind(Enum):
    DIFF = auto()  # `git apply`, `patch`
    EDIT = auto()  # `sed -i`
    COPY = auto()  # `cp`, a redirection, a download, a mount
    PYTHON = auto()
    INSTALL = auto()


class Write(NamedTuple):
    kind: Kind
    statement: Statement
    target: str  # as written, and below it the text of the variables in it
    content: str = ""  # what is written, as far as the script shows it


def writes_in(listing: Listing) -> Iterator[Write]:
    for statement in listing.statements:
        for kind, target, content in _writes(statement):
            is_path = kind is not Kind.PYTHON and (kind is not Kind.INSTALL or re.match(r"\.|\w+/", target))
            relative = is_path and target[:1] not in ("/", "$")
            aim = f"{statement.folder}/{target}" if relative and statement.folder else target
            origins = (listing.origin(text, statement.line, statement.function) for text in (aim, content))
            yield Write(kind, statement, *origins)


def _writes(statement: Statement) -> Iterator[tuple[Kind, str, str]]:
    words = statement.words
    for output in statement.outputs:
        yield Kind.COPY, output, statement.text
        if output.endswith(".py") and PYTHON_WRITE.search(statement.stdin):
            yield Kind.PYTHON, statement.stdin, statement.stdin
    for mounted in _MOUNT.findall(statement.text):
        yield Kind.COPY, mounted, ""
    if words and words[0] not in _PRINTERS and _TRIAL_FLAGS.isdisjoint(words):
        yield from _program_writes(words, statement.text)


def _program_writes(words: list[str], text: str) -> Iterator[tuple[Kind, str, str]]:
    if any(map(_PIP.search, words[:4])) or "setup.py" in words:
        yield from ((Kind.INSTALL, package, "") for package in _packages(words))
    elif words[0] == "patch" or (
        words[0] == "git" and {"apply", "am", "cherry-pick"}.intersection(words[:4])
    ):
        yield Kind.DIFF, _value_of(words, "-C", "-d", "--directory") or ".", text
    elif editor := next((word for word in ("sed", "perl") if word in words), None):
        yield from ((Kind.EDIT, file, text) for file in _edited_files(words, words.index(editor)))
    elif words[0] in _COPIERS:
        yield Kind.COPY, words[-1], text
    elif words[0] in ("curl", "wget", "tar") and (target := _value_of(words, "-o", "-O", "--output", "-C")):
        yield Kind.COPY, target, ""
    elif any(map(_PYTHON.search, words[:3])) and PYTHON_WRITE.search(text):
        yield Kind.PYTHON, text, text


def _value_of(words: list[str], *flags: str) -> str | None:
    joined = (word.partition("=")[::2] for word in words)
    return next((value for flag, value in (*pairwise(words), *joined) if flag in flags and value), None)


def _edited_files(words: list[str], editor: int) -> list[str]:
    arguments = words[editor + 1 :]
    if not any(re.match(r"-[a-zA-Z0-9]*i|--in-place", word) for word in arguments):
        return []
    if "{}" in arguments:
        return [" ".join(words[1:editor])]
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
