"""The tree-sitter grammar for bash, and corrections to what it reports."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from sweepgate.shell.syntax import AndOr, Node, Not, Pipeline, Unreadable

if TYPE_CHECKING:
    from tree_sitter import Node as Raw
    from tree_sitter import Parser


class Operator(NamedTuple):
    text: str
    start: int


Link = Node | Operator


def parse_raw(text: str) -> Raw:
    # One byte for each character keeps offsets equal, and the grammar lacks `<>`.
    masked = text if text.isascii() else re.sub(r"[^\x00-\x7f]", "x", text)
    root = node = _parser().parse(masked.replace("<>", ">>").encode()).root_node
    while node.has_error:
        faulty = next((child for child in node.children if child.has_error), None)
        if faulty is None:
            raise Unreadable(node.start_byte)
        node = faulty
    return root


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
