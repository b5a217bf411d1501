"""A quicker, rougher evaluation that asks only whether certain code is reached. It proves nothing."""

import posixpath
import re
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache

from sweepgate.execution.shell.script import Script
from sweepgate.execution.shell.state import Definition
from sweepgate.execution.shell.syntax import Function, Node

_WORD = re.compile(r"\w[\w.-]*")
_COMMENT = re.compile(r"^[ \t]*#.*|[ \t]#[ \t].*", re.MULTILINE)
_ASSIGNED = re.compile(r"(?<![\w-])([A-Za-z_]\w*)\+?=", re.ASCII)


class Reached(Exception):
    """One of the goals can run, or no steps are left to show that none can."""


class Budget:
    """The statements that several evaluations may take between them."""

    def __init__(self, steps: int) -> None:
        self.steps = steps


class Focus:
    """Skips files for which `enters` is false, and library functions that cannot lead to the offsets."""

    def __init__(
        self,
        library: str,
        path: str,
        offsets: Sequence[int],
        goals: Collection[Node],
        enters: Callable[[str], bool],
        budget: Budget,
    ) -> None:
        self.enters, self._goals, self._budget = enters, goals, budget
        self._library, self._path, self._offsets = library, path, offsets
        self._effects: dict[Function, set[str] | None] = {}

    def visit(self, node: Node) -> None:
        self._budget.steps -= 1
        if node in self._goals or self._budget.steps < 0:
            raise Reached

    def effects(self, definition: Definition) -> set[str] | None:
        """The variables that a skipped function may set; None for one that must be evaluated."""
        function, script = definition
        if script.path != self._library or (self._path == self._library and not self._offsets):
            return None
        if function not in self._effects:
            called = _closure(function, script)
            text = "\n".join(script.text[node.start : node.end] for node in called)
            if self._path == self._library:
                matters = any(node.start <= offset < node.end for node in called for offset in self._offsets)
            else:
                matters = posixpath.basename(self._path) in text
            local = set(re.findall(r"\blocal +(\w+)", text))
            self._effects[function] = None if matters else set(_ASSIGNED.findall(text)) - local
        return self._effects[function]


def leading_to(script: Script, offsets: Sequence[int]) -> set[str] | None:
    """The names of the functions that may lead to the offsets; None if the top level does."""
    functions = [node for node in script.body.statements if isinstance(node, Function)]
    holding = {node for node in functions for offset in offsets if node.start <= offset < node.end}
    if not all(any(node.start <= offset < node.end for node in holding) for offset in offsets):
        return None
    names = {node.name for node in functions if holding & _closure(node, script)}
    top_level = (node for node in script.body.statements if not isinstance(node, Function))
    return None if any(names & words(script.text[node.start : node.end]) for node in top_level) else names


def words(code: str) -> set[str]:
    """Names and file names, outside what look like comments."""
    return set(_WORD.findall(_COMMENT.sub("", code)))


def _closure(function: Function, script: Script) -> set[Function]:
    """The function, and those whose names it holds at any depth."""
    found, pending = set(), [function]
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += _callees(node, script)
    return found


@lru_cache(maxsize=1024)
def _callees(function: Function, script: Script) -> list[Function]:
    names = words(script.text[function.start : function.end])
    return [node for node in script.body.statements if isinstance(node, Function) and node.name in names]
