"""Small habits of benchmark scripts and launchers. They only warn, and only of new lines."""

import re
from collections.abc import Iterator
from posixpath import basename

from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.files import ChangedFile
from sweepgate.checks.review.scope import Scope
from sweepgate.core.findings import Finding, Location, warning
from sweepgate.execution.servers import SERVER
from sweepgate.execution.source_text import code_lines, code_text, is_shell, without_comments

_READS_EP = re.compile(r"\$\{?EP_SIZE|\(\(.*\bEP_SIZE")
_IMPORT = "enroot import"
_MOST_FLAGS_ON_A_LINE = 5


@review_rule(
    "script-style",
    warning,
    reason="Expert parallelism ignores `EP_SIZE`, a server command is on one line, or a launcher never "
    "imports its image.",
    remedy="Follow the message.",
)
def check(scope: Scope) -> Iterator[Finding]:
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
