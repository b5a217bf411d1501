"""Judges one changed file against the execution paths before and after. YAML counts by its parsed values."""

import posixpath
import re
from collections.abc import Callable, Iterator
from typing import Any

from sweepgate.core.errors import BadFile, SweepgateError
from sweepgate.core.revision import SUBMODULE, SYMLINK
from sweepgate.core.text import decode
from sweepgate.core.yaml import Document, KeyPath, parse_yaml
from sweepgate.execution.path import ExecutionPath, matching
from sweepgate.execution.python_files import is_python, same_code
from sweepgate.execution.shell.files import PATH_LIKE, SCRIPT_SUFFIXES
from sweepgate.execution.shell.state import OUTSIDE
from sweepgate.execution.shell.tokens import written_tokens
from sweepgate.execution.shell.values import any_of, is_known
from sweepgate.execution.shell_changes import ShellChange
from sweepgate.execution.verdicts import ChangeKind, Hunk, LineDiff

_OVERRIDE = re.compile("(?:zip_)?override_")
_READ_TWO_WAYS = re.compile(r"yes|no|on|off|[-+]?[0-9][0-9_:.eE+-]*", re.IGNORECASE)


def yaml_hunks(path: str, old: bytes, new: bytes, paths: list[ExecutionPath]) -> list[Hunk]:
    diff = LineDiff(old, new)
    try:
        before, after = (parse_yaml(decode(data, path), path) for data in (old, new))
    except BadFile as fault:
        return diff.hunks(
            ChangeKind.HUMAN, f"the file cannot be parsed ({fault.findings[0].message.rstrip('.')})"
        )
    is_used = _used_blocks(path, paths)
    old_values, new_values = list(_values(before, before.data)), list(_values(after, after.data))
    if old_values == new_values:
        return diff.hunks(ChangeKind.COMMENTS, "the values are the same")
    old_used, new_used = (
        [v for v in values if not v[0] or is_used(v[0][0])] for values in (old_values, new_values)
    )
    unused = "the block is not one that the config reads"
    if old_used == new_used:
        return diff.hunks(ChangeKind.UNREACHABLE, unused)
    hunks = [
        diff.hunk(span, ChangeKind.HUMAN, "values that the config reads differ")
        if _touches(before, span.old, is_used) or _touches(after, span.new, is_used)
        else diff.hunk(span, ChangeKind.UNREACHABLE, unused)
        for span in diff.spans
    ]
    # With an anchor, an edit inside an unused block can change a value in a used one.
    through_anchor = b"&" in old + new or all(hunk.verdict is not ChangeKind.HUMAN for hunk in hunks)
    return diff.hunks(ChangeKind.HUMAN, "values that the config reads differ") if through_anchor else hunks


def _values(document: Document, data: Any, keys: KeyPath = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """Every scalar in order. Its spelling counts too if it has a tag, or if readers of YAML differ on it."""
    if isinstance(data, dict | list) and data:
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _values(document, value, (*keys, key))
        return
    source = document.source(*keys) or ""
    spelt = source.startswith("!") or (isinstance(data, str) and _READ_TWO_WAYS.fullmatch(data))
    written = source if spelt or keys in document.disputed else ""
    yield tuple(key if isinstance(key, str) else f"[{key}]" for key in keys), f"{data!r} {written}"


def _used_blocks(path: str, paths: list[ExecutionPath]) -> Callable[[str], bool]:
    selectors = {recipe.selector for each in paths for recipe in each.recipe_files if recipe.path == path}
    if selectors:
        chosen = {selector.partition("[")[0] for selector in selectors if selector}
        whole = None in selectors or any("*" in name or "?" in name for name in chosen)
        return lambda key: whole or key in chosen or not _OVERRIDE.match(key)
    variable = next(
        (name for glob, name in paths[0].settings.keyed_files.items() if matching([path], [glob])), None
    )
    calls = [call for each in paths for call in each.trace.named.get(path, ())]
    if variable is None or not calls:
        return lambda _: True
    names = {text for call in calls for text in call.variables.get(variable, OUTSIDE).values}
    # Python may be told of the file through its environment, and read a block that all models share.
    calls += (call for each in paths for call in each.trace.calls if is_python(call) and call.stdin)
    words = " ".join(text for call in calls for text in any_of(call.words) | (call.stdin or frozenset()))
    open_ended = not all(map(is_known, names))
    return lambda key: (
        open_ended or key in names or bool(re.search(rf"(?<![\w.-]){re.escape(key)}(?![\w.-])", words))
    )


def _touches(document: Document, lines: range, is_used: Callable[[str], bool]) -> bool:
    """Whether the lines fall in a top-level block that is used."""
    starts = sorted((place.line, str(keys[0])) for keys, place in document.places.items() if len(keys) == 1)
    ends = [line for line, _ in starts[1:]] + [lines.stop]
    return any(
        is_used(key) and start < lines.stop and end > lines.start
        for (start, key), end in zip(starts, ends, strict=False)
        if lines
    )


def judge_file(path: str, before: ExecutionPath, after: ExecutionPath) -> list[Hunk] | None:
    """The hunks of a file that differs; None if it is off both paths."""
    sides = [before, after]
    old, new = (side.revision.entries.get(path) for side in sides)
    is_used = any(side.uses(path) or side.may_run_unseen(path) for side in sides)
    is_probed = any(path in side.trace.probed for side in sides)
    if not is_used and is_probed and not (old and new and old.mode == new.mode != SYMLINK):
        return [Hunk(ChangeKind.HUMAN, "a script tests for this file, which was added, removed or relinked")]
    if not is_used and any(_is_named(path, side) for side in sides):
        return [Hunk(ChangeKind.UNREACHABLE, "only code that cannot run for the config names it")]
    if not is_used:
        return None
    if SUBMODULE in (old and old.mode, new and new.mode):
        removed, added = ((f"commit {entry.object_id}",) if entry else () for entry in (old, new))
        return [Hunk(ChangeKind.HUMAN, "the submodule moved", None, removed, added)]
    try:
        contents = [side.revision.read(path) for side in sides]
    except SweepgateError as fault:
        return [Hunk(ChangeKind.HUMAN, fault.findings[0].message.rstrip("."))]
    if not (old and new):
        return LineDiff(*contents).hunks(ChangeKind.HUMAN, f"the file was {'added' if new else 'removed'}")
    mode = []
    if old.mode != new.mode:
        mode.append(Hunk(ChangeKind.HUMAN, f"the file's mode went from {old.mode} to {new.mode}"))
    if SYMLINK in (old.mode, new.mode):
        return mode or [Hunk(ChangeKind.HUMAN, "the link leads elsewhere")]
    if old.object_id == new.object_id:
        return mode
    return mode + _contents(path, contents[0] or b"", contents[1] or b"", sides)


def _contents(path: str, old: bytes, new: bytes, sides: list[ExecutionPath]) -> list[Hunk]:
    traced = [path in side.trace.scripts for side in sides]
    if any(traced) or path.endswith(SCRIPT_SUFFIXES):
        change = ShellChange(path, old, new)
        # Code counts as dead only if each version that may run was evaluated to its end.
        untraced = any(
            side.trace.cut_short
            if path in side.trace.scripts
            else side.uses(path) or side.may_run_unseen(path)
            for side in sides
        )
        if change.fault or change.only_comments or not untraced:
            return change.hunks(*sides)
        return change.diff.hunks(
            ChangeKind.HUMAN, "code differs in a script that is run in a way that cannot be followed"
        )
    if path.endswith((".yaml", ".yml")):
        return yaml_hunks(path, old, new, sides)
    if path.endswith(".py") and same_code(old, new):
        return LineDiff(old, new).hunks(ChangeKind.COMMENTS, "only comments or layout differ")
    return LineDiff(old, new).hunks(ChangeKind.HUMAN, "a file that the job uses differs")


def _is_named(path: str, side: ExecutionPath) -> bool:
    """Whether the code of a script on the path spells out the file's name."""
    folder, name = posixpath.split(path)
    for script in side.trace.scripts.values():
        if name in script.text and not side.trace.unresolved:
            words = (
                word
                for token in written_tokens(script)
                if name in token.text
                for word in PATH_LIKE.findall(token.text)
            )
            beside = folder == posixpath.dirname(script.path)
            if any(f"/{word}".endswith(f"/{name}" if beside else f"/{path}") for word in words):
                return True
    return False
