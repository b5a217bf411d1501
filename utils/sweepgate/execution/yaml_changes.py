"""Judges a changed YAML file by its parsed values, so that anchors count."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from sweepgate.core.errors import BadFile
from sweepgate.core.text import decode
from sweepgate.core.yaml_document import Document, KeyPath
from sweepgate.core.yaml_file import parse_yaml
from sweepgate.execution.line_diff import LineDiff
from sweepgate.execution.path import ExecutionPath, matching
from sweepgate.execution.python_files import is_python
from sweepgate.execution.shell.state import OUTSIDE
from sweepgate.execution.shell.values import any_of, is_known
from sweepgate.execution.verdicts import Hunk, Kind

_OVERRIDE = re.compile("(?:zip_)?override_")
_READ_TWO_WAYS = re.compile(r"yes|no|on|off|[-+]?[0-9][0-9_:.eE+-]*", re.IGNORECASE)


def yaml_hunks(path: str, old: bytes, new: bytes, paths: list[ExecutionPath]) -> list[Hunk]:
    diff = LineDiff(old, new)
    try:
        before, after = (parse_yaml(decode(data, path), path) for data in (old, new))
    except BadFile as fault:
        return diff.hunks(Kind.HUMAN, f"the file cannot be parsed ({fault.findings[0].message.rstrip('.')})")
    is_used = _used_blocks(path, paths)
    old_values, new_values = list(_values(before, before.data)), list(_values(after, after.data))
    if old_values == new_values:
        return diff.hunks(Kind.COMMENTS, "the values are the same")
    old_used, new_used = (
        [v for v in values if not v[0] or is_used(v[0][0])] for values in (old_values, new_values)
    )
    unused = "the block is not one that the config reads"
    if old_used == new_used:
        return diff.hunks(Kind.UNREACHABLE, unused)
    hunks = [
        diff.hunk(span, Kind.HUMAN, "values that the config reads differ")
        if _touches(before, span.old, is_used) or _touches(after, span.new, is_used)
        else diff.hunk(span, Kind.UNREACHABLE, unused)
        for span in diff.spans
    ]
    through_anchor = b"&" in old + new or all(hunk.verdict is not Kind.HUMAN for hunk in hunks)
    return diff.hunks(Kind.HUMAN, "values that the config reads differ") if through_anchor else hunks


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
    selectors = {recipe.selector for each in paths for recipe in each.recipes if recipe.path == path}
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
