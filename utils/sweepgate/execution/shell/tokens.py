"""A script as a list of tokens, in which comments, blank lines and indentation leave no mark.

Tokens are cut from the text, not rebuilt from the tree, so whatever the tree omits still counts.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from sweepgate.execution.shell.parsing.grammar import here_document_span
from sweepgate.execution.shell.script import Script

SEPARATOR = "\n"
_OPAQUE = frozenset(
    "string raw_string ansi_c_string translated_string expansion regex extglob_pattern subscript".split()  # noqa: SIM905
)
# Comments that something reads: the kernel, Slurm and other schedulers.
_DIRECTIVE = re.compile(r"#(?:!|SBATCH|PBS|BSUB)")
_TOKEN = re.compile(r"\\\n|(\n|;(?![;&]))|;[;&]+|(?:\\[^\n]|\\\n(?=[^\s\\])|[^ \t\n;\\])+|\\")
_TOKEN_AFTER_BLANKS = re.compile(rf"[ \t]*+({_TOKEN.pattern})")


class Token(NamedTuple):
    text: str
    start: int
    first_line: int
    last_line: int


class Edit(NamedTuple):
    """Read a span as `text`, which is no longer than it."""

    start: int
    end: int
    text: str = ""


@lru_cache(maxsize=64)
def written_tokens(script: Script) -> list[Token]:
    return tokens(script, ())


def header(script: Script) -> list[str]:
    """The directives that take effect: a shebang on line 1, and unindented ones before the first command."""
    lines = script.text.split("\n")
    comments = takewhile(lambda line: line.lstrip()[:1] in ("", "#"), lines)
    directives = [line for line in comments if _DIRECTIVE.match(line) and not line.startswith("#!")]
    return [lines[0], *directives] if script.text.startswith("#!") else directives


def tokens(script: Script, edits: Iterable[Edit]) -> list[Token]:
    edits = sorted(edits)
    text, shape = _apply(script.text, edits), _apply(_shape(script), edits)
    found: list[Token] = []
    for match in _TOKEN.finditer(shape + "\n"):
        start, end = match.span()
        if match[1] and found and found[-1].text != SEPARATOR:
            found.append(found[-1]._replace(text=SEPARATOR, first_line=found[-1].last_line))
        elif not match[1] and match[0] != "\\\n":
            found.append(Token(text[start:end], start, script.line(start), script.line(end - 1)))
    return found


def token_texts(script: Script, edits: Iterable[Edit]) -> list[str]:
    """The texts of `tokens`, in a fraction of the time."""
    edits = sorted(edits)
    text, shape = _apply(script.text, edits), _apply(_shape(script), edits)
    found: list[str] = []
    for match in _TOKEN_AFTER_BLANKS.finditer(shape + "\n"):
        if match[2] and found and found[-1] != SEPARATOR:
            found.append(SEPARATOR)
        elif not match[2] and match[1] != "\\\n":
            found.append(text[match.start(1) : match.end()])
    return found


@lru_cache(maxsize=512)
def _shape(script: Script) -> str:
    """The text with its comments blanked, and with no break inside quoted text."""
    text, edits, pending = script.text, [], [script.raw]
    while pending:
        raw = pending.pop()
        start, end = raw.start_byte, raw.end_byte
        if raw.type == "comment":
            is_code = _DIRECTIVE.match(text, start) or not _starts_word(text, start)
            edits.append(Edit(start, end, "x" * (end - start) if is_code else ""))
        elif raw.type in _OPAQUE:
            start = end - len(text[start:end].lstrip())
            edits.append(Edit(start, end, "x" * (end - start)))
        elif raw.type == "heredoc_redirect":
            start = here_document_span(text, raw)[0]
            edits.append(Edit(start, end, "x" * (end - start)))
            pending += (child for child in raw.children if child.end_byte < start)
        else:
            pending += raw.named_children
    return _apply(text, sorted(edits))


def _starts_word(text: str, offset: int) -> bool:
    while text.endswith("\\\n", 0, offset) and "#" not in text[text.rfind("\n", 0, offset - 1) + 1 : offset]:
        offset -= 2
    escaped = text.endswith("\\", 0, offset - 1) and text[offset - 1] != "\n"
    return offset == 0 or (text[offset - 1] in " \t\n;&|(" and not escaped)


def _apply(text: str, edits: list[Edit]) -> str:
    pieces: list[str] = []
    at = 0
    for start, end, replacement in edits:
        if at <= start < end:
            pieces += text[at:start], replacement.ljust(end - start)
            at = end
    return "".join(pieces) + text[at:]
