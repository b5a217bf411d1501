"""Sequences, branches, loops and subshells, and the table of how each kind of statement runs."""

from collections.abc import Callable
from functools import partial

from sweepgate.execution.shell import syntax
from sweepgate.execution.shell.evaluation import commands, conditions, functions
from sweepgate.execution.shell.evaluation.expansion import Use, expand, expand_words
from sweepgate.execution.shell.evaluation.machine import LoopExits, Runners, Shell
from sweepgate.execution.shell.evaluation.patterns import matches
from sweepgate.execution.shell.state import EXPORTS_ALL, OUTPUT, Definition, ShellState
from sweepgate.execution.shell.values import EITHER, FALSE, NEVER, TRUE, UNKNOWN, any_of, for_any, negated

_MOST_ROUNDS = 32


class _Loop:
    """`advance` readies a state for the next round, and says whether there is one."""

    def __init__(self, shell: Shell, advance: Callable[[ShellState], int], body: syntax.Node) -> None:
        self._shell, self._advance, self._body = shell, advance, body
        self._undecided = shell.undecided
        self.exits = LoopExits(shell.frame, [], [])

    def run(self, state: ShellState, *, listed: bool = False) -> int:
        """`listed`: the rounds are known and few, so each is taken as it comes."""
        self._shell.jumps.loops.append(self.exits)
        for _ in range(_MOST_ROUNDS + 1):
            before = state.snapshot()
            goes_on = self._round(state)
            if goes_on != TRUE or (not listed and (self.exits.breaks or state.variables == before)):
                break
        first = True
        while goes_on and self._round(later := state.copy()) and state.widen(later, keep_candidates=first):
            first = False
        self._shell.jumps.loops.pop()
        self._shell.undecided = self._undecided
        # A loop that seems endless may be ended by something that is not modelled.
        state.become(self.exits.breaks or [state])
        return EITHER

    def _round(self, state: ShellState) -> int:
        """NEVER if no route leads to another round; otherwise what `advance` gave."""
        goes_on = self._advance(state)
        if goes_on & FALSE:
            self.exits.breaks.append(state.copy())
            self._shell.undecided = self._undecided + 1
        ends = [state] if goes_on & TRUE and self._shell.run(self._body, state) else []
        ends += self.exits.continues
        self.exits.continues.clear()
        state.become(ends)
        return (goes_on or EITHER) if ends else NEVER


def run_while(shell: Shell, node: syntax.While, state: ShellState) -> int:
    def advance(state: ShellState) -> int:
        status = shell.run(node.condition, state)
        return negated(status) if node.until else status

    return _Loop(shell, advance, node.body).run(state)


def run_for(shell: Shell, node: syntax.For, state: ShellState) -> int:
    pending = list(expand_words(shell, node.words, state))
    at = shell.script.at(node.start)

    def next_item(state: ShellState) -> int:
        if not pending:
            return FALSE
        shell.assign(state, node.name, pending.pop(0).values, at)
        return TRUE

    def any_item(state: ShellState) -> int:
        # Naming the loop here would make a cycle, which keeps the whole trace in memory.
        shell.jumps.loops[-1].breaks.append(state.copy())
        shell.assign(state, node.name, any_of(pending), at)
        return EITHER

    listed = len(pending) <= _MOST_ROUNDS and all(field.sure for field in pending)
    return _Loop(shell, next_item if listed else any_item, node.body).run(state, listed=listed)


def _block(shell: Shell, node: syntax.Block, state: ShellState) -> int:
    status = TRUE
    for statement in node.statements:
        if not (status := shell.run(statement, state)):
            break
    return status


def _and_or(shell: Shell, node: syntax.AndOr, state: ShellState) -> int:
    left = shell.run(node.left, state)
    goes_on = TRUE if node.operator == "&&" else FALSE
    if not left & goes_on:
        return left
    stops = [lambda _: negated(goes_on)] if left == EITHER else []
    return shell.choose(state, [partial(shell.run, node.right), *stops])


def _if(shell: Shell, node: syntax.If, state: ShellState) -> int:
    routes: list[tuple[syntax.Block | None, ShellState]] = []
    for condition, body, _, _ in node.clauses:
        holds = shell.run(condition, state) if condition else TRUE
        if holds & TRUE:
            routes.append((body, state.copy() if holds == EITHER else state))
        if not holds & FALSE:
            break
    else:
        routes.append((None, state))
    status, ends = NEVER, []
    shell.undecided += len(routes) > 1
    for block, start in routes:
        if ended := shell.run(block, start) if block else TRUE:
            status |= ended
            ends.append(start)
    shell.undecided -= len(routes) > 1
    state.become(ends)
    return status


def _case(shell: Shell, node: syntax.Case, state: ShellState) -> int:
    subject = expand(shell, node.subject, state)
    status, undecided = NEVER, shell.undecided
    ends: list[ShellState] = []
    testing: list[ShellState] = [state.copy()]  # states that have yet to match
    falling: list[ShellState] = []
    for item in node.items:
        matched = _matches_item(shell, item, subject, testing[0]) if testing else NEVER
        shell.undecided += matched == EITHER
        entering = falling + [start.copy() for start in testing if matched & TRUE]
        testing, falling = testing if matched & FALSE else [], []
        if not entering:
            continue
        entering[0].become(entering)
        if ended := shell.run(item.body, entering[0]):
            status |= ended
            {";;": ends, ";&": falling, ";;&": testing}[item.terminator].append(entering[0])
        if len(testing) > 1:
            testing[0].become(testing)
            del testing[1:]
    shell.undecided = undecided
    state.become(ends + falling + testing)
    if testing:  # a `case` that matches nothing succeeds
        return status | TRUE
    return status if ends or falling else NEVER


def _matches_item(shell: Shell, item: syntax.CaseItem, subject: frozenset[str], state: ShellState) -> int:
    status = FALSE
    for pattern in item.patterns:
        globs = expand(shell, pattern, state, Use.PATTERN)
        matched = shell.tested(for_any(matches, subject, globs), subject, globs)
        matched = matched if shell.decides else EITHER
        shell.trace.statuses[pattern] = shell.trace.statuses.get(pattern, NEVER) | matched
        if matched == TRUE:
            return TRUE
        status |= matched
    return status


def _apart(shell: Shell, body: syntax.Node, state: ShellState) -> None:
    inner = state.copy()
    inner.pop(OUTPUT)
    shell.subshell(partial(shell.run, body), inner)


def _subshell(shell: Shell, node: syntax.Subshell | syntax.Background, state: ShellState) -> int:
    _apart(shell, node.body, state)
    shell.print(state, UNKNOWN)
    return EITHER


def _pipeline(shell: Shell, node: syntax.Pipeline, state: ShellState) -> int:
    for stage in node.stages[:-1]:
        shell.capture(stage, state)
    _apart(shell, node.stages[-1], state)
    shell.print(state, UNKNOWN)
    return EITHER


def _function(shell: Shell, node: syntax.Function, state: ShellState) -> int:
    shell.trace.functions.add(node.name)
    state.functions = state.functions | {node.name: frozenset({Definition(node, shell.script)})}
    # It may be called where its name is not seen: by bash itself, in a child, or through an alias.
    if node.name == "command_not_found_handle" or EXPORTS_ALL in state.variables or not shell.decides:
        functions.call_blindly(shell, [node.name], state)
    return TRUE


RUNNERS: Runners = {
    syntax.Command: commands.run_command,
    syntax.Redirected: commands.run_redirected,
    syntax.Test: conditions.run_test,
    syntax.Calculation: conditions.run_calculation,
    syntax.Block: _block,
    syntax.AndOr: _and_or,
    syntax.If: _if,
    syntax.Case: _case,
    syntax.For: run_for,
    syntax.While: run_while,
    syntax.Subshell: _subshell,
    syntax.Background: _subshell,
    syntax.Pipeline: _pipeline,
    syntax.Function: _function,
    syntax.Group: lambda shell, node, state: shell.run(node.body, state),
    syntax.Not: lambda shell, node, state: negated(shell.run(node.body, state)),
}
