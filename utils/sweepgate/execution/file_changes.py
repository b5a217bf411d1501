"""Judges one changed file against the execution paths before and after."""

import posixpath

from sweepgate.core.errors import SweepgateError
from sweepgate.core.revision import SUBMODULE, SYMLINK
from sweepgate.execution.line_diff import LineDiff
from sweepgate.execution.path import ExecutionPath
from sweepgate.execution.python_files import same_code
from sweepgate.execution.shell.files import PATH_LIKE, SCRIPT_SUFFIXES
from sweepgate.execution.shell.tokens import written_tokens
from sweepgate.execution.shell_changes import ShellChange
from sweepgate.execution.verdicts import Hunk, Kind
from sweepgate.execution.yaml_changes import yaml_hunks


def judge_file(path: str, before: ExecutionPath, after: ExecutionPath) -> list[Hunk] | None:
    """The hunks of a file that differs; None if it is off both paths."""
    sides = [before, after]
    old, new = (side.revision.entries.get(path) for side in sides)
    is_used = any(side.uses(path) or side.may_run_unseen(path) for side in sides)
    is_probed = any(path in side.trace.probed for side in sides)
    if not is_used and is_probed and not (old and new and old.mode == new.mode != SYMLINK):
        return [Hunk(Kind.HUMAN, "a script tests for this file, which was added, removed or relinked")]
    if not is_used:
        named = any(_is_named(path, side) for side in sides)
        return (
            [Hunk(Kind.UNREACHABLE, "only code that cannot run for the config names it")] if named else None
        )
    if SUBMODULE in (old and old.mode, new and new.mode):
        removed, added = ((f"commit {entry.object_id}",) if entry else () for entry in (old, new))
        return [Hunk(Kind.HUMAN, "the submodule moved", None, removed, added)]
    try:
        contents = [side.revision.read(path) for side in sides]
    except SweepgateError as fault:
        return [Hunk(Kind.HUMAN, fault.findings[0].message.rstrip("."))]
    if not (old and new):
        return LineDiff(*contents).hunks(Kind.HUMAN, f"the file was {'added' if new else 'removed'}")
    mode = [Hunk(Kind.HUMAN, f"the file's mode went from {old.mode} to {new.mode}")] * (old.mode != new.mode)
    if SYMLINK in (old.mode, new.mode):
        return mode or [Hunk(Kind.HUMAN, "the link leads elsewhere")]
    return (
        mode
        if old.object_id == new.object_id
        else mode + _contents(path, contents[0] or b"", contents[1] or b"", sides)
    )


def _contents(path: str, old: bytes, new: bytes, sides: list[ExecutionPath]) -> list[Hunk]:
    traced = [path in side.trace.scripts for side in sides]
    if any(traced) or path.endswith(SCRIPT_SUFFIXES):
        change = ShellChange(path, old, new)
        untraced = any(
            side.trace.cut_short
            if path in side.trace.scripts
            else side.uses(path) or side.may_run_unseen(path)
            for side in sides
        )
        if change.fault or change.only_comments or not untraced:
            return change.hunks(*sides)
        return change.diff.hunks(
            Kind.HUMAN, "code differs in a script that is run in a way that cannot be followed"
        )
    if path.endswith((".yaml", ".yml")):
        return yaml_hunks(path, old, new, sides)
    if path.endswith(".py") and same_code(old, new):
        return LineDiff(old, new).hunks(Kind.COMMENTS, "only comments or layout differ")
    return LineDiff(old, new).hunks(Kind.HUMAN, "a file that the job uses differs")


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
