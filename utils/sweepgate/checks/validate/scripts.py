"""Scripts are saved in a form that bash can run."""

import re
from collections.abc import Iterator
from functools import partial

from sweepgate.checks.registry import rule
from sweepgate.checks.validate.config_files import blamed
from sweepgate.checks.validate.validation import Validation
from sweepgate.core.findings import Finding, Location, error
from sweepgate.core.revision import Revision
from sweepgate.core.text import byte_order_mark

# At a comment's end, CR is harmless.
_CODE_ENDING_IN_CR = re.compile(rb"^(?![ \t]*#(?!!)).*\r$", re.MULTILINE)
_FIX = "Save the script as UTF-8 without a byte order mark, and with LF line ends."


@rule(
    "script-encoding",
    error,
    reason="Bash takes a byte order mark, or the CR of a Windows line end, for part of a command.",
    remedy=_FIX,
)
def bash_can_read_the_scripts(validation: Validation) -> Iterator[Finding]:
    # Most changes are of YAML alone, and need not pay for importing the shell reader.
    paths = [path for path in validation.change.paths if not path.endswith(".yaml")]
    if not paths:
        return
    from sweepgate.checks.review.files import can_run
    from sweepgate.execution.source_text import is_shell

    for path in paths:
        if is_shell(path) and can_run(path):
            yield from blamed(validation.change, partial(_faults, path))


def _faults(path: str, revision: Revision) -> Iterator[Finding]:
    data = revision.read(path) or b""
    if byte_order_mark(data):
        yield error(
            "script-encoding", "The script starts with a byte order mark.", Location(path, 1), fix=_FIX
        )
    if found := _CODE_ENDING_IN_CR.search(data):
        at = Location(path, data.count(b"\n", 0, found.start()) + 1)
        yield error("script-encoding", "The script has Windows (CRLF) line ends.", at, fix=_FIX)
