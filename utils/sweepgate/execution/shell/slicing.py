"""Finds the statements that have no say in whether some code runs, so that an evaluation can skip them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sweepgate.execution.shell.focus import words
from sweepgate.execution.shell.script import Script
from sweepgate.execution.shell.syntax import Block, Case, Command, For, Function, If, Node, While

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_READ = re.compile(r"\$\{?[#!]?([A-Za-z_]\w*)", re.ASCII)
_ASSIGNED = re.compile(r"(?<![\w-])([A-Za-z_]\w*)(?:\[[^\]]*\])?[+:]?=(?![=~])", re.ASCII)
_ASSIGNS_ANY = re.compile(r"\b(?:for|read|unset|mapfile|readarray|getopts|let|printf -v) ([^;<\n$]*)")
_LOCAL = re.compile(r"\blocal +((?:\w+ +)*\w+)")
_START = r"(?m)(?:^|[;&|({])\s*"
_MOVES = re.compile(rf"{_START}(?:cd|pushd|popd)\b")
# Skipping `exit 1` only lets more code run, and keeping it would keep every check of the script.
_STEERS = re.compile(
    rf"{_START}(?:(?:source|\.|eval|shopt|alias|shift|set --)(?:\s|$)|exec [a-z]|exit(?![ \t]+[1-9])\b)"
)
_JUMPS = re.compile(r"\b(?:break|continue|return)\b")


class _Statement:
    """Of a compound statement, `text` is only what stands outside its bodies."""

    def __init__(self, script: Script, node: Node, around: tuple["_Statement", ...], text: str) -> None:
        self.script, self.node, self.around, self.text = script, node, around, text
        self.words = words(text)
        self.assigned = {*_ASSIGNED.findall(text), *_NAME.findall(" ".join(_ASSIGNS_ANY.findall(text)))}
        self.assigned -= {*" ".join(_LOCAL.findall(text)).split()}
        self.assigned |= {"PWD"} if _MOVES.search(text) else set()

    def touches(self, changed: Iterable[range]) -> bool:
        first, last = self.script.line(self.node.start), self.script.line(self.node.end - 1)
        return any(lines.start <= last and first < lines.stop for lines in changed)

    @property
    def steers(self) -> bool:
        return not isinstance(self.node, Function) and bool(_STEERS.search(self.text))


class Slice(NamedTuple):
    changed: Mapping[Script, Sequence[range]]  # every script to look at, with the lines that are the goal
    files: frozenset[str]  # a statement that names one of these is a goal too

    def skips(self) -> dict[Node, frozenset[str]]:
        """Each statement that leads to no goal, with the variables that it may set. Raises `Unreadable`.

        Those become unknown where it is skipped, so skipping too much costs only precision.
        """
        statements = [each for script in self.changed for each in _statements(script, script.body, ())]
        functions = [each for each in statements if isinstance(each.node, Function)]
        for each in [*functions * 3, *statements]:  # a call sets what the function sets
            called = (other for other in functions if _name(other) in each.words)
            each.assigned = each.assigned.union(*(other.assigned for other in called))
        kept = _with_what_decides(self._goals(statements), statements)
        return {each.node: frozenset(each.assigned) for each in _skipped(statements, kept)}

    def _goals(self, statements: list[_Statement]) -> list[_Statement]:
        names, goals = set(self.files), dict[_Statement, None]()
        while new := [
            each
            for each in statements
            if each not in goals and (each.touches(self.changed[each.script]) or names & each.words)
        ]:
            goals |= dict.fromkeys(new)
            for each in new:
                if isinstance(each.node, Function):
                    names.add(_name(each))
                elif isinstance(each.node, Command) and not each.node.words and self.files & each.words:
                    names |= each.assigned  # it holds the file's path
        return list(goals)


def _with_what_decides(goals: list[_Statement], statements: list[_Statement]) -> set[_Statement]:
    """What follows a script's last goal cannot decide anything, unless the script is sourced."""
    ends = {each.script: 0 for each in goals if not isinstance(each.node, Function)}
    for each in (each for each in goals if each.script in ends):
        ends[each.script] = max(ends[each.script], each.node.start)
    earlier = [each for each in statements if each.node.start < ends.get(each.script, each.node.end)]
    kept, wanted = set[_Statement](), set[str]()
    pending = [*goals, *(each for each in earlier if each.steers)]
    while pending:
        for each in {outer for inner in pending for outer in (*inner.around, inner)} - kept:
            kept.add(each)
            is_plain = isinstance(each.node, Command) and each.node.words and not each.assigned & wanted
            wanted.update(() if is_plain else _READ.findall(each.text))
        pending = [each for each in earlier if each not in kept and each.assigned & wanted]
    return kept


def _skipped(statements: list[_Statement], kept: set[_Statement]) -> Iterator[_Statement]:
    """A skipped compound statement stands for all that it holds. One that may leave early has to run."""
    for each in statements:
        if _JUMPS.search(each.text) and not isinstance(each.node, Function):
            loops = [outer for outer in each.around if isinstance(outer.node, For | While)]
            kept.update((*each.around, each) if not loops or loops[-1] in kept else ())
    for each in statements:
        for outer in each.around:
            outer.assigned |= each.assigned
    return (each for each in statements if each not in kept and not isinstance(each.node, Function))


def _name(function: _Statement) -> str:
    assert isinstance(function.node, Function)
    return function.node.name


def _statements(script: Script, block: Block, around: tuple[_Statement, ...]) -> Iterator[_Statement]:
    for node in block.statements:
        bodies = _bodies(node)
        inner = [(body.statements[0].start, body.statements[-1].end) for body in bodies if body.statements]
        edges = [node.start, *(edge for span in inner for edge in span), node.end]
        text = "\n".join(script.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        yield (statement := _Statement(script, node, around, re.sub(r"(?m)^[ \t]*#.*", "", text)))
        for body in bodies:
            yield from _statements(script, body, (*around, statement))


def _bodies(node: Node) -> list[Block]:
    """A function has none here: whoever calls it may look at its status or its output."""
    match node:
        case If():
            return [clause.body for clause in node.clauses]
        case Case():
            return [item.body for item in node.items]
        case For(body=Block() as body) | While(body=Block() as body):
            return [body]
    return []
