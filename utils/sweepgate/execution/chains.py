"""How a job comes to a changed line: each place on the way, from its launcher on."""

from typing import NamedTuple

from sweepgate.core.change import Change
from sweepgate.core.findings import Location
from sweepgate.execution.file_changes import judge_file
from sweepgate.execution.path import ExecutionPath
from sweepgate.execution.python_files import with_imports
from sweepgate.execution.reach_digests import both_versions
from sweepgate.execution.shell.syntax import Function, walk
from sweepgate.execution.verdicts import ChangeKind


class Chain(NamedTuple):
    places: tuple[Location, ...]  # the last is the change
    reason: str


def chain_to(change: Change, path: str, key: str) -> Chain | None:
    """None if the change turns out not to reach the config, once it is evaluated without a limit."""
    if (versions := both_versions(change, path, key)) is None:
        return Chain(
            (Location(path, change.first_changed_line(path)),), "every job of its kind uses this file"
        )
    before, after = versions
    hunks = (hunk for hunk in judge_file(path, before, after) if hunk.verdict is ChangeKind.HUMAN)
    if (hunk := next(hunks, None)) is None:
        return None
    side = after if after.of(path) else before
    places = [Location(path, hunk.line)]
    while (place := _caller(side.path, places[0])) and place not in places:
        places.insert(0, place)
    return Chain(tuple(places), hunk.reason)


def _caller(path: ExecutionPath, at: Location) -> Location | None:
    """What calls the function that holds the place; else what starts, sources or names its file."""
    trace = path.trace
    if (script := trace.scripts.get(at.path)) and at.line and not trace.unresolved:
        for node in walk(script.body):
            if isinstance(node, Function) and script.line(node.start) <= at.line <= script.line(node.end - 1):
                return next(
                    (call.at for call in trace.calls if call.name == node.name), trace.started_at.get(at.path)
                )
    if at.path in path.launchers:
        return None
    if at.path in trace.started_at:
        return trace.started_at[at.path]
    if any(recipe.path == at.path for recipe in path.recipe_files):
        handed = (call.at for call in trace.calls if call.name == "srtctl" and "apply" in call.texts)
        return next(handed, Location(path.launchers[0]) if path.launchers else None)
    if calls := trace.named.get(at.path):
        return calls[0].at
    return _namer(path, at.path)


def _namer(path: ExecutionPath, name: str) -> Location | None:
    """The recipe that names the file, or the Python program that imports it."""
    last = name.rpartition("/")[2]
    for recipe in filter(None, (recipe.path for recipe in path.recipe_files)):
        for number, line in enumerate(path.revision.search_text(recipe).split("\n"), 1):
            if last in line.partition("#")[0]:
                return Location(recipe, number)
    importers = (other for other in path.trace.named if name in with_imports(path.revision, [other]))
    return next(map(Location, importers), None)
