"""Reads the sections and tables of a Markdown file, with their lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_RULER = re.compile(r"[\s|:-]+")


class Line(NamedTuple):
    number: int
    text: str
    headings: tuple[str, ...]  # those it stands under, outermost first


class TableRow(NamedTuple):
    line: Line
    cells: dict[str, str]  # by column heading, in lower case

    def cell(self, start: str) -> str | None:
        """The first cell whose column heading starts so."""
        return next((text for column, text in self.cells.items() if column.startswith(start)), None)


def visible(text: str) -> str:
    """Without HTML comments. Every line keeps its number."""
    return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)


def body_lines(text: str) -> Iterator[Line]:
    """Every visible line but the headings."""
    headings: dict[int, str] = {}
    fenced = False
    for number, line in enumerate(visible(text).split("\n"), 1):
        fenced ^= line.lstrip().startswith("```")
        if not fenced and (heading := _HEADING.match(line)):
            level = len(heading[1])
            headings = {outer: title for outer, title in headings.items() if outer < level}
            headings[level] = heading[2].strip()
        else:
            yield Line(number, line.strip(), tuple(headings.values()))


def table_rows(lines: list[Line]) -> Iterator[TableRow]:
    columns: list[str] = []
    for line in lines:
        cells = [cell.strip() for cell in re.split(r"(?<!\\)\|", line.text.removeprefix("|"))]
        if len(cells) < 2:
            columns = []
        elif not columns:
            columns = [cell.strip("*_ ").lower() for cell in cells]
        elif not _RULER.fullmatch(line.text):
            yield TableRow(line, dict(zip(columns, cells + [""] * len(columns), strict=False)))
