"""The builtins that change a shell's state or flow, and the few programs whose output names files."""

import re
from collections.abc import Callable
from functools import partial

from sweepgate.execution.shell.evaluation import named_files, printing, programs
from sweepgate.execution.shell.evaluation.arithmetic import calculate, integer
from sweepgate.execution.shell.evaluation.conditions import run_test_command
from sweepgate.execution.shell.evaluation.machine import Shell
from sweepgate.execution.shell.files import absolute
from sweepgate.execution.shell.state import ARGUMENTS, EXPORTS_ALL, ShellState, Variable
from sweepgate.execution.shell.syntax import DECLARATIONS
from sweepgate.execution.shell.trace import TracedCall
from sweepgate.execution.shell.values import (
    EITHER,
    FALSE,
    HOLE,
    NEVER,
    TRUE,
    UNKNOWN,
    UNSET,
    any_of,
    is_known,
    one,
    truth,
    union,
    unsure,
)

_MEANING_OPTIONS = {"nocasematch", "expand_aliases", "lastpipe", "localvar_inherit", "-k", "posix"}
_FOLDERS = " folders"  # what `pushd` has left
_PRINTED = re.compile(r"\bprint\b(.*)")
_ASSIGNS_OR_ECHOES = re.compile(r"""\(f?["'](?:[A-Za-z_]\w*=|echo )""", re.ASCII)
_ONLY_ECHOES = re.compile(r"""\(f?'echo "[^"$`\\]*"'\)\s*""")
_OTHER_OUTPUT = re.compile(r"stdout|subprocess|\bos\.(?:system|write)|pprint")


def _test(shell: Shell, call: TracedCall, state: ShellState) -> int:
    words = call.words[1:-1] if "[" in call.words[0].values else call.words[1:]
    return run_test_command(shell, words, state)


def _exit(shell: Shell, call: TracedCall, state: ShellState) -> int:
    succeeds = len(call.words) == 1 or any(integer(text) in (0, None) for text in call.words[1].values)
    if shell.focus and shell.focus.as_written and not succeeds:
        shell.jumps.failure = call.at
        return NEVER
    shell.jumps.exits.append(state.copy())
    # The job did run, so a failure that seems certain may be our mistake: what follows it stays reachable.
    return NEVER if succeeds else FALSE


def _return(shell: Shell, call: TracedCall, state: ShellState) -> int:
    code = integer(call.words[1].only or "") if len(call.words) > 1 else None
    shell.jumps.returns.append((state.copy(), EITHER if code is None else truth(code % 256 == 0)))
    if not shell.frame:  # outside a function or a sourced file, `return` fails and the script goes on
        return EITHER if shell.program.endswith("/" + shell.script.path) else NEVER
    return NEVER


def _leave_loop(shell: Shell, call: TracedCall, state: ShellState) -> int:
    for loop in shell.jumps.loops if len(call.words) > 1 else shell.jumps.loops[-1:]:
        (loop.breaks if "break" in call.words[0].values else loop.continues).append(state.copy())
    return NEVER if shell.jumps.loops and shell.jumps.loops[-1].frame == shell.frame else EITHER


def _exec(shell: Shell, call: TracedCall, state: ShellState) -> int:
    if not any(word.sure for word in call.words[1:]):
        shell.print(state, UNKNOWN)
        return programs.run_program(shell, call, state)
    programs.run_program(shell, call, state)
    shell.jumps.exits.append(state.copy())
    return NEVER


def _cd(shell: Shell, call: TracedCall, state: ShellState) -> int:
    here = state.get("PWD")
    if call.name != "cd":
        earlier = state.variables.get(_FOLDERS, here)
        state[_FOLDERS] = earlier.join(here)
    targets = [word for word in call.words[1:] if word.only not in ("--", "-P", "-L")]
    goes_back = call.name == "popd" or not targets or "-" in targets[0].values
    if goes_back or call.name == "pushd":
        shell.print(state, UNKNOWN)
    if goes_back:
        places = state.get(_FOLDERS).values - {UNSET}
    else:
        places = frozenset(absolute(text, cwd) for text in targets[0].values for cwd in here.values)
    state["PWD"] = Variable(union(places, frozenset()), exported=True)
    return EITHER


def _set(shell: Shell, call: TracedCall, state: ShellState) -> int:
    texts = [word.only or HOLE for word in call.words[1:]]
    shell.decides &= not _MEANING_OPTIONS.intersection(texts)
    if "allexport" in texts or any(re.fullmatch("-[a-z]*a[a-z]*", text) for text in texts):
        shell.trace.reads.add(HOLE)
        state[EXPORTS_ALL] = Variable(UNKNOWN)
    elif texts == ["+a"]:
        state.pop(EXPORTS_ALL)
    if call.name == "shopt" or texts in ([], ["-o"], ["+o"]):
        shell.print(state, UNKNOWN)
    if call.name == "set" and texts[:1] == ["--"]:
        state[ARGUMENTS] = Variable.array(call.words[2:])
    elif call.name == "set" and not re.fullmatch(
        r"(?:[-+][a-zA-Z]*o \w+ |[-+][a-zA-Z]+ )*", " ".join([*texts, ""])
    ):
        state[ARGUMENTS] = Variable.array(unsure(call.words[1:] + state.get(ARGUMENTS).fields))
    return EITHER


def _shift(shell: Shell, call: TracedCall, state: ShellState) -> int:
    count = integer(call.words[1].only or "") if len(call.words) > 1 else 1
    arguments = state.get(ARGUMENTS).fields
    if count is None or count < 0 or not all(argument.sure for argument in arguments[:count]):
        state[ARGUMENTS] = Variable.array(unsure(arguments))
    elif count <= len(arguments):
        state[ARGUMENTS] = Variable.array(arguments[count:])
    return EITHER


def _unset(shell: Shell, call: TracedCall, state: ShellState) -> int:
    for word in call.words[1:]:
        for text in word.values:
            name = text.partition("[")[0]
            if name in state.functions:
                state.functions = state.functions | {name: state.functions[name] | {None}}
            if not (is_known(name) or (shell.focus and shell.focus.as_written)):
                state.blur()
            elif name.isidentifier():
                sure = word.only == name and call.words[1].only != "-f" and name not in shell.readonly
                plain = sure and not any(key.endswith(f" {name}") for key in state.variables)
                state[name] = Variable(one(UNSET)) if plain else state.get(name).blurred()
    return EITHER


def _read(shell: Shell, call: TracedCall, state: ShellState) -> int:
    """`read` and the others that store into variables they are given the names of."""
    names = call.words[1:]
    if call.name == "wait":
        names = names if any("-p" in word.values for word in names) else ()
    as_array = call.name in ("mapfile", "readarray") or any(re.fullmatch("-r?ar?", t) for t in any_of(names))
    for previous, word in zip(call.words, names, strict=False):
        for name in word.values if previous.only not in ("-t", "-u", "-d") or as_array else ():
            if not is_known(name):
                state.blur()
            elif (name := name.partition("[")[0]).isidentifier():
                shell.assign(state, name, UNKNOWN | state.get(name).values & {UNSET}, keyed=as_array)
    return EITHER


def _let(shell: Shell, call: TracedCall, state: ShellState) -> int:
    calculate(shell, any_of(call.words[1:]), state)
    return EITHER


def _eval(shell: Shell, call: TracedCall, state: ShellState) -> int:
    code = printing.joined(call.words[1:])
    printer = shell.trace.calls[-1] if shell.trace.calls else None
    if code == UNKNOWN and printer and printer.at == call.at and (names := _printed_assignments(printer)):
        state.make_unknown(names)
        shell.print(state, UNKNOWN)
        return EITHER
    return named_files.evaluate(shell, code, call, state)


def _printed_assignments(call: TracedCall) -> set[str] | None:
    """For `eval "$(python -c ...)"`: the variables that it sets, if each printed line names its own."""
    if not call.name.startswith("python") or call.texts[1:2] not in (["-c"], ["-"]):
        return None
    code = "\n".join(any_of(call.words[2:]) | (call.stdin or frozenset()))
    lines = _PRINTED.findall(code)
    if _OTHER_OUTPUT.search(code) or not all(_ASSIGNS_OR_ECHOES.match(line) for line in lines):
        return None
    lines = [line for line in lines if not _ONLY_ECHOES.fullmatch(line)]
    return {name for line in lines for name in re.findall(r"([A-Za-z_]\w*)\+?=", line, re.ASCII)}


def _trap(shell: Shell, call: TracedCall, state: ShellState) -> int:
    words = [word for word in call.words[1:] if word.only != "--"]
    if len(words) < 2 or words[0].only in ("-", "", "-p"):
        shell.print(state, UNKNOWN)
        return EITHER
    script = shell.script

    def handle(now: ShellState) -> int:
        """A signal may come at any time, so the handler sees any values, and what it sets is never known."""
        before = now.copy()
        before.blur()
        after = before.copy()
        with shell.using(script=script, undecided=1):
            shell.subshell(partial(named_files.evaluate, shell, words[0].values, call), after)
        if any(word.only not in ("EXIT", "0") for word in words[1:]):
            shell.untracked.update(n for n, v in after.variables.items() if v is not before.variables.get(n))
        return EITHER

    shell.jumps.traps.append(handle)
    return handle(state)


def _hidden_declaration(shell: Shell, call: TracedCall, state: ShellState) -> int:
    named_files.note(shell, [word.values for word in call.words], call, state)
    state.blur()
    return EITHER


BUILTINS: dict[str, Callable[[Shell, TracedCall, ShellState], int]] = {
    **dict.fromkeys(("[", "test"), _test),
    **dict.fromkeys(("true", ":"), lambda *_: TRUE),
    **dict.fromkeys(("break", "continue"), _leave_loop),
    **dict.fromkeys(("cd", "pushd", "popd"), _cd),
    **dict.fromkeys(("set", "shopt"), _set),
    **dict.fromkeys(("read", "mapfile", "readarray", "getopts", "wait"), _read),
    **dict.fromkeys(("source", "."), named_files.source),
    **dict.fromkeys(DECLARATIONS, _hidden_declaration),
    **printing.PRINTERS,
    "false": lambda *_: FALSE,
    "exit": _exit,
    "return": _return,
    "exec": _exec,
    "shift": _shift,
    "unset": _unset,
    "let": _let,
    "eval": _eval,
    "trap": _trap,
}
