"""Reads the reuse command in the text of a comment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_BREAKS = ("softbreak", "hardbreak")


@dataclass(frozen=True)
class Command:
    run_id: int | None = None  # None: bare, so the newest successful sweep is meant

    def text(self, word: str) -> str:
        return word if self.run_id is None else f"{word} {self.run_id}"


def read_command(body: str, word: str) -> Command | None:
    """The last visible line that is just `word`, or `word` and a run id."""
    if word not in body:
        return None
    form = re.compile(rf"{re.escape(word)}(?:[ \t\xa0]+([1-9][0-9]{{0,18}}))?")
    # A line must be the command both as typed and as shown, which rules out quotes, lists and headings.
    typed = {line.strip() for line in body.splitlines()}
    found = [match for line in _plain_lines(body) if line in typed and (match := form.fullmatch(line))]
    if not found:
        return None
    return Command(int(found[-1][1]) if found[-1][1] else None)


def near_miss(body: str, word: str) -> str | None:
    """A line that looks meant as the command, for a comment in which `read_command` finds none."""
    lines = (line.strip() for line in body.splitlines())
    return next((line for line in lines if line.strip("`*_").lower().startswith(word.lower())), None)


def _plain_lines(body: str) -> Iterator[str]:
    """The lines that a reader sees as plain text: not code, and not inside an HTML comment."""
    for block in _markdown().parse(body):
        line = ""
        for token in block.children or []:
            if token.type in _BREAKS:
                yield line.strip()
                line = ""
            else:
                line += token.content if token.type == "text" else "\0"
        yield line.strip()


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark")
