"""The typed tree of a script. Offsets count characters of `Script.text`; nodes compare by identity."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from sweepgate.execution.shell.values import Fields, Value

DECLARATIONS = frozenset({"export", "local", "declare", "typeset", "readonly"})


class Unreadable(Exception):
    """Text that is not bash, or that the grammar is known to misread."""

    def __init__(self, offset: int, reason: str = "the shell parser cannot read this line") -> None:
        super().__init__(reason)
        self.offset = offset


class Node:
    """Plain classes, because defining twenty dataclasses would cost more than reading a script."""

    start = end = 0

    def spanning(self, start: int, end: int) -> Node:
        self.start, self.end = start, end
        return self


class Text(NamedTuple):
    value: str
    quoted: bool


class Parameter(NamedTuple):
    """`$name` or `${<prefix>name[index]<operator>operand/replacement}`."""

    name: str
    quoted: bool
    prefix: str = ""
    subscript: Word | None = None
    operator: str = ""
    operand: Word | None = None
    replacement: Word | None = None


class Substitution(NamedTuple):
    body: Block
    quoted: bool
    as_file: bool = False  # `<(...)` and `>(...)`


class Arithmetic(NamedTuple):
    expression: Word
    quoted: bool


Part = Text | Parameter | Substitution | Arithmetic


class Word(Node):
    def __init__(self, text: str, parts: list[Part], start: int) -> None:
        self.text, self.parts = text, parts
        self.start, self.end = start, start + len(text)
        self.variables = _plain_variables(parts)
        # What it has expanded to, by the values of `variables`. All the jobs that run the script share these.
        self.values: dict[object, Value] = {}
        self.fields: dict[object, Fields] = {}


def _plain_variables(parts: list[Part]) -> list[str] | None:
    """The variables that a word reads, if it always reads them all, and does and depends on nothing else."""
    names = []
    for part in parts:
        if isinstance(part, Text):
            continue
        if not isinstance(part, Parameter) or not part.name.isidentifier() or part.name == "BASH_SOURCE":
            return None
        has_operands = any(word.variables != [] for word in (part.operand, part.replacement) if word)
        if part.prefix or part.subscript or has_operands or "=" in part.operator:
            return None
        names.append(part.name)
    return names


class Assignment(Node):
    """`name=value`, `name[subscript]+=value` or `name=(items)`."""

    def __init__(self, name: str, value: Word | list[Word], *, append: bool, keyed: bool) -> None:
        self.name, self.value, self.append, self.keyed = name, value, append, keyed


class Redirect(NamedTuple):
    descriptor: str
    operator: str
    target: Word  # for a here-document, its body


@dataclass(eq=False, repr=False)
class Command(Node):
    assignments: list[Assignment] = field(default_factory=list)
    words: list[Word | Assignment] = field(default_factory=list)  # `export` and its kin take assignments
    redirects: list[Redirect] = field(default_factory=list)

    @cached_property
    def is_declaration(self) -> bool:
        return bool(self.words) and isinstance(self.words[0], Word) and self.words[0].text in DECLARATIONS

    @cached_property
    def plain_words(self) -> list[Word]:
        return [word for word in self.words if isinstance(word, Word)]


class Test(Node):
    """One comparison inside `[[ ]]`."""

    def __init__(self, operator: str, *operands: Word) -> None:
        self.operator, self.operands = operator, operands


class Calculation(Node):
    """`(( expression ))`."""

    def __init__(self, expression: Word) -> None:
        self.expression = expression


class Block(Node):
    """Statements in order. They are read on first use, as most of a library never runs."""

    def __init__(self, read: Callable[[], list[Node]]) -> None:
        self._read = read

    @cached_property
    def statements(self) -> list[Node]:
        return self._read()


class Enclosing(Node):
    def __init__(self, body: Node) -> None:
        self.body = body


class Group(Enclosing):
    """`[[ body ]]`, or parentheses inside it."""


class Not(Enclosing):
    """`! body`."""


class Subshell(Enclosing):
    """`( body )`."""


class Background(Enclosing):
    """`body &`."""


class Redirected(Enclosing):
    def __init__(self, body: Node, redirects: list[Redirect]) -> None:
        self.body, self.redirects = body, redirects


class Function(Enclosing):
    def __init__(self, name: str, body: Node) -> None:
        self.name, self.body = name, body


class For(Enclosing):
    def __init__(self, name: str, words: list[Word], body: Node) -> None:
        self.name, self.words, self.body = name, words, body


class While(Enclosing):
    def __init__(self, condition: Node, body: Node, *, until: bool = False) -> None:
        self.condition, self.body, self.until = condition, body, until


class AndOr(Node):
    def __init__(self, left: Node, operator: str, right: Node) -> None:
        self.left, self.operator, self.right = left, operator, right
        self.start, self.end = left.start, max(left.end, right.end)


class Pipeline(Node):
    def __init__(self, stages: list[Node]) -> None:
        self.stages = stages
        self.start, self.end = stages[0].start, max(stage.end for stage in stages)


class Clause(NamedTuple):
    """From an `if`, `elif` or `else` up to the next of them, or to `fi`."""

    condition: Node | None
    body: Block
    start: int
    end: int


class If(Node):
    def __init__(self, clauses: list[Clause]) -> None:
        self.clauses = clauses


class CaseItem(NamedTuple):
    patterns: list[Word]
    body: Block
    terminator: str
    start: int
    end: int


class Case(Node):
    def __init__(self, subject: Word, items: list[CaseItem]) -> None:
        self.subject, self.items = subject, items


def children(node: Node) -> list[Node]:
    """The statements directly inside a statement, less those in its words."""
    match node:
        case Block():
            return node.statements
        case While():
            return [node.condition, node.body]
        case Enclosing():
            return [node.body]
        case AndOr():
            return [node.left, node.right]
        case Pipeline():
            return node.stages
        case If():
            return [part for clause in node.clauses for part in (clause.condition, clause.body) if part]
        case Case():
            return [item.body for item in node.items]
    return []


def walk(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(children(node))
