"""Remarks that belong to no check: malformed recipes and curves, and small habits of new script lines."""

import re
from collections.abc import Iterator
from posixpath import basename

from sweepgate.checks.golden.curves import curve_faults
from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.files import ChangedFile, is_recipe
from sweepgate.checks.review.scope import Scope
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error, warning
from sweepgate.core.revision import Revision
from sweepgate.execution.golden_files import curve_paths
from sweepgate.execution.recipes import recipe_document
from sweepgate.execution.servers import SERVER
from sweepgate.execution.source_text import code_lines, code_text, is_shell, without_comments

_READS_EP = re.compile(r"\$\{?EP_SIZE|\(\(.*\bEP_SIZE")
_IMPORT = "enroot import"
_MOST_FLAGS_ON_A_LINE = 5


@review_rule(
    "golden-format",
    error,
    warning,
    reason="A golden curve is malformed or incomplete, or it names no source.",
    remedy="Follow the format in [review](review.md).",
)
def file_formats(scope: Scope) -> Iterator[Finding]:
    before, head = scope.change.before, scope.change.head
    for path in sorted(set(scope.change.paths).intersection(curve_paths(head))):
        yield from curve_faults(head, path)
    for file in scope.files:
        if is_recipe(file.path) and (faults := _recipe_faults(head, file.path)):
            old = list(map(_subject, _recipe_faults(before, file.old_path))) if file.old_path else []
            for fault in faults:
                if inherited := _subject(fault) in old:
                    old.remove(_subject(fault))
                yield fault.inherited() if inherited else fault


def _recipe_faults(revision: Revision, path: str) -> list[Finding]:
    try:
        return recipe_document(revision, path).duplicates
    except BadFile as fault:
        return fault.findings


def _subject(fault: Finding) -> str:
    """The start of the message: the rest gives line numbers, which an edit moves."""
    return fault.message.partition(",")[0]


@review_rule(
    "script-style",
    warning,
    reason="Expert parallelism ignores `EP_SIZE`, a server command is on one line, or a launcher never "
    "imports its image.",
    remedy="Follow the message.",
)
def script_style(scope: Scope) -> Iterator[Finding]:
    for file in scope.files:
        if is_shell(file.path) and file.path.startswith("runners/launch_"):
            yield from _launcher(file)
        elif is_shell(file.path) and not re.search("multi_node/|speedbench/", file.path):
            yield from _script(file)


def _script(file: ChangedFile) -> Iterator[Finding]:
    for number, code in file.added.items():
        at = Location(file.path, number)
        if "--enable-expert-parallel" in code and not _READS_EP.search(without_comments(file.text)):
            message = "`--enable-expert-parallel` does not follow the `ep` that the config reports."
            yield warning("script-style", message, at, fix='Pass it only if `[ "$EP_SIZE" -gt 1 ]`.')
        if SERVER.search(code) and code.count(" --") > _MOST_FLAGS_ON_A_LINE:
            fix = "Give each flag a line, so that a diff shows which one changed."
            yield warning("script-style", "The server command is on one line.", at, fix=fix)


def _launcher(file: ChangedFile) -> Iterator[Finding]:
    head = file.change.head
    helpers = (path for path in head.under("runners") if basename(path) in without_comments(file.text))
    line = _unimported_container(file.text)
    is_new = line and not _unimported_container(file.old_text)
    if is_new and not any(_IMPORT in code_text(head, path) for path in helpers):
        message = f"The launcher starts a container but has no `{_IMPORT}`."
        fix = "Import `$IMAGE`, so that the job runs the image that its config reports."
        yield warning("script-style", message, Location(file.path, line), fix=fix)


def _unimported_container(text: str) -> int | None:
    if _IMPORT in without_comments(text):
        return None
    return next((n for n, code in code_lines(text) if re.search(r"--container-image|\.sqsh", code)), None)
