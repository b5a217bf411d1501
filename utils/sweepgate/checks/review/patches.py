"""The patches to the serving stack that a file makes, by itself or through the files it names."""

import re
from collections.abc import Iterator
from functools import lru_cache
from posixpath import basename, commonpath
from typing import NamedTuple

from sweepgate.checks.review.files import is_diff, is_live
from sweepgate.checks.review.targets import (
    WriteTarget,
    judge_diff,
    judge_python,
    judge_start_hook,
    judge_write,
)
from sweepgate.checks.review.writes import PYTHON_WRITE, WriteKind, writes_in
from sweepgate.core.findings import Location
from sweepgate.core.revision import Revision
from sweepgate.core.settings.sections import Patching
from sweepgate.execution.listing import Listing
from sweepgate.execution.source_text import files_called, is_shell

MAY_PATCH = re.compile(
    r"patch|\bapply\b|cherry-pick|clone|(?:sed|perl) .{0,80}-\w{0,4}i|install|setup\.py|sitecustomize"
    r"|-packages|-workspace/|/app/|__file__|__path__|find_spec|sysconfig|sys\.argv"
)
_FILE_NAME = re.compile(r"(?<![\w.+-])[\w.+-]+\.(?:sh|py|patch|diff)\b")
_SETUP_SCRIPT = re.compile(r"(?:setup_script:|SETUP_SCRIPT=|--setup-script[ =])\s*[\"']?([\w./-]+\.\w+)")

listing = lru_cache(maxsize=64)(Listing)


class Patch(NamedTuple):
    at: Location
    verdict: WriteTarget
    source: str  # its text, by which it is recognised in another revision
    function: str = ""
    diff_names: tuple[str, ...] = ()  # the patch files that it applies


def own_patches(revision: Revision, path: str, policy: Patching) -> Iterator[Patch]:
    text = revision.search_text(path)
    if is_diff(path):
        yield from _whole_file(path, 1, judge_diff(text, policy), text)
    elif basename(path) == "sitecustomize.py":
        yield from _whole_file(path, 1, judge_start_hook(f"{path}\n{text}", policy), text)
    elif path.endswith(".py") and (write := PYTHON_WRITE.search(text)):
        yield from _whole_file(path, text.count("\n", 0, write.start()) + 1, judge_python(text, policy), text)
    elif is_shell(path) and MAY_PATCH.search(text):
        yield from _shell_patches(revision, path, text, policy)


def called_patches(revision: Revision, path: str, line: str, policy: Patching) -> Iterator[Patch]:
    """The certain patches of the files that a line names. A library's functions count only if called."""
    for name in _FILE_NAME.findall(line):
        for called in _files_named(revision, name, path):
            caller = revision.search_text(path) if re.match(r"source |\. ", line) else None
            for patch in own_patches(revision, called, policy):
                if patch.verdict.certain and (caller is None or patch.function in caller):
                    yield patch


def foreign_setup_script(revision: Revision, path: str, line: str) -> str | None:
    """The setup script that a line selects, if this repository does not hold it."""
    found = _SETUP_SCRIPT.search(line)
    return found[1] if found and not _files_named(revision, basename(found[1]), path) else None


def _whole_file(path: str, line: int, verdict: WriteTarget | None, text: str) -> list[Patch]:
    return [Patch(Location(path, line), verdict, text)] if verdict else []


def _shell_patches(revision: Revision, path: str, text: str, policy: Patching) -> Iterator[Patch]:
    script = listing(path, text)
    for write in writes_in(script):
        names = tuple(name for name in _FILE_NAME.findall(write.content) if is_diff(name))
        diffs = write.content + _diffs(revision, path, script, names) if write.kind is WriteKind.DIFF else ""
        if verdict := judge_write(write, policy, diffs):
            source = " ".join(f"{write.statement.text} {diffs}".split())
            at = Location(path, write.statement.line)
            yield Patch(at, verdict, source, write.statement.function, names)
    for line in script.unreadable:
        verdict = WriteTarget(False, "cannot be read as bash, and so may patch the engine")
        yield Patch(Location(path, line), verdict, "\n".join(filter(MAY_PATCH.search, text.split("\n"))))


def yaml_line_patches(revision: Revision, at: Location, code: str, policy: Patching) -> Iterator[Patch]:
    """Recipes, workflows and settings hold single commands, and mounts."""
    if MAY_PATCH.search(code):
        value = re.sub(r"^(?:- +)?(?:[\w-]+: +)?[\"']?|[\"']$", "", code)
        command = f"run -v {value}" if re.fullmatch(r"[$/]\S+:/\S+", value) else value
        patches = _shell_patches(revision, at.path, command, policy)
        yield from (patch._replace(at=at) for patch in patches if patch.verdict.certain)


def _diffs(revision: Revision, path: str, script: Listing, names: tuple[str, ...]) -> str:
    """The text of these patch files, whether they are committed or the script writes them."""
    committed = (revision.search_text(file) for name in names for file in _files_named(revision, name, path))
    written = (item.stdin for item in script.statements for out in item.outputs if basename(out) in names)
    return "\n".join(("", *committed, *written))


def _files_named(revision: Revision, name: str, near: str) -> list[str]:
    """Of several files with one name, the nearest."""
    paths = [path for path in files_called(revision, name) if is_live(path) and path != near]
    return sorted(paths, key=lambda path: len(commonpath([path, near])))[-1:]
