"""Scripts and strings that run in a new shell."""

from collections.abc import Callable
from functools import partial

from sweepgate.execution.shell.evaluation.functions import run_unknown_code, run_until_return
from sweepgate.execution.shell.evaluation.machine import Shell
from sweepgate.execution.shell.script import Script, script_file
from sweepgate.execution.shell.state import ARGUMENTS, BLANKS, State, Variable, Variables
from sweepgate.execution.shell.syntax import Unreadable
from sweepgate.execution.shell.values import ANY_FIELDS, ROOT, Fields

_MOST_STARTS = 4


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
    script = load_script(shell, path)
    arguments = state.variables.pop(ARGUMENTS).fields
    shell.starts[path] += 1
    if shell.starts[path] > _MOST_STARTS:  # it starts itself, so cover every start that is left
        arguments, state = ANY_FIELDS, State({}, {})
    with shell.using(program=f"{ROOT}/{path}", undecided=undecided):
        start(shell, script, partial(run_whole_script, shell, script), arguments, state.variables)


def start(
    shell: Shell, code: object, run: Callable[[State], int], given: Fields, environment: Variables
) -> None:
    if (key := (code, given, frozenset(environment.items()))) not in shell.done:
        shell.done.add(key)
        variables = environment | {ARGUMENTS: Variable.array(given), "IFS": Variable(BLANKS)}
        with shell.using(frame=""):
            shell.subshell(run, State(variables, {}))


def load_script(shell: Shell, path: str) -> Script:
    real = shell.files.revision.real_path(path) or path
    shell.trace.probed.add(path)
    shell.trace.loaded.append(real)
    script = shell.trace.scripts[real] = script_file(real, shell.files.revision.read(real) or b"")
    return script


def run_whole_script(shell: Shell, script: Script, state: State) -> int:
    with shell.using(script=script, stack=[*shell.stack, script]):
        try:
            body = script.body
        except Unreadable as fault:
            shell.doubt(fault.offset, str(fault))
            return run_unknown_code(shell, state)
        return run_until_return(shell, body, state)
