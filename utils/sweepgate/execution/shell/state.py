"""The variables and functions of a shell at one point of a script."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress, pairwise
from operator import is_not
from typing import TYPE_CHECKING, NamedTuple

import msgspec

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
_ONLY_UNSET = one(UNSET)
_MOST_ITEMS = 1000


class Variable(msgspec.Struct, frozen=True, cache_hash=True, dict=True):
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

    def with_export(self, exported: bool) -> Variable:
        return Variable(self.values, exported, self.at, self.items)

    def blurred(self) -> Variable:
        """It may be anything now. The old values stay, as candidates for the names of files."""
        return self._blurred or self

    @cached_property
    def _blurred(self) -> Variable | None:
        if self.values >= INHERITED and self.items is None:
            return None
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


Functions = dict[str, frozenset[Definition | None]]  # None among them: perhaps not defined


class ShellState:
    """Copies share their variables until one is set, as most branches and commands set none."""

    def __init__(self, variables: Variables, functions: Functions) -> None:
        self.variables = variables  # only to read; to keep them, take a `snapshot`
        self._own: Variables | None = None  # the same mapping, while nothing else holds it
        self.functions = functions  # replaced, never changed

    def get(self, name: str) -> Variable:
        return self.variables.get(name, OUTSIDE)

    def __setitem__(self, name: str, variable: Variable) -> None:
        (self._own or self._writable())[name] = variable

    def pop(self, name: str) -> Variable:
        return self._writable().pop(name) if name in self.variables else OUTSIDE

    def make_unknown(self, names: Iterable[str]) -> None:
        """After code that was not evaluated, and that may have set these variables."""
        for name in names:
            self[name] = self.get(name).blurred()

    def snapshot(self) -> Variables:
        """The variables as they are now. They must not be changed."""
        self._own = None
        return self.variables

    def copy(self) -> ShellState:
        self._own = None
        return ShellState(self.variables, self.functions)

    def definitions(self, name: str) -> list[Definition]:
        """In the same order in every process, so that an evaluation always takes the same steps."""
        found = filter(None, self.functions.get(name, ()))
        return sorted(found, key=lambda each: (each.script.path, each.script.first_line, each.function.start))

    @property
    def splits_on_blanks(self) -> bool:
        """Whether no script has changed IFS."""
        return self.variables.get("IFS", OUTSIDE).values <= _USUAL_SEPARATORS

    def blur(self) -> None:
        self.variables = self._own = blurred(self.variables)

    def exports(self) -> Variables:
        """What a child process inherits. The machine may have exported a variable before it was set."""
        return {
            name: variable if variable.exported or variable.values == _ONLY_UNSET else variable.blurred()
            for name, variable in self.variables.items()
            if variable.items is None and name[0] != " "
        }

    def become(self, states: Sequence[ShellState]) -> None:
        """Cover each of several routes to one point. With none, the point is never reached."""
        if len(states) == 1 and states[0] is self:
            return
        routes = [(state.snapshot(), state.functions) for state in states]
        if routes:
            (self.variables, self.functions), self._own = routes[0], None
        # What a route shares with the one before it is covered already.
        for (covered, _), (variables, functions) in pairwise(routes):
            self._join(_differing(covered, variables), variables, functions)

    def widen(self, later: ShellState, *, keep_candidates: bool) -> bool:
        """Cover a later round of a loop, in a way that must come to rest. True if anything changed."""
        before, functions = self.snapshot(), self.functions
        self._join(names := _differing(before, later.variables), later.variables, later.functions)
        for name in names:
            if (variable := self.variables[name]) != (old := before.get(name, OUTSIDE)):
                self[name] = _widened(old, variable, keep_candidates)
        return self.variables != before or self.functions != functions

    def _join(self, names: list[str], variables: Variables, functions: Functions) -> None:
        for name in names:
            self[name] = self.variables.get(name, OUTSIDE).join(variables.get(name, OUTSIDE))
        if self.functions is not functions:
            missing = frozenset({None})
            self.functions = {
                name: self.functions.get(name, missing) | functions.get(name, missing)
                for name in self.functions.keys() | functions.keys()
            }

    def _writable(self) -> Variables:
        if self._own is None:
            self.variables = self._own = self.variables.copy()
        return self._own


def _differing(ours: Variables, theirs: Variables) -> list[str]:
    """The names that do not stand for the very same variable in both."""
    if ours is theirs:
        return []
    names = list(compress(ours, map(is_not, ours.values(), map(theirs.get, ours))))
    shared = len(ours) - len(names) + sum(map(theirs.__contains__, names))
    return [*names, *theirs.keys() - ours.keys()] if shared < len(theirs) else names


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
