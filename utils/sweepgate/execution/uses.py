"""The files and functions that one script or recipe uses by itself, whichever job runs it."""

from typing import NamedTuple

from sweepgate.core.findings import Location
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.execution.recipes import named_files
from sweepgate.execution.shell.focus import Focus, words
from sweepgate.execution.shell.run import Evaluator
from sweepgate.execution.source_text import is_yaml


class FileUse(NamedTuple):
    path: str
    function: str | None = None  # of a sourced file; empty for its top level. None: all of the file


def uses_of(revision: Revision, path: str) -> dict[FileUse, Location]:
    """Where the file first starts, sources or names each other file, in any job that may run it."""
    settings = load_settings(revision)[ExecutionSettings]
    if is_yaml(path):
        return {FileUse(name): Location(path) for name, ours in named_files(revision, settings, path) if ours}
    focus = Focus(lambda _: True, settings.library, lambda _: False, starts=lambda name: name == path)
    evaluator = Evaluator(revision, ["*"], focus)
    evaluator.start(path, None)
    evaluator.run()
    trace = evaluator.trace
    if own := trace.functions & words(revision.search_text(path)) - {call.name for call in trace.calls}:
        evaluator.run_functions(path, sorted(own))  # a helper's functions are called from elsewhere
    uses = {FileUse(name): calls[0].at for name, calls in trace.named.items()}
    for name, at in trace.started_at.items():
        uses[FileUse(name, "" if name in trace.scripts else None)] = at
        if name in trace.scripts:
            called = (call for call in reversed(trace.calls) if call.name in trace.functions)
            uses |= {FileUse(name, call.name): call.at if call.at.path == path else at for call in called}
    return {use: at for use, at in uses.items() if use.path != path}
