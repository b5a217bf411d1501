"""Says where two versions of a file differ in what can matter. Their digests say whether they do."""

import posixpath
from collections.abc import Iterable, Iterator

from sweepgate.core.errors import SweepgateError
from sweepgate.core.revision import SUBMODULE, SYMLINK, Revision
from sweepgate.execution.file_digests import EXISTS, FileDigests, Reader, plain_reader
from sweepgate.execution.live_code import script_fault
from sweepgate.execution.shell.files import PATH_LIKE, SCRIPT_SUFFIXES
from sweepgate.execution.shell.script import script_file
from sweepgate.execution.shell.tokens import written_tokens
from sweepgate.execution.shell_changes import ShellChange
from sweepgate.execution.source_text import is_yaml
from sweepgate.execution.verdicts import ChangeKind, Hunk, LineDiff

_MOST_TRIED = 24  # hunks; each try parses the file again
_UNUSED = "no point of the config reads or runs it"


def judge_file(name: str, before: FileDigests, after: FileDigests) -> Iterator[Hunk]:
    """The hunks of a changed file. At least one is for a person if, and only if, its digest differs."""
    digests = before.of(name), after.of(name)
    if digests[0] == digests[1]:
        yield from harmless_hunks(name, before.revision, after.revision)
        return
    old, new = before.revision.entries.get(name), after.revision.entries.get(name)
    if all(digest is None or digest.startswith(EXISTS) for digest in digests):
        yield Hunk(ChangeKind.HUMAN, "a script tests for this file, which was added, removed or relinked")
    elif SUBMODULE in (old and old.mode, new and new.mode):
        removed, added = ((f"commit {entry.object_id}",) if entry else () for entry in (old, new))
        yield Hunk(ChangeKind.HUMAN, "the submodule moved", None, removed, added)
    elif old and new and SYMLINK in (old.mode, new.mode):
        yield Hunk(ChangeKind.HUMAN, "the link leads elsewhere")
    elif old and new and old.mode != new.mode:
        yield Hunk(ChangeKind.HUMAN, f"the file's mode went from {old.mode} to {new.mode}")
        yield from _differing_hunks(name, before, after) if old.object_id != new.object_id else ()
    else:
        yield from _differing_hunks(name, before, after)


def harmless_hunks(name: str, before: Revision, after: Revision) -> list[Hunk]:
    """For a changed file whose digest is the same."""
    try:
        old, new = before.read(name) or b"", after.read(name) or b""
    except SweepgateError:
        return [Hunk(ChangeKind.UNREACHABLE, _UNUSED)]
    read = plain_reader(name)
    if read and read(old) == read(new):
        return LineDiff(old, new).hunks(ChangeKind.COMMENTS, "only comments or layout differ")
    if name.endswith(SCRIPT_SUFFIXES) and not (change := ShellChange(name, old, new)).fault:
        return change.hunks([], [])
    return LineDiff(old, new).hunks(ChangeKind.UNREACHABLE, _UNUSED)


def is_named_by(name: str, revision: Revision, files: Iterable[str]) -> bool:
    """Whether the code of one of the scripts among the files spells out this file's name."""
    folder, last = posixpath.split(name)
    for path in files:
        if not (path.endswith(SCRIPT_SUFFIXES) and last in revision.search_text(path)):
            continue
        if script_fault(script := script_file(path, revision.read(path) or b"")):
            continue
        texts = (token.text for token in written_tokens(script) if last in token.text)
        ending = f"/{last}" if folder == posixpath.dirname(path) else f"/{name}"
        if any(f"/{word}".endswith(ending) for text in texts for word in PATH_LIKE.findall(text)):
            return True
    return False


def _differing_hunks(name: str, before: FileDigests, after: FileDigests) -> Iterable[Hunk]:
    try:
        old, new = before.revision.read(name), after.revision.read(name)
    except SweepgateError as fault:
        return [Hunk(ChangeKind.HUMAN, fault.findings[0].message.rstrip("."))]
    diff, sides = LineDiff(old, new), (before, after)
    if old is None or new is None:
        return diff.hunks(ChangeKind.HUMAN, f"the file was {'added' if old is None else 'removed'}")
    if not all(side.path.uses(name) for side in sides):
        return diff.hunks(ChangeKind.HUMAN, "the job uses this file in only one of the versions")
    if any(name in side.path.trace.scripts for side in sides) or name.endswith(SCRIPT_SUFFIXES):
        change = ShellChange(name, old, new)
        if change.fault:
            return diff.hunks(ChangeKind.HUMAN, change.fault)
        if all(side.is_followed(name) for side in sides):
            return _with_blame(change.hunks(before.code.tokens(name), after.code.tokens(name)))
    if (read := after.reader(name)) and before.reader(name):
        return _tried_one_by_one(diff, read, old, _reason(name, after))
    return diff.hunks(ChangeKind.HUMAN, _reason(name, after))


def _reason(name: str, side: FileDigests) -> str:
    if side.is_read_as_text(name) and side.reader(name) is None:
        return "a program reads this file as text, so every byte counts"
    if name.endswith(SCRIPT_SUFFIXES):
        return "code differs in a script that is run in a way that cannot be followed"
    if name.startswith(".github/"):
        return "what the workflow hands to the job, or runs in it, differs"
    if is_yaml(name):
        return "values that the config reads differ"
    return "a file that the job uses differs"


def _tried_one_by_one(diff: LineDiff, read: Reader, old: bytes, reason: str) -> list[Hunk]:
    """A hunk is to blame if the digest moves when that hunk alone is made."""
    if not 1 < len(diff.spans) <= _MOST_TRIED:
        return diff.hunks(ChangeKind.HUMAN, reason)
    hunks = [
        diff.hunk(span, ChangeKind.HUMAN, reason)
        if read(diff.old_with(span)) != read(old)
        else diff.hunk(span, ChangeKind.UNREACHABLE, _UNUSED)
        for span in diff.spans
    ]
    return _with_blame(hunks, reason)


def _with_blame(
    hunks: list[Hunk], reason: str = "what bash or Slurm reads of the script differs"
) -> list[Hunk]:
    """The digests differ, so if no one hunk shows why, all are for a person."""
    if any(hunk.verdict is ChangeKind.HUMAN for hunk in hunks):
        return hunks
    return [hunk._replace(verdict=ChangeKind.HUMAN, reason=reason) for hunk in hunks]
