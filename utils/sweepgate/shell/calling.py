"""Running other shell code: functions, sourced files, strings and new processes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from sweepgate.shell import mentions
from sweepgate.shell.locating import locate
from sweepgate.shell.patterns import equals
from sweepgate.shell.script import Script, inline_script, script_file
from sweepgate.shell.state import ARGUMENTS, BLANKS, Definition, State, Variable, Variables, blurred
from sweepgate.shell.syntax import Command, Node, Unreadable, Word, walk
from sweepgate.shell.trace import Call
from sweepgate.shell.values import (
    ANY_FIELDS,
    EITHER,
    FALSE,
    FOREIGN,
    HOLE,
    ROOT,
    UNKNOWN,
    Fields,
    Value,
)

if TYPE_CHECKING:
    from sweepgate.shell.interpreter import Shell


_MOST_STARTS = 4


def call_function(shell: Shell, definition: Definition, call: Call, state: State) -> int:
    mentions.record(shell, call, state)
    if shell.focus and (effects := shell.focus.effects(definition)) is not None:
        state.variables.update({name: state.get(name).blurred() for name in effects})
        shell.print(state, UNKNOWN)
        return EITHER
    if definition in shell.stack:
        call_blindly(shell, [definition.function.name], state)
        return _unknown_effects(shell, state)
    return _enter(shell, definition, call.words[1:], state)


def call_blindly(shell: Shell, names: Iterable[str], state: State) -> None:
    """Cover any call of the functions that have these names, with any arguments and variables."""
    for name in state.functions.keys() & names:
        for definition in filter(None, state.functions[name]):
            skipped = shell.focus and shell.focus.effects(definition) is not None
            if not skipped and (key := (definition, len(state.functions))) not in shell.done:
                shell.done.add(key)
                with shell.using(undecided=1, stack=[]):
                    unknown = State(blurred(state.variables), state.functions)
                    shell.subshell(partial(_enter, shell, definition, ANY_FIELDS), unknown)


def unknown_function(shell: Shell, name: str, state: State) -> list[Callable[[State], int]]:
    """The route by which a command whose name is partly unknown is one of the functions."""
    names = [known for known in state.functions if name != FOREIGN and equals(name, known) != FALSE]
    call_blindly(shell, names, state)
    return [partial(_unknown_effects, shell)] if names else []


def source(shell: Shell, call: Call, state: State) -> int:
    if not shell.follow or len(call.words) < 2:
        mentions.record(shell, call, state)
        return EITHER
    paths, outside = locate(shell, call.words[1].values, call, state)
    routes = [partial(source_file, shell, path, call.words[2:]) for path in paths]
    if outside:
        routes.append(partial(_unknown_code, shell))
    return shell.choose(state, routes) if routes else EITHER


def evaluate(shell: Shell, code: Value, call: Call, state: State) -> int:
    """Run a string in the present shell."""
    return shell.choose(state, [partial(_evaluate_text, shell, text, call) for text in sorted(code)])


def start_script(shell: Shell, path: str, arguments: Fields, environment: Variables) -> None:
    """A new process cannot change its parent, so it waits its turn, and one run covers all its callers."""
    state = State(environment | {ARGUMENTS: Variable.array(arguments)}, {})
    if path in shell.waiting:
        state.become([shell.waiting[path][0], state])
    shell.waiting[path] = state, shell.undecided
    shell.trace.loaded.append(path)


def run_waiting(shell: Shell, path: str) -> None:
    state, undecided = shell.waiting.pop(path)
    if shell.focus and not shell.focus.enters(path):
        return
    script = _load(shell, path)
    arguments = state.variables.pop(ARGUMENTS).fields
    shell.starts[path] += 1
    if shell.starts[path] > _MOST_STARTS:  # it starts itself, so cover every start that is left
        arguments, state = ANY_FIELDS, State({}, {})
    with shell.using(program=f"{ROOT}/{path}", undecided=undecided):
        start(shell, script, partial(_run_script, shell, script), arguments, state.variables)


def start(
    shell: Shell, code: object, run: Callable[[State], int], given: Fields, environment: Variables
) -> None:
    if (key := (code, given, frozenset(environment.items()))) not in shell.done:
        shell.done.add(key)
        variables = environment | {ARGUMENTS: Variable.array(given), "IFS": Variable(BLANKS)}
        with shell.using(frame=""):
            shell.subshell(run, State(variables, {}))


def _enter(shell: Shell, definition: Definition, arguments: Fields, state: State) -> int:
    frame = f" {len(shell.stack)}.{shell.steps} "
    state.variables[frame + ARGUMENTS] = state.get(ARGUMENTS)
    state.variables[ARGUMENTS] = Variable.array(arguments)
    with shell.using(script=definition.script, frame=frame, stack=[*shell.stack, definition]):
        status = _until_return(shell, definition.function.body, state)
    for hidden in [name for name in state.variables if name.startswith(frame)]:
        state.variables[hidden.removeprefix(frame)] = state.variables.pop(hidden)
    return status


def _until_return(shell: Shell, body: Node, state: State) -> int:
    outer, shell.jumps.returns = shell.jumps.returns, []
    try:
        status = shell.run(body, state)
    except Unreadable as fault:
        shell.doubt(fault.offset, str(fault))
        status = _unknown_code(shell, state)
    returns, shell.jumps.returns = shell.jumps.returns, outer
    state.become([state] * bool(status) + [end for end, _ in returns])
    for _, returned in returns:
        status |= returned
    return status


def _load(shell: Shell, path: str) -> Script:
    real = shell.files.revision.real_path(path) or path
    shell.trace.probed.add(path)
    shell.trace.loaded.append(real)
    script = shell.trace.scripts[real] = script_file(real, shell.files.revision.read(real) or b"")
    return script


def _run_script(shell: Shell, script: Script, state: State) -> int:
    with shell.using(script=script, stack=[*shell.stack, script]):
        try:
            body = script.body
        except Unreadable as fault:
            shell.doubt(fault.offset, str(fault))
            return _unknown_code(shell, state)
        return _until_return(shell, body, state)


def source_file(shell: Shell, path: str, arguments: Fields, state: State) -> int:
    if shell.focus and not shell.focus.enters(path):
        return EITHER
    script, before = _load(shell, path), state.get(ARGUMENTS)
    if (depth := shell.stack.count(script)) > 1:
        return _unknown_effects(shell, state)
    if arguments:
        state.variables[ARGUMENTS] = Variable.array(arguments)
    if depth:
        state.blur()
    status = _run_script(shell, script, state)
    if arguments:
        state.variables[ARGUMENTS] = before.join(state.get(ARGUMENTS))
    return status


def _evaluate_text(shell: Shell, text: str, call: Call, state: State) -> int:
    script = inline_script(text, call.at)
    if script not in shell.stack:
        try:
            with shell.using(script=script, stack=[*shell.stack, script]):
                if any(map(_starts_unknown, walk(script.body))):
                    _unknown_code(shell, state)
                return shell.run(script.body, state)
        except Unreadable:
            mentions.note(shell, [frozenset({text})], call, state, as_code=True)
    return _unknown_code(shell, state)


def _starts_unknown(node: Node) -> bool:
    """Whether a command of an evaluated string is unknown text, which could be any code."""
    first = node.words[0] if isinstance(node, Command) and node.words else None
    return isinstance(first, Word) and first.text[0] in HOLE + FOREIGN and "/" not in first.text


def _unknown_code(shell: Shell, state: State) -> int:
    call_blindly(shell, state.functions, state)
    return _unknown_effects(shell, state)


def _unknown_effects(shell: Shell, state: State) -> int:
    state.blur()
    shell.print(state, UNKNOWN)
    return EITHER
