"""The tree-sitter grammar for bash, and corrections to what it reports."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from sweepgate.execution.shell.syntax import AndOr, Node, Not, Pipeline, Unreadable

if TYPE_CHECKING:
    from tree_sitter import Node as Raw
    from tree_sitter import Parser


_RISKY = re.compile(r"(?<!\|)\|(?!\|)(?:\s|\\\n)*|\n(?=\\)")
_LINE_END = re.compile(r"(?:[ \t]|\\\n)*(?:\n|[ \t](?=#))")
# The grammar trips over parentheses in `${name:-$((...))}`. Words are scanned apart, so it need not see them.
_PLAIN = r"[\w \t+*/%<>=!?:$-]|\$\{\w+\}"
_ARITHMETIC = re.compile(
    rf"(?<=\$\(\()(?:{_PLAIN}|(?<!\$)\((?:{_PLAIN}|(?<!\$)\((?:{_PLAIN})*\))*\))*(?=\)\))"
)
_MOST_REPAIRS = 20


class Operator(NamedTuple):
    text: str
    start: int


Link = Node | Operator


def parse_raw(text: str) -> Raw:
    # One byte for each character keeps offsets equal, and the grammar lacks `<>`.
    masked = text if text.isascii() else re.sub(r"[^\x00-\x7f]", "x", text)
    masked = _ARITHMETIC.sub(lambda found: "1" * len(found[0]), masked)
    source = bytearray(masked.replace("<>", ">>").encode())
    for _ in range(_MOST_REPAIRS):
        root = node = _parser().parse(bytes(source)).root_node
        if not (missed := set(_missed_line_ends(text, root))):
            break
        for offset in missed:
            source[offset] = ord(";")
    while node.has_error:
        faulty = next((child for child in node.children if child.has_error), None)
        if faulty is None:
            raise Unreadable(node.start_byte)
        node = faulty
    return root


def _missed_line_ends(text: str, root: Raw) -> Iterator[int]:
    """The grammar may run two commands together after a pipe, or before a line that starts with `\\`."""
    for found in _RISKY.finditer(text):
        node = root.descendant_for_byte_range(found.end(), found.end() + 1)
        while node is not None and node.type not in (
            "command",
            "string",
            "raw_string",
            "heredoc_body",
            "comment",
        ):
            node = node.parent
        if node is None or node.type != "command":
            continue
        for earlier, later in pairwise(node.children):
            gap = _LINE_END.match(text, earlier.end_byte)
            if gap and gap.end() <= later.start_byte + 1:
                yield gap.end() - 1
                break


@cache
def _parser() -> Parser:
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def here_document_span(text: str, raw: Raw) -> tuple[int, int]:
    """Whole lines; the grammar's own span leaves out leading blanks."""
    line = [child for child in raw.children if child.type not in ("heredoc_body", "heredoc_end")]
    start = text.find("\n", line[-1].end_byte) + 1
    end = text.rfind("\n", 0, raw.children[-1].start_byte) + 1
    indent = text[end : raw.children[-1].start_byte]
    stripped = any(child.type == "<<-" for child in line)
    if (indent.strip("\t") if stripped else indent) or text[raw.end_byte : raw.end_byte + 1] not in "\n)":
        raise Unreadable(end, "bash would not end the here-document on this line")
    return start, max(start, end)


def field(raw: Raw, name: str) -> Raw:
    if (child := raw.child_by_field_name(name)) is None:
        raise Unreadable(raw.start_byte)
    return child


def combine(links: list[Link]) -> Node:
    """`&&` and `||` bind least, and from the left."""
    pipelines: list[list[Link]] = [[]]
    operators = []
    for link in links:
        if isinstance(link, Operator) and link.text in ("&&", "||"):
            operators.append(link.text)
            pipelines.append([])
        else:
            pipelines[-1].append(link)
    result = _pipeline(pipelines[0])
    for operator, pipeline in zip(operators, pipelines[1:], strict=True):
        result = AndOr(result, operator, _pipeline(pipeline))
    return result


def _pipeline(links: list[Link]) -> Node:
    if isinstance(links[0], Operator) and links[0].text == "!":
        negated = _pipeline(links[1:])
        return Not(negated).spanning(links[0].start, negated.end)
    stages = [link for link in links if isinstance(link, Node)]
    return stages[0] if len(stages) == 1 else Pipeline(stages)
