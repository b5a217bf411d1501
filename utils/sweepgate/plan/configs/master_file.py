"""Cuts a master file into one block per config, so that only the blocks in question are parsed."""

import re
from functools import cached_property, lru_cache
from typing import Any

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location
from sweepgate.core.yaml_document import Document
from sweepgate.core.yaml_file import parse_yaml
from sweepgate.plan.configs.normalise import normalise

_TOP_LINE = re.compile(r"\n(?=[^ \t\n#])")
_KEY = re.compile(r"([A-Za-z_.][^\s:#]*|[0-9][^\s:#]*-[^\s:#]*|\"[^\"\\\n]*\"|'[^'\n]*'):(?:\s|$)")
_ALIAS = re.compile(r"[:,\[-][ \t]*\*[\w.-]|^[ \t]*\*[\w.-]", re.MULTILINE)
_PREAMBLE = re.compile(r"(?:(?:---)?[ \t]*(?:(?<!-)#.*)?\n)*+")


class Block:
    """One top-level key of a master file and the text under it."""

    def __init__(self, key: str, text: str, at: Location, file_text: str) -> None:
        self.key = key
        self.text = text
        self.at = at
        self._file_text = file_text

    @cached_property
    def stands_alone(self) -> bool:
        """Whether equal text means an equal config; an alias may point into another block."""
        return "*" not in self.text or _ALIAS.search(self.text) is None

    @cached_property
    def document(self) -> Document:
        try:
            return parse_yaml(self.text, self.at.path, self.at.line or 1)
        except BadFile:
            if self.stands_alone:
                raise
        return _whole_file(self._file_text, self.at.path)

    @cached_property
    def data(self) -> Any:
        parsed = self.document.data
        if not isinstance(parsed, dict) or self.key not in parsed:
            raise BadFile(
                f"`{self.key}` cannot be a config key.", self.at, fix="Quote it.", rule="config-schema"
            )
        return normalise(parsed[self.key])


def split_blocks(text: str, path: str) -> list[Block]:
    """In file order, repeated keys included. Raises `BadFile` if the file is no mapping of configs."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")  # as YAML does, so that line ends edit no config
    if any(line_break in text for line_break in "\x85\u2028\u2029"):
        return _parsed_blocks(text, path)
    preamble = _PREAMBLE.match(text)
    first = preamble.end() if preamble else 0
    starts = [first, *(found.end() for found in _TOP_LINE.finditer(text, first))]
    blocks, line = [], text.count("\n", 0, first) + 1
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        key = _KEY.match(text, start)
        if key is None:
            return _parsed_blocks(text, path)
        blocks.append(Block(key[1].strip("\"'"), text[start:end], Location(path, line), text))
        line += text.count("\n", start, end)
    return blocks


def _parsed_blocks(text: str, path: str) -> list[Block]:
    """For a file laid out in any other way, the blocks share one parse of the whole."""
    document = _whole_file(text, path)
    if not isinstance(document.data, dict | None):
        message = "A master file must map config keys to configs."
        raise BadFile(message, document.at(), fix="Start each config with `<key>:`.", rule="config-schema")
    if document.duplicates:
        raise BadFile.of(document.duplicates)
    blocks = [
        Block(str(key), f"{key}:\n  {document.source(key) or text}", document.at(key), text)
        for key in document.data or {}
    ]
    for block in blocks:
        block.document = document
    return blocks


def _whole_file(text: str, path: str) -> Document:
    parsed = _parse_once(text, path)
    if isinstance(parsed, list):
        raise BadFile.of(parsed)
    return parsed


@lru_cache(maxsize=4)
def _parse_once(text: str, path: str) -> Document | list[Finding]:
    """A failure is remembered too, since every block with an alias would meet it again."""
    try:
        return parse_yaml(text, path)
    except BadFile as fault:
        return fault.findings
