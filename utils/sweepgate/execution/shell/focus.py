"""A quicker evaluation that looks only at some of the code. It never proves two executions the same."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from sweepgate.execution.shell.script import Script
from sweepgate.execution.shell.state import Definition
from sweepgate.execution.shell.syntax import Function, Node

_WORD = re.compile(r"\w[\w.-]*")
_COMMENT = re.compile(r"^[ \t]*#.*|[ \t]#[ \t].*", re.MULTILINE)
_ASSIGNED = re.compile(r"(?<![\w-])([A-Za-z_]\w*)\+?=", re.ASCII)


class Reached(Exception):
    """One of the goals can run."""

    def __init__(self, steps: int) -> None:
        self.steps = steps  # that it took to get there


# Whether a function of the library, by its own code, is worth evaluating.
Matters = Callable[[Definition], bool]


@dataclass(frozen=True, eq=False)
class Focus:
    """Skips files for which `enters` is false, and library functions that lead to none that matters."""

    enters: Callable[[str], bool]
    library: str = ""
    matters: Matters = lambda _: True
    goals: Collection[Node] = ()
    # For a job yet to run: a failing `exit` ends its route, and `unset` of an unknown name is ignored.
    as_written: bool = False
    # A container has only the variables that it is given, and what Python prints from YAML is worked out.
    to_nodes: bool = False
    with_templates: bool = False  # also work out what the workflow gives the job
    starts: Callable[[str], bool] = lambda _: True  # narrows `enters` for a script that is not sourced
    # Statements that are not evaluated, each with the variables that it may set.
    skips: Mapping[Node, Collection[str]] = field(default_factory=dict)

    def effects(self, definition: Definition) -> set[str] | None:
        """The variables that a skipped function may set; None for one that must be evaluated."""
        return _effects(definition, self.matters) if definition.script.path == self.library else None


@lru_cache(maxsize=1024)
def _effects(definition: Definition, matters: Matters) -> set[str] | None:
    called = [Definition(function, definition.script) for function in _closure(*definition)]
    if any(map(matters, called)):
        return None
    text = "\n".join(each.text for each in called)
    return set(_ASSIGNED.findall(text)) - set(re.findall(r"\blocal +(\w+)", text))


def leading_to(script: Script, offsets: Sequence[int]) -> set[str] | None:
    """The names of the functions that may lead to the offsets; None if the top level does."""
    functions = [node for node in script.body.statements if isinstance(node, Function)]
    holding = {node for node in functions for offset in offsets if node.start <= offset < node.end}
    if not all(any(node.start <= offset < node.end for node in holding) for offset in offsets):
        return None
    names = {node.name for node in functions if holding & _closure(node, script)}
    top_level = (node for node in script.body.statements if not isinstance(node, Function))
    return None if any(names & words(script.text[node.start : node.end]) for node in top_level) else names


@lru_cache(maxsize=1024)
def words(code: str) -> frozenset[str]:
    """Names and file names, outside what look like comments."""
    return frozenset(_WORD.findall(_COMMENT.sub("", code)))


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
