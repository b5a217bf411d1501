"""Files and strings that run in the present shell: `source` and `eval`."""

from functools import partial

from sweepgate.execution.shell.evaluation import mentions
from sweepgate.execution.shell.evaluation.functions import run_unknown_code, unknown_effects
from sweepgate.execution.shell.evaluation.locating import locate
from sweepgate.execution.shell.evaluation.machine import Shell
from sweepgate.execution.shell.evaluation.processes import load_script, run_whole_script
from sweepgate.execution.shell.script import inline_script
from sweepgate.execution.shell.state import ARGUMENTS, State, Variable
from sweepgate.execution.shell.syntax import Command, Node, Unreadable, Word, walk
from sweepgate.execution.shell.trace import Call
from sweepgate.execution.shell.values import EITHER, FOREIGN, HOLE, Fields, Value


def source(shell: Shell, call: Call, state: State) -> int:
    if not shell.follow or len(call.words) < 2:
        shell.record(call, state)
        return EITHER
    paths, outside = locate(shell, call.words[1].values, call, state)
    routes = [partial(source_file, shell, path, call.words[2:]) for path in paths]
    if outside:
        routes.append(partial(run_unknown_code, shell))
    return shell.choose(state, routes) if routes else EITHER


def source_file(shell: Shell, path: str, arguments: Fields, state: State) -> int:
    if shell.focus and not shell.focus.enters(path):
        return EITHER
    script, before = load_script(shell, path), state.get(ARGUMENTS)
    if (depth := shell.stack.count(script)) > 1:
        return unknown_effects(shell, state)
    if arguments:
        state.variables[ARGUMENTS] = Variable.array(arguments)
    if depth:
        state.blur()
    status = run_whole_script(shell, script, state)
    if arguments:
        state.variables[ARGUMENTS] = before.join(state.get(ARGUMENTS))
    return status


def evaluate(shell: Shell, code: Value, call: Call, state: State) -> int:
    """Run a string in the present shell."""
    return shell.choose(state, [partial(_evaluate_text, shell, text, call) for text in sorted(code)])


def _evaluate_text(shell: Shell, text: str, call: Call, state: State) -> int:
    script = inline_script(text, call.at)
    if script not in shell.stack:
        try:
            with shell.using(script=script, stack=[*shell.stack, script]):
                if any(map(_starts_unknown, walk(script.body))):
                    run_unknown_code(shell, state)
                return shell.run(script.body, state)
        except Unreadable:
            mentions.note(shell, [frozenset({text})], call, state, as_code=True)
    return run_unknown_code(shell, state)


def _starts_unknown(node: Node) -> bool:
    """Whether a command of an evaluated string is unknown text, which could be any code."""
    first = node.words[0] if isinstance(node, Command) and node.words else None
    return isinstance(first, Word) and first.text[0] in HOLE + FOREIGN and "/" not in first.text
