"""The repository's files that a command names, and the scripts and strings that it runs or sources."""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import lru_cache, partial

from sweepgate.execution.shell.evaluation import functions
from sweepgate.execution.shell.evaluation.functions import run_unknown_code, run_until_return, unknown_effects
from sweepgate.execution.shell.evaluation.machine import Shell
from sweepgate.execution.shell.evaluation.python_output import python_output
from sweepgate.execution.shell.files import PATH_LIKE, SCRIPT_SUFFIXES, Files
from sweepgate.execution.shell.script import Script, inline_script, script_file
from sweepgate.execution.shell.state import ARGUMENTS, BLANKS, ShellState, Variable, Variables, blurred
from sweepgate.execution.shell.syntax import Command, Unreadable, Word, walk
from sweepgate.execution.shell.trace import Doubt, MissingScript, TracedCall
from sweepgate.execution.shell.values import (
    ANY_FIELDS,
    ANY_HOLE,
    EITHER,
    FOREIGN,
    HOLE,
    ROOT,
    UNKNOWN,
    Fields,
    Value,
    only,
    shown,
)

_MOST_STARTS = 4
_PLAIN_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=[^\s;&|$`]*", re.ASCII)
_COMMENT_LINE = re.compile(r"^[ \t]*# .*\n", re.MULTILINE)


def start_script(shell: Shell, path: str, arguments: Fields, environment: Variables) -> None:
    """A new process cannot change its parent, so it waits its turn, and one run covers all its callers."""
    state = ShellState(environment | {ARGUMENTS: Variable.array(arguments)}, {})
    if path in shell.waiting:
        state.become([shell.waiting[path][0], state])
    shell.waiting[path] = state, shell.undecided
    shell.note_start(path)


def run_waiting(shell: Shell, path: str) -> None:
    state, undecided = shell.waiting.pop(path)
    arguments = state.pop(ARGUMENTS).fields
    shell.trace.environments[path] = state.snapshot()
    if shell.focus and not (shell.focus.enters(path) and shell.focus.starts(path)):
        return
    script = load_script(shell, path)
    shell.starts[path] += 1
    if shell.starts[path] > _MOST_STARTS:  # it starts itself, so cover every start that is left
        arguments, state = ANY_FIELDS, ShellState({}, {})
    with shell.using(program=f"{ROOT}/{path}", undecided=undecided):
        start(shell, script, partial(_run_process, shell, script), arguments, state.snapshot())


def _run_process(shell: Shell, script: Script, state: ShellState) -> int:
    status = run_whole_script(shell, script, state)
    if shell.jumps.failure and not (status or shell.jumps.exits):
        shell.trace.failures[script.path] = shell.jumps.failure
    return status


def start(
    shell: Shell, code: object, run: Callable[[ShellState], int], given: Fields, environment: Variables
) -> None:
    if (key := (code, given, frozenset(environment.items()))) not in shell.done:
        shell.done.add(key)
        variables = environment | {ARGUMENTS: Variable.array(given), "IFS": Variable(BLANKS)}
        with shell.using(frame=""):
            shell.subshell(run, ShellState(variables, {}))


def load_script(shell: Shell, path: str) -> Script:
    real = shell.files.revision.real_path(path) or path
    shell.trace.probed.add(path)
    shell.trace.loaded.append(real)
    script = shell.trace.scripts[real] = script_file(real, shell.files.revision.read(real) or b"")
    return script


def run_whole_script(shell: Shell, script: Script, state: ShellState) -> int:
    with shell.using(script=script, stack=[*shell.stack, script]):
        try:
            body = script.body
        except Unreadable as fault:
            shell.doubt(fault.offset, str(fault))
            return run_unknown_code(shell, state)
        return run_until_return(shell, body, state)


def source(shell: Shell, call: TracedCall, state: ShellState) -> int:
    if len(call.words) < 2:
        shell.record(call, state)
        return EITHER
    for writer in shell.trace.calls[-1:]:
        wrote_it = writer.outputs == (call.words[1].values,)
        if wrote_it and (code := python_output(shell, writer, state)) != UNKNOWN:
            return evaluate(shell, code, call, state)
    paths, outside = locate(shell, call.words[1].values, call, state)
    routes = [partial(source_file, shell, path, call.words[2:]) for path in paths]
    if outside:
        names = _mounted_variables(shell, outside[0]) if len(outside) == 1 else None
        routes.append(partial(_set_unknown, names) if names else partial(run_unknown_code, shell))
    return shell.choose(state, routes) if routes else EITHER


def _mounted_variables(shell: Shell, path: str) -> set[str] | None:
    """What a file sets that the job wrote as `NAME=value` lines, and mounted at this path of a container."""
    mount = re.compile(rf".*/([^/:]+):{re.escape(path)}(?::ro)?")
    words = (text for call in shell.trace.calls for word in call.words for text in word.values)
    mounted = filter(None, (mount.fullmatch(text) for text in words if path in text))
    # The name may be partly unknown, so every file that ends as it does is taken for it.
    endings = tuple(ANY_HOLE.split(found[1])[-1] for found in mounted)
    writers = [
        call
        for call in shell.trace.calls
        if any(text.endswith(endings) for output in call.outputs for text in output)
    ]
    if not all(call.texts == ["cat"] and call.stdin for call in writers):
        return None
    lines = [line for call in writers for text in call.stdin or () for line in text.splitlines() if line]
    assigned = list(filter(None, map(_PLAIN_ASSIGNMENT.fullmatch, lines)))
    return {found[1] for found in assigned} if len(assigned) == len(lines) else None


def _set_unknown(names: set[str], state: ShellState) -> int:
    state.make_unknown(names)
    return EITHER


def source_file(shell: Shell, path: str, arguments: Fields, state: ShellState) -> int:
    if shell.focus and not shell.focus.enters(path):
        return EITHER
    shell.note_start(shell.files.revision.real_path(path) or path)
    script, before = load_script(shell, path), state.get(ARGUMENTS)
    if (depth := shell.stack.count(script)) > 1:
        return unknown_effects(shell, state)
    if arguments:
        state[ARGUMENTS] = Variable.array(arguments)
    if depth:
        state.blur()
    status = run_whole_script(shell, script, state)
    if arguments:
        state[ARGUMENTS] = before.join(state.get(ARGUMENTS))
    return status


def evaluate(shell: Shell, code: Value, call: TracedCall, state: ShellState) -> int:
    """Run a string in the present shell."""
    return shell.choose(state, [partial(_evaluate_text, shell, text, call) for text in sorted(code)])


def _evaluate_text(shell: Shell, text: str, call: TracedCall, state: ShellState) -> int:
    script = inline_script(text, call.at)
    if script not in shell.stack:
        try:
            with shell.using(script=script, stack=[*shell.stack, script]):
                if _has_unknown_command(script):
                    run_unknown_code(shell, state)
                return shell.run(script.body, state)
        except Unreadable:
            note(shell, [frozenset({text})], call, state, as_code=True)
    return run_unknown_code(shell, state)


@lru_cache(maxsize=512)
def _has_unknown_command(script: Script) -> bool:
    """Whether a command of an evaluated string is unknown text, which could be any code."""
    names = (node.words[0] for node in walk(script.body) if isinstance(node, Command) and node.words)
    return any(isinstance(n, Word) and n.text[0] in HOLE + FOREIGN and "/" not in n.text for n in names)


def locate(shell: Shell, names: Value, call: TracedCall, state: ShellState) -> tuple[list[str], list[str]]:
    """The repository's files among the names of a script to run, and the other names that may matter."""
    paths: dict[str, None] = {}
    lost = []
    for text in sorted(names):
        found = shell.find(text, state)
        paths |= dict.fromkeys(path for path in sorted(found) if path not in shell.files.folders)
        if not found and not any(fnmatchcase(text, glob) for glob in shell.harmless):
            lost.append(text)
        elif not found and len(names) == 1 and _should_be_ours(shell, text, state):
            _note_missing(shell, text, call, state, is_only_name=True)
    outside = []
    for text in lost:
        if paths and (not text or HOLE not in text.rpartition("/")[2]):
            if text == FOREIGN:  # what a variable holds if the machine overrides it
                outside.append(text)
        elif _should_be_ours(shell, text, state):
            shell.trace.unresolved[Doubt(call.at, f"`{shown(text)}` names no script of this revision")] = None
            _note_missing(shell, text, call, state, is_only_name=len(names) == 1)
        else:
            outside.append(text)
            shell.trace.external[Doubt(call.at, f"runs `{shown(text)}` from outside the repository")] = None
    return list(paths), outside


def _note_missing(
    shell: Shell, text: str, call: TracedCall, state: ShellState, *, is_only_name: bool
) -> None:
    inside = {shell.files.inside(text, cwd) for cwd in state.get("PWD").values}
    name = min(filter(None, inside), default=text)
    certain = is_only_name and only(frozenset({name})) is not None and not shell.undecided
    shell.trace.missing[MissingScript(call.at, name, certain)] = None


def _should_be_ours(shell: Shell, text: str, state: ShellState) -> bool:
    inside = {shell.files.inside(text, cwd) for cwd in state.get("PWD").values} - shell.trace.written
    among_sources = any(step in shell.files.folders for step in text.split("/")[:-1])
    if among_sources and text.endswith(SCRIPT_SUFFIXES) and inside:
        return True
    missing = any(path and path.rpartition("/")[0] in shell.files.folders for path in inside)
    return missing or not text.strip(HOLE + FOREIGN + "/").removesuffix(".sh").strip(HOLE + FOREIGN)


def note(
    shell: Shell, values: Iterable[Value], call: TracedCall, state: ShellState, *, as_code: bool = False
) -> None:
    """`as_code`: the text may be run by a shell that we cannot follow."""
    for value in values:
        functions.call_blindly(shell, value, state)
        for name in _path_like(value):
            for path in shell.find(name, state):
                _note_path(shell, path, call, state, as_code)


def note_written(shell: Shell, value: Value, state: ShellState) -> None:
    shell.trace.written.update(_inside(value, state.get("PWD").values))


@lru_cache(maxsize=4096)
def _inside(value: Value, folders: Value) -> list[str]:
    return list(filter(None, (Files.inside(text, cwd) for text in value for cwd in folders)))


def _note_path(shell: Shell, path: str, call: TracedCall, state: ShellState, as_code: bool) -> None:
    if path in shell.files.folders:
        shell.trace.folders.add(path)
        return
    shell.trace.named[path].append(call._replace(variables=state.snapshot()))
    if as_code and shell.files.is_script(path):
        start_script(shell, path, ANY_FIELDS, blurred(state.exports()))


@lru_cache(maxsize=8192)
def _path_like(value: Value) -> list[str]:
    names = (name for text in value for name in PATH_LIKE.findall(_COMMENT_LINE.sub("", text)))
    return [name for name in names if "/" in name or "." in name]
