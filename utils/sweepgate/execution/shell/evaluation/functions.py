"""Calls of functions, and of code that is unknown and so may call any of them."""

from collections.abc import Callable, Collection
from functools import lru_cache, partial

from sweepgate.execution.shell.evaluation.machine import Shell
from sweepgate.execution.shell.evaluation.patterns import equals
from sweepgate.execution.shell.state import ARGUMENTS, Definition, ShellState, Variable, blurred
from sweepgate.execution.shell.syntax import Node, Unreadable
from sweepgate.execution.shell.trace import TracedCall
from sweepgate.execution.shell.values import ANY_FIELDS, EITHER, FALSE, FOREIGN, UNKNOWN, Fields


def call_function(shell: Shell, definition: Definition, call: TracedCall, state: ShellState) -> int:
    effects = shell.focus.effects(definition) if shell.focus else None
    shell.record(call._replace(entered=effects is None), state)
    if effects is not None:
        state.make_unknown(effects)
        shell.print(state, UNKNOWN)
        return EITHER
    if definition in shell.stack:
        call_blindly(shell, [definition.function.name], state)
        return unknown_effects(shell, state)
    return _enter(shell, definition, call.words[1:], state)


def call_blindly(shell: Shell, names: Collection[str], state: ShellState) -> None:
    """Cover any call of the functions that have these names, with any arguments and variables."""
    if state.functions.keys().isdisjoint(names):
        return
    for name in sorted(state.functions.keys() & names):
        for definition in state.definitions(name):
            skipped = shell.focus and shell.focus.effects(definition) is not None
            if not skipped and (key := (definition, len(state.functions))) not in shell.done:
                shell.done.add(key)
                with shell.using(undecided=1, stack=[]):
                    unknown = ShellState(blurred(state.variables), state.functions)
                    shell.subshell(partial(_enter, shell, definition, ANY_FIELDS), unknown)


def unknown_function(shell: Shell, name: str, state: ShellState) -> list[Callable[[ShellState], int]]:
    """The route by which a command whose name is partly unknown is one of the functions."""
    names = () if name == FOREIGN else _possible_names(name, tuple(state.functions))
    call_blindly(shell, names, state)
    return [partial(unknown_effects, shell)] if names else []


@lru_cache(maxsize=1024)
def _possible_names(name: str, functions: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(known for known in functions if equals(name, known) != FALSE)


def run_until_return(shell: Shell, body: Node, state: ShellState) -> int:
    outer, shell.jumps.returns = shell.jumps.returns, []
    try:
        status = shell.run(body, state)
    except Unreadable as fault:
        shell.doubt(fault.offset, str(fault))
        status = run_unknown_code(shell, state)
    returns, shell.jumps.returns = shell.jumps.returns, outer
    ends = [end for end, _ in returns]
    state.become([state, *ends] if status else ends)
    for _, returned in returns:
        status |= returned
    return status


def run_unknown_code(shell: Shell, state: ShellState) -> int:
    call_blindly(shell, state.functions, state)
    return unknown_effects(shell, state)


def unknown_effects(shell: Shell, state: ShellState) -> int:
    state.blur()
    shell.print(state, UNKNOWN)
    return EITHER


def _enter(shell: Shell, definition: Definition, arguments: Fields, state: ShellState) -> int:
    frame = f" {len(shell.stack)}.{shell.steps} "
    state[frame + ARGUMENTS] = state.get(ARGUMENTS)
    state[ARGUMENTS] = Variable.array(arguments)
    names = {ARGUMENTS}
    with shell.using(
        script=definition.script, frame=frame, local_names=names, stack=[*shell.stack, definition]
    ):
        status = run_until_return(shell, definition.function.body, state)
    for name in names:
        if frame + name in state.variables:
            state[name] = state.pop(frame + name)
    return status
