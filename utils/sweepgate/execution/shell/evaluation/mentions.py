"""Notes the repository's files that are named to a program, which may read or run them."""

import re
from collections.abc import Iterable
from functools import lru_cache

from sweepgate.execution.shell.evaluation import functions, processes
from sweepgate.execution.shell.evaluation.machine import Shell
from sweepgate.execution.shell.files import PATH_LIKE
from sweepgate.execution.shell.state import State, blurred
from sweepgate.execution.shell.trace import Call
from sweepgate.execution.shell.values import ANY_FIELDS, Value

_COMMENT_LINE = re.compile(r"^[ \t]*# .*\n", re.MULTILINE)


def note(shell: Shell, values: Iterable[Value], call: Call, state: State, *, as_code: bool = False) -> None:
    """`as_code`: the text may be run by a shell that we cannot follow."""
    for value in values:
        if state.functions:
            functions.call_blindly(shell, value, state)
        for text in value:
            for name in _path_like(text):
                for path in shell.find(name, state):
                    _note_path(shell, path, call, state, as_code)


def note_written(shell: Shell, value: Value, state: State) -> None:
    found = (shell.files.inside(text, cwd) for text in value for cwd in state.get("PWD").values)
    shell.trace.written.update(filter(None, found))


def _note_path(shell: Shell, path: str, call: Call, state: State, as_code: bool) -> None:
    if path in shell.files.folders:
        shell.trace.folders.add(path)
        return
    shell.trace.named[path].append(call._replace(variables=state.variables.copy()))
    if as_code and shell.follow and shell.files.is_script(path):
        processes.start_script(shell, path, ANY_FIELDS, blurred(state.exports()))


@lru_cache(maxsize=8192)
def _path_like(text: str) -> list[str]:
    return [name for name in PATH_LIKE.findall(_COMMENT_LINE.sub("", text)) if "/" in name or "." in name]
