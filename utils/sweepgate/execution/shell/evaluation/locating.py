"""Finds the script that a command is to run, or reports why it cannot."""

from fnmatch import fnmatchcase

from sweepgate.execution.shell.evaluation.machine import Shell
from sweepgate.execution.shell.files import SCRIPT_SUFFIXES
from sweepgate.execution.shell.state import State
from sweepgate.execution.shell.trace import Call, Doubt
from sweepgate.execution.shell.values import FOREIGN, HOLE, Value, shown


def locate(shell: Shell, names: Value, call: Call, state: State) -> tuple[list[str], list[str]]:
    """The repository's files among the names of a script to run, and the other names that may matter."""
    paths: dict[str, None] = {}
    lost = []
    for text in sorted(names):
        found = shell.find(text, state)
        paths |= dict.fromkeys(path for path in sorted(found) if path not in shell.files.folders)
        lost += [] if found or any(fnmatchcase(text, glob) for glob in shell.harmless) else [text]
    outside = []
    for text in lost:
        if paths and (not text or HOLE not in text.rpartition("/")[2]):
            outside += [text] * (text == FOREIGN)  # what a variable holds if the machine overrides it
        elif _should_be_ours(shell, text, state):
            shell.trace.unresolved[Doubt(call.at, f"`{shown(text)}` names no script of this revision")] = None
        else:
            outside.append(text)
            shell.trace.external[Doubt(call.at, f"runs `{shown(text)}` from outside the repository")] = None
    return list(paths), outside


def _should_be_ours(shell: Shell, text: str, state: State) -> bool:
    inside = {shell.files.inside(text, cwd) for cwd in state.get("PWD").values} - shell.trace.written
    among_sources = any(step in shell.files.folders for step in text.split("/")[:-1])
    if among_sources and text.endswith(SCRIPT_SUFFIXES) and inside:
        return True
    missing = any(path and path.rpartition("/")[0] in shell.files.folders for path in inside)
    return missing or not text.strip(HOLE + FOREIGN + "/").removesuffix(".sh").strip(HOLE + FOREIGN)
