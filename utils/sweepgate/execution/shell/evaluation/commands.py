"""Simple commands: assignments, redirections, and finding what a name calls."""

from collections.abc import Callable
from functools import partial

from sweepgate.execution.shell import syntax
from sweepgate.execution.shell.evaluation import declarations, functions, named_files, programs
from sweepgate.execution.shell.evaluation.builtins import BUILTINS
from sweepgate.execution.shell.evaluation.expansion import expand, expand_words
from sweepgate.execution.shell.evaluation.machine import Shell
from sweepgate.execution.shell.state import OUTPUT, ShellState, Variable
from sweepgate.execution.shell.trace import TracedCall
from sweepgate.execution.shell.values import EITHER, EMPTY, FOREIGN, HOLE, TRUE, UNKNOWN, Value, is_known

_STDOUT = {frozenset({name}) for name in ("/dev/stdout", "/dev/fd/1")}


def run_command(shell: Shell, node: syntax.Command, state: ShellState) -> int:
    if node.is_declaration and state.functions.keys().isdisjoint(syntax.DECLARATIONS):
        return declarations.declare(shell, node, state)
    words = expand_words(shell, node.plain_words, state) if node.words else ()
    shell.command = shell.script, node.start
    if words and not (node.assignments or node.redirects):  # most commands
        return dispatch(shell, TracedCall(shell.script.at(node.start), words, {}), state)
    hidden = {each.name: state.get(each.name) for each in node.assignments} if words else {}
    for assignment in node.assignments:
        declarations.assign(shell, assignment, state, export=bool(words))
    if not (words or node.redirects):
        source = shell.script.text[node.start : node.end]
        return EITHER if "$(" in source or "`" in source else TRUE
    call = _redirect(shell, node.redirects, TracedCall(shell.script.at(node.start), words, {}), state)
    if not words and any(redirect.operator == "<" for redirect in node.redirects):
        shell.print(state, UNKNOWN)  # `$(<file)`
    is_program = any(word.sure for word in words) and words[0].values.isdisjoint(state.functions)
    given = {name: state.get(name) for name in hidden}
    status = _with_output(shell, node.redirects, call, state, partial(dispatch, shell, call))
    for name, old in hidden.items():
        # The assignment outlasts the command if the words vanish, or if a function exports the variable.
        temporary = is_program and state.get(name) is given[name]
        state[name] = old if temporary else state.get(name).join(old).blurred()
    return status


def run_redirected(shell: Shell, node: syntax.Redirected, state: ShellState) -> int:
    call = _redirect(shell, node.redirects, TracedCall(shell.script.at(node.start), (), {}), state)
    routes: list[Callable[[ShellState], int]] = [partial(shell.run, node.body)]
    if any(redirect.operator == "<" for redirect in node.redirects):
        routes.append(lambda _: EITHER)  # if the file cannot be opened, the body is skipped
    return _with_output(shell, node.redirects, call, state, lambda state: shell.choose(state, routes))


def dispatch(shell: Shell, call: TracedCall, state: ShellState, *, with_functions: bool = True) -> int:
    """Run whatever the first word may name. If that word may vanish, the next may be the first."""
    if call.words and (only := call.words[0].only) and only not in state.functions:  # there is one route
        return _BUILTINS.get(only, programs.run_program)(shell, call, state)
    routes: list[Callable[[ShellState], int]] = []
    program = partial(programs.run_program, shell, call)
    for index, word in enumerate(call.words):
        rest = call._replace(words=call.words[index:]) if index else call
        for name in sorted(word.values):
            defined = state.functions.get(name, (None,)) if with_functions else (None,)
            for found in state.definitions(name) if with_functions else ():
                routes.append(partial(functions.call_function, shell, found, rest))
            if None in defined and name in _BUILTINS:
                routes.append(partial(_BUILTINS[name], shell, rest))
            elif None in defined and program not in routes:
                routes.append(program)
            if with_functions and not is_known(name):
                routes += functions.unknown_function(shell, name, state)
        if word.sure:
            break
    return shell.choose(state, routes or [lambda _: EITHER])


def _redirect(
    shell: Shell, redirects: list[syntax.Redirect], call: TracedCall, state: ShellState
) -> TracedCall:
    """The call with its input and outputs."""
    if not redirects:
        return call
    outputs: list[Value] = []
    stdin = None
    for descriptor, operator, target in redirects:
        value = expand(shell, target, state)
        if descriptor.startswith("{"):
            shell.assign(state, descriptor[1:-1], UNKNOWN)
        if operator.startswith("<<"):
            stdin = value
        elif operator in ("<", "<>"):
            named_files.note(shell, [value], call, state)
            shell.trace.redirected.update(path for text in value for path in shell.find(text, state))
        elif not operator.endswith("&"):
            outputs.append(value)
            named_files.note_written(shell, value, state)
    return call._replace(outputs=tuple(outputs), stdin=stdin)


def _with_output(
    shell: Shell,
    redirects: list[syntax.Redirect],
    call: TracedCall,
    state: ShellState,
    run: Callable[[ShellState], int],
) -> int:
    if not redirects:
        return run(state)
    moved = [r for r in redirects if r.descriptor in ("", "1") and r.operator[0] in ">&"]
    captured = state.variables.get(OUTPUT)
    if moved and call.outputs and call.outputs != (frozenset({"/dev/null"}),):
        state[OUTPUT] = Variable(EMPTY)  # what goes to a file may be read again
    status = run(state)
    if moved and captured is None:
        state.pop(OUTPUT)
    elif moved and captured:
        state[OUTPUT] = captured
    if any(r.operator == ">&" and r.target.text != "2" for r in redirects) or _STDOUT & {*call.outputs}:
        shell.print(state, UNKNOWN | EMPTY)
    return status and EITHER


def _command(shell: Shell, call: TracedCall, state: ShellState) -> int:
    """`command`, `builtin` and `time`."""
    if len(call.words) > 2 and call.words[1].only in ("-v", "-V"):
        functions.call_blindly(shell, call.words[2].values, state)
        shell.print(state, frozenset(f"{HOLE}/{name}\n" for name in call.words[2].values) | {FOREIGN})
        return EITHER
    words = call.words[2:] if call.words[1:2] and call.words[1].only in ("-p", "--") else call.words[1:]
    return dispatch(shell, call._replace(words=words), state, with_functions=call.name == "time")


_BUILTINS = BUILTINS | dict.fromkeys(("command", "builtin", "time"), _command)
