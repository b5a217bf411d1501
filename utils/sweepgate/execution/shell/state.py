"""The variables and functions of a shell at one point of a script."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import compress
from operator import is_not
from typing import TYPE_CHECKING, NamedTuple

from sweepgate.core.findings import Location
from sweepgate.execution.shell.values import (
    ANY_FIELDS,
    HOLE,
    INHERITED,
    UNSET,
    Field,
    Fields,
    Value,
    any_of,
    cover,
    field_at,
    join_fields,
    one,
    union,
    unsure,
)

if TYPE_CHECKING:
    from sweepgate.execution.shell.script import Script
    from sweepgate.execution.shell.syntax import Function

ARGUMENTS = "@"
# Names that start with a blank are ours: what a substitution has printed, and what `local` has hidden.
OUTPUT = " output"
EXPORTS_ALL = " set -a"  # present where that option may be on; it exports functions too
BLANKS = one(" \t\n")
_USUAL_SEPARATORS = INHERITED | BLANKS
_MOST_ITEMS = 1000


class Variable(NamedTuple):
    values: Value
    exported: bool = False  # on every route here
    at: Location | None = None  # where a script sets it
    items: Fields | None = None  # an array's; `values` is then the first

    @classmethod
    def array(cls, items: Fields, at: Location | None = None) -> Variable:
        if len(items) > _MOST_ITEMS:
            items = (Field(one(HOLE), sure=False),)
        return cls(field_at(items, 0), False, at, items)

    @property
    def fields(self) -> Fields:
        if self.items is not None:
            return self.items
        set_values = self.values - {UNSET}
        return (Field(set_values, UNSET not in self.values, self.at),) if set_values else ()

    def join(self, other: Variable) -> Variable:
        items = None
        if self.items is not None or other.items is not None:
            items = join_fields(self.fields, other.fields)
        at = max(self.at, other.at) if self.at and other.at else self.at or other.at
        return Variable(union(self.values, other.values), self.exported and other.exported, at, items)

    def blurred(self) -> Variable:
        """It may be anything now. The old values stay, as candidates for the names of files."""
        if self.values >= INHERITED and self.items is None:
            return self
        items = (
            None if self.items is None else unsure(f for f in self.items if f not in ANY_FIELDS) + ANY_FIELDS
        )
        return Variable(self.values | INHERITED, self.exported, self.at, items)


OUTSIDE = Variable(INHERITED)  # one that no script has set
Variables = dict[str, Variable]


class Definition(NamedTuple):
    function: Function
    script: Script

    @property
    def text(self) -> str:
        return self.script.text[self.function.start : self.function.end]


class ShellState:
    def __init__(self, variables: Variables, functions: dict[str, frozenset[Definition | None]]) -> None:
        self.variables = variables
        self.functions = functions  # None among them: perhaps not defined. Replaced, never changed.

    def make_unknown(self, names: Iterable[str]) -> None:
        """After code that was not evaluated, and that may have set these variables."""
        self.variables.update({name: self.get(name).blurred() for name in names})

    def copy(self) -> ShellState:
        return ShellState(self.variables.copy(), self.functions)

    def get(self, name: str) -> Variable:
        return self.variables.get(name, OUTSIDE)

    def definitions(self, name: str) -> list[Definition]:
        """In the same order in every process, so that an evaluation always takes the same steps."""
        found = filter(None, self.functions.get(name, ()))
        return sorted(found, key=lambda each: (each.script.path, each.script.first_line, each.function.start))

    @property
    def splits_on_blanks(self) -> bool:
        """Whether no script has changed IFS."""
        return self.variables.get("IFS", OUTSIDE).values <= _USUAL_SEPARATORS

    def blur(self) -> None:
        self.variables = blurred(self.variables)

    def exports(self) -> Variables:
        """What a child process inherits."""
        return {
            name: variable if variable.exported else _unexported(variable)
            for name, variable in self.variables.items()
            if variable.items is None and name[0] != " "
        }

    def become(self, states: Sequence[ShellState]) -> None:
        """Cover each of several routes to one point. With none, the point is never reached."""
        if states:
            joined = ShellState(states[0].variables, states[0].functions)
            for other in states[1:]:
                joined._absorb(other)
            self.variables, self.functions = joined.variables, joined.functions

    def widen(self, later: ShellState, *, keep_candidates: bool) -> bool:
        """Cover a later round of a loop, in a way that must come to rest. True if anything changed."""
        before, functions = self.variables.copy(), self.functions
        self._absorb(later)
        for name, variable in self.variables.items():
            if variable is not (old := before.get(name, OUTSIDE)) and variable != old:
                self.variables[name] = _widened(old, variable, keep_candidates)
        return self.variables != before or self.functions != functions

    def _absorb(self, other: ShellState) -> None:
        ours, theirs = self.variables, other.variables
        shared = len(ours)
        for name in list(compress(ours, map(is_not, ours.values(), map(theirs.get, ours)))):
            ours[name] = ours[name].join(theirs.get(name, OUTSIDE))
            shared -= name not in theirs
        for name in theirs.keys() - ours.keys() if shared < len(theirs) else ():
            ours[name] = theirs[name].join(OUTSIDE)
        if self.functions is not other.functions:
            missing = frozenset({None})
            self.functions = {
                name: self.functions.get(name, missing) | other.functions.get(name, missing)
                for name in self.functions.keys() | other.functions.keys()
            }


@lru_cache(maxsize=8192)
def _unexported(variable: Variable) -> Variable:
    """What a child process has of it. The machine may have exported it before the script set it."""
    return variable if variable.values == {UNSET} else variable.blurred()


def blurred(variables: Variables) -> Variables:
    return {name: variable if name[0] == " " else variable.blurred() for name, variable in variables.items()}


def _widened(old: Variable, new: Variable, keep_candidates: bool) -> Variable:
    kept = new if keep_candidates else old
    values = (
        new.values if new.values == old.values else kept.values | cover(new.values) | (new.values & {UNSET})
    )
    items = new.items
    if items is not None and items != old.items:
        items = (Field(any_of(kept.fields) | {HOLE}, sure=False),)
    return Variable(values, new.exported, old.at, items)
