"""A script's text and tree, and bash's own word on its syntax."""

from __future__ import annotations

import re
import shutil
import subprocess
from bisect import bisect_right
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from sweepgate.core import limits
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Location
from sweepgate.core.text import byte_order_mark, decode
from sweepgate.execution.shell.parsing.grammar import parse_raw
from sweepgate.execution.shell.parsing.tree import TreeBuilder
from sweepgate.execution.shell.syntax import Block, Unreadable

if TYPE_CHECKING:
    from tree_sitter import Node as Raw


class Script:
    """Any use of `raw` or `body` may raise `Unreadable`."""

    def __init__(self, path: str, text: str, first_line: int = 1, fault: Unreadable | None = None) -> None:
        self.path, self.text, self.first_line, self._fault = path, text, first_line, fault
        self._places: dict[int, Location] = {}

    @cached_property
    def raw(self) -> Raw:
        if self._fault:
            raise self._fault
        if (offset := self.text.find("\r")) >= 0:
            raise Unreadable(offset, "the line ends in CR, which bash takes for part of the command")
        if (offset := self.text.find("\0")) >= 0:
            raise Unreadable(offset, "the line holds a NUL byte, which bash drops or refuses")
        return parse_raw(self.text)

    @cached_property
    def body(self) -> Block:
        return TreeBuilder(self.text, self.raw).block(self.raw.children, 0, len(self.text))

    def line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset) + self.first_line

    def at(self, offset: int) -> Location:
        if offset not in self._places:
            self._places[offset] = Location(self.path, self.line(offset))
        return self._places[offset]

    @cached_property
    def _line_starts(self) -> list[int]:
        return [found.end() for found in re.finditer("\n", self.text)]


@lru_cache(maxsize=512)
def script_file(path: str, data: bytes) -> Script:
    """Equal files share one tree, whichever revision they come from."""
    if len(data) > limits.SCRIPT_BYTES:
        reason = f"the script is larger than the limit of {limits.SCRIPT_BYTES // 2**20} MiB"
    elif byte_order_mark(data):
        reason = "the file starts with a byte order mark, which bash takes for part of a command"
    else:
        try:
            return Script(path, decode(data, path))
        except BadFile as fault:
            reason = f"the file cannot be decoded. {fault.findings[0].message.rstrip('.')}"
    return Script(path, "", fault=Unreadable(0, reason))


@lru_cache(maxsize=512)
def inline_script(text: str, at: Location) -> Script:
    """Code in a string, as `eval` and `bash -c` take it."""
    return Script(at.path, text, at.line or 1)


@lru_cache(maxsize=512)
def bash_rejects(script: Script) -> bool:
    """False on a machine without bash. With `-n`, bash reads the commands and runs none."""
    if (bash := shutil.which("bash")) is None:
        return False
    command, text = [bash, "--norc", "-O", "extglob", "-n"], script.text.encode()
    try:
        done = subprocess.run(command, input=text, env={}, capture_output=True, check=False)
    except OSError:
        return True
    return done.returncode != 0
