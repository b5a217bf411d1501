"""The shell that every other module here acts on: where it is, what it has seen, and how routes are joined.

A statement changes a `ShellState` in place and returns the statuses it can end with. Whatever is not
modelled is unknown, and an undecided branch is taken both ways, so the trace errs towards "may run".
"""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import repeat
from operator import attrgetter
from typing import Any, NamedTuple

from sweepgate.core import limits
from sweepgate.core.findings import Location
from sweepgate.execution.shell import syntax
from sweepgate.execution.shell.files import SCRIPT_SUFFIXES, Files
from sweepgate.execution.shell.focus import Focus, Reached
from sweepgate.execution.shell.script import Script
from sweepgate.execution.shell.state import OUTPUT, OUTSIDE, ShellState, Variable
from sweepgate.execution.shell.trace import Doubt, Trace, TracedCall
from sweepgate.execution.shell.values import (
    ANY_FIELDS,
    EITHER,
    EMPTY,
    FALSE,
    FOREIGN,
    HOLE,
    NEVER,
    NUMBER,
    ROOT,
    TRUE,
    UNKNOWN,
    Field,
    Value,
    concatenate,
    one,
    unsure,
)

# Bash changes these itself.
_SPECIAL = (
    "? $ ! - _ RANDOM SRANDOM SECONDS LINENO REPLY OPTARG OPTIND OLDPWD BASH_REMATCH PIPESTATUS MAPFILE"
)
_VARIABLES_IN_A_STEP = 1000
_VALUES, _ALL_OUTSIDE = attrgetter("values"), repeat(OUTSIDE)
_NEVER_GENERATED = (*SCRIPT_SUFFIXES, ".py", ".yaml", ".yml")


class TooMuchWork(Exception):
    """The limit on steps is passed."""


class LoopExits(NamedTuple):
    frame: str  # of the function that holds the loop
    breaks: list[ShellState]
    continues: list[ShellState]


class Jumps:
    """The states with which `exit`, `return`, `break` and `continue` leave, kept where they land."""

    def __init__(self) -> None:
        self.exits: list[ShellState] = []
        self.failure: Location | None = None  # the last failing `exit` that was taken to end its route
        self.returns: list[tuple[ShellState, int]] = []
        self.loops: list[LoopExits] = []
        self.traps: list[Callable[[ShellState], int]] = []


Runners = Mapping[type, Callable[["Shell", Any, ShellState], int]]  # how to run each kind of statement


class Shell:
    def __init__(
        self, runners: Runners, files: Files, trace: Trace, harmless: Sequence[str], focus: Focus | None
    ) -> None:
        self._runners = runners
        self.files, self.trace, self.focus = files, trace, focus
        self.harmless = harmless  # globs of outside files that can be sourced without changing our variables
        self.script = Script("", "")
        self.command: tuple[Script, int] | None = None  # the script and offset of the present command
        self.program = ""  # `$0`
        self.jumps = Jumps()
        self.stack: list[object] = []  # the functions and scripts being run
        self.frame = ""  # prefixes what `local` hides in the present function
        self.local_names: set[str] = set()  # that it may have hidden
        self.undecided = 0  # how many undecided branches enclose the present statement
        self.untracked = set(_SPECIAL.split())
        self.readonly: set[str] = set()
        self.decides = True  # false once an option or alias changes the meaning of tests
        self.done: set[object] = set()  # processes and blind calls that need no second look
        self.waiting: dict[str, tuple[ShellState, int]] = {}  # scripts started, and not yet evaluated
        self.starts: Counter[str] = Counter()
        self.steps = 0  # in the present process

    def run(self, node: syntax.Node, state: ShellState) -> int:
        statuses = self.trace.statuses
        if focus := self.focus:
            if node in focus.skips:
                self.trace.skipped.add(node)
                state.make_unknown(focus.skips[node])
                return statuses.setdefault(node, EITHER)
            if node in focus.goals:
                raise Reached(self.trace.steps + self.steps)
        # A branch copies every variable, so a step counts for more where there are very many.
        self.steps += 1 + len(state.variables) // _VARIABLES_IN_A_STEP
        if self.steps > limits.SCRIPT_STEPS:
            raise TooMuchWork
        statuses.setdefault(node, NEVER)
        status = self._runners[type(node)](self, node, state)
        if status and not self.decides:
            status = EITHER
        statuses[node] |= status
        return status

    def choose(self, state: ShellState, routes: Sequence[Callable[[ShellState], int]]) -> int:
        """Take each of the routes from `state`, and join where they end."""
        if len(routes) == 1:
            return routes[0](state)
        status, ends = NEVER, []
        self.undecided += 1
        for route in routes:
            if ended := route(end := state.copy()):
                status |= ended
                ends.append(end)
        self.undecided -= 1
        state.become(ends)
        return status

    def subshell(self, run: Callable[[ShellState], int], state: ShellState) -> Value:
        """Run on a state of its own, with the traps that it sets. Gives what was printed, if that is kept."""
        with self.using(jumps=Jumps()):
            ends = [state] if run(state) else []
            state.become(ends + self.jumps.exits + [end for end, _ in self.jumps.returns])
            for trap in list(self.jumps.traps):
                trap(state)
                self.print(state, UNKNOWN)
        return state.get(OUTPUT).values

    def capture(self, body: syntax.Node, state: ShellState) -> Value:
        inner = state.copy()
        inner[OUTPUT] = Variable(EMPTY)
        return frozenset(text.rstrip("\n") for text in self.subshell(lambda s: self.run(body, s), inner))

    def print(self, state: ShellState, value: Value) -> None:
        if OUTPUT in state.variables:
            state[OUTPUT] = Variable(concatenate([state.variables[OUTPUT].values, value]))

    def read(self, state: ShellState, name: str) -> Variable:
        if name == "0":
            return Variable(one(self.program))
        if name == "BASH_SOURCE":
            return Variable.array((Field(one(f"{ROOT}/{self.script.path}")), *ANY_FIELDS))
        self.trace.reads.add(name)
        variable = state.variables.get(name, OUTSIDE)
        return variable.blurred() if name in self.untracked else variable

    def read_values(self, state: ShellState, names: list[str]) -> Iterable[Value]:
        """Of plain variables, as `Word.variables` lists them."""
        if not self.untracked.isdisjoint(names):
            return [self.read(state, name).values for name in names]
        self.trace.reads.update(names)
        return map(_VALUES, map(state.variables.get, names, _ALL_OUTSIDE))

    def assign(
        self, state: ShellState, name: str, value: Value, at: Location | None = None, *, keyed: bool = False
    ) -> None:
        old = state.get(name)
        if keyed or old.items is not None:
            new = Variable.array(unsure((Field(value, at=at), *old.fields)), at)
        else:
            new = Variable(value, old.exported, at)
        state[name] = new.join(old) if name in self.readonly else new

    def find(self, text: str, state: ShellState) -> Sequence[str]:
        """The files and folders that the text may name, from any folder that the shell may be in."""
        found = self.files.find_from(text, state.variables.get("PWD", OUTSIDE).values)
        if found and NUMBER in text:
            self.trace.asks_number = True
        return found

    def tested(self, status: int, *operands: Value) -> int:
        """The status of a test. It is noted if only `NUMBER` left the test undecided."""
        if status == EITHER:
            text = "".join(text for operand in operands for text in operand)
            self.trace.asks_number |= NUMBER in text and HOLE not in text and FOREIGN not in text
        return status

    def probe(self, text: str, cwd: str) -> int:
        """Whether a file exists. Scripts make files too, so only a missing source file counts as absent."""
        path = self.files.inside(text, cwd)
        found = [path] if path else self.files.find(text, cwd)
        self.trace.probed.update(found)
        self.trace.asks_number |= bool(found) and NUMBER in text
        if path is None:
            return EITHER
        if self.files.revision.exists(path):
            return TRUE if posixpath.splitext(path)[1] and path not in self.trace.removed else EITHER
        among_sources = posixpath.dirname(path) in self.files.folders and path.endswith(_NEVER_GENERATED)
        return FALSE if among_sources and path not in self.trace.written else EITHER

    def record(self, call: TracedCall, state: ShellState) -> None:
        at, words, _, outputs, stdin, _, entered = call
        variables, certain = state.snapshot(), not self.undecided
        self.trace.calls.append(TracedCall(at, words, variables, outputs, stdin, certain, entered))

    def note_start(self, path: str) -> None:
        """The present command starts or sources a script."""
        self.trace.loaded.append(path)
        if self.command and path not in self.trace.started_at:
            self.trace.started_at[path] = self.command[0].at(self.command[1])

    def doubt(self, offset: int, reason: str) -> None:
        self.trace.unresolved[Doubt(self.script.at(offset), reason)] = None

    @contextmanager
    def using(self, **values: Any) -> Iterator[None]:
        before = [(name, getattr(self, name)) for name in values]
        # Going through `__dict__` would slow every later read of an attribute.
        for name, value in values.items():
            setattr(self, name, value)
        try:
            yield
        finally:
            for name, value in before:
                setattr(self, name, value)
