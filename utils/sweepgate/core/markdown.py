"""Reads Markdown as GitHub shows it: what is hidden, quoted or code, and what is a heading, item or table."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_BREAKS = ("softbreak", "hardbreak")
_RAW_BLOCKS = ("fence", "code_block", "html_block", "definition")
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)  # markdown-it leaves blocks of HTML unparsed


class Line(NamedTuple):
    number: int
    text: str  # as typed, without HTML comments and the markers of its heading, list or quote
    headings: tuple[str, ...]  # those it stands under, outermost first
    inside: tuple[str, ...]  # the blocks around it, as markdown-it names them: blockquote, list_item, fence
    opens_item: bool = False
    cells: dict[str, str] | None = None  # of a table's row, by column heading in lower case

    def cell(self, start: str) -> str | None:
        """The first cell whose column heading starts so."""
        return next((text for column, text in (self.cells or {}).items() if column.startswith(start)), None)


def read_lines(text: str) -> Iterator[Line]:
    """Every line that is neither empty nor hidden."""
    tokens = _parser(inline=False).parse(text)
    headings: dict[str, str] = {}  # by tag, h1 to h6
    inside: list[str] = []
    columns: list[str] = []
    for index, token in enumerate(tokens):
        if token.nesting < 0:
            inside.pop()
            continue
        if token.type == "heading_open":
            headings = {tag: title for tag, title in headings.items() if tag < token.tag}
            headings[token.tag] = _visible(tokens[index + 1])
        place = Line(_first_line(token), "", tuple(headings.values()), (*inside, token.type))
        if token.type == "tr_open" and "thead" in inside:
            columns = [cell.strip("*_ ").lower() for cell in _cells(tokens, index)]
        elif token.type == "tr_open":
            cells = _cells(tokens, index)
            yield place._replace(text=" | ".join(cells), cells=dict(zip(columns, cells, strict=True)))
        elif token.type == "inline" and "table" not in inside:
            yield from _split(token, place._replace(opens_item=tokens[index - 2].type == "list_item_open"))
        elif token.type in _RAW_BLOCKS:
            yield from _split(token, place)
        if token.nesting > 0:
            inside.append(token.type.removesuffix("_open"))
        if token.type == "html_block" and token.content.rfind("<!--") > token.content.rfind("-->"):
            return  # A browser takes the rest of the page for part of the comment.


def code_blocks(text: str) -> Iterator[str]:
    """The content of each block of code, after as many empty lines as keep the numbers of its own."""
    for token in _parser(inline=False).parse(text):
        if token.type in ("fence", "code_block"):
            yield "\n" * (_first_line(token) - 1) + token.content


def plain_lines(text: str) -> Iterator[str]:
    """The lines that show as plain text alone: no code, link, emphasis or HTML is on them."""
    for block in _parser(inline=True).parse(text):
        lines: list[list[Token]] = [[]]
        for token in block.children or []:
            if token.type in _BREAKS:
                lines.append([])
            else:
                lines[-1].append(token)
        for line in lines:
            if line and all(token.type == "text" for token in line):
                yield "".join(token.content for token in line).strip()


def without_markup(line: str) -> str:
    """The words that a line shows, without emphasis or the addresses of links. Code keeps its backticks."""
    words = (token for token in _inline_tokens(line) if token.type in ("text", "code_inline"))
    return "".join(token.content if token.type == "text" else f"`{token.content}`" for token in words)


def _first_line(token: Token) -> int:
    """Of a block's content, counted from 1."""
    start = token.map[0] + 1 if token.map else 0
    return start + 1 if token.type == "fence" else start


def _split(block: Token, first: Line) -> Iterator[Line]:
    for offset, text in enumerate(_visible(block).split("\n")):
        if text.strip():
            opens_item = first.opens_item and offset == 0
            yield first._replace(number=first.number + offset, text=text.strip(), opens_item=opens_item)


def _cells(tokens: list[Token], row_start: int) -> list[str]:
    """A cell is three tokens: its opening, its content and its closing."""
    cells = []
    while tokens[row_start + 1].type != "tr_close":
        cells.append(_visible(tokens[row_start + 2]).strip())
        row_start += 3
    return cells


def _visible(token: Token) -> str:
    """A block's text without its HTML comments. Every line keeps its number."""
    text = token.content
    if token.type == "definition":
        return f"[{token.meta['label']}]: {token.meta['url']}"
    if token.type == "html_block":
        return _HTML_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    if token.type == "inline" and "<!--" in text:
        for html in _inline_tokens(text):
            if html.type == "html_inline" and html.content.startswith("<!--"):
                text = text.replace(html.content, "\n" * html.content.count("\n"))
    return text


def _inline_tokens(text: str) -> list[Token]:
    return _parser(inline=True).parseInline(text)[0].children or []


@cache
def _parser(*, inline: bool) -> MarkdownIt:
    """Most of the time goes to what is inside the blocks, so that is parsed only on demand."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"inline_definitions": True}).enable("table")
    return parser if inline else parser.disable("inline")
