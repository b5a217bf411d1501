"""Sequences, branches and subshells, and the table of how each kind of statement runs."""

from functools import partial

from sweepgate.execution.shell import syntax
from sweepgate.execution.shell.evaluation import commands, conditions, functions, loops
from sweepgate.execution.shell.evaluation.expansion import expand
from sweepgate.execution.shell.evaluation.machine import Runners, Shell
from sweepgate.execution.shell.evaluation.patterns import matches
from sweepgate.execution.shell.evaluation.quoting import Use
from sweepgate.execution.shell.state import OUTPUT, Definition, State
from sweepgate.execution.shell.values import EITHER, FALSE, NEVER, TRUE, UNKNOWN, for_any, negated


def _block(shell: Shell, node: syntax.Block, state: State) -> int:
    status = TRUE
    for statement in node.statements:
        if not (status := shell.run(statement, state)):
            break
    return status


def _and_or(shell: Shell, node: syntax.AndOr, state: State) -> int:
    left = shell.run(node.left, state)
    goes_on = TRUE if node.operator == "&&" else FALSE
    if not left & goes_on:
        return left
    stops = [lambda _: negated(goes_on)] if left == EITHER else []
    return shell.choose(state, [partial(shell.run, node.right), *stops])


def _if(shell: Shell, node: syntax.If, state: State) -> int:
    routes: list[tuple[syntax.Block | None, State]] = []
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


def _case(shell: Shell, node: syntax.Case, state: State) -> int:
    subject = expand(shell, node.subject, state)
    status, undecided = NEVER, shell.undecided
    ends: list[State] = []
    testing: list[State] = [state.copy()]  # states that have yet to match
    falling: list[State] = []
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
    return (status | TRUE * bool(testing)) if ends or falling or testing else NEVER


def _matches_item(shell: Shell, item: syntax.CaseItem, subject: frozenset[str], state: State) -> int:
    status = FALSE
    for pattern in item.patterns:
        matched = for_any(matches, subject, expand(shell, pattern, state, Use.PATTERN))
        matched = matched if shell.decides else EITHER
        shell.trace.statuses[pattern] = shell.trace.statuses.get(pattern, NEVER) | matched
        if matched == TRUE:
            return TRUE
        status |= matched
    return status


def _apart(shell: Shell, body: syntax.Node, state: State) -> None:
    inner = state.copy()
    inner.variables.pop(OUTPUT, None)
    shell.subshell(partial(shell.run, body), inner)


def _subshell(shell: Shell, node: syntax.Subshell | syntax.Background, state: State) -> int:
    _apart(shell, node.body, state)
    shell.print(state, UNKNOWN)
    return EITHER


def _pipeline(shell: Shell, node: syntax.Pipeline, state: State) -> int:
    for stage in node.stages[:-1]:
        shell.capture(stage, state)
    _apart(shell, node.stages[-1], state)
    shell.print(state, UNKNOWN)
    return EITHER


def _function(shell: Shell, node: syntax.Function, state: State) -> int:
    shell.trace.functions.add(node.name)
    state.functions = state.functions | {node.name: frozenset({Definition(node, shell.script)})}
    # It may be called where its name is not seen: by bash itself, in a child, or through an alias.
    if node.name == "command_not_found_handle" or shell.exports_all or not shell.decides:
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
    syntax.For: loops.run_for,
    syntax.While: loops.run_while,
    syntax.Subshell: _subshell,
    syntax.Background: _subshell,
    syntax.Pipeline: _pipeline,
    syntax.Function: _function,
    syntax.Group: lambda shell, node, state: shell.run(node.body, state),
    syntax.Not: lambda shell, node, state: negated(shell.run(node.body, state)),
}
