"""What the drop-in scripts share: the error boundary, and a flag type."""

import argparse
import sys
from collections.abc import Callable, Iterable

from sweepgate.core.errors import ExitCode
from sweepgate.core.findings import Finding
from sweepgate.core.output import Outcome, console
from sweepgate.core.output.console import guarded
from sweepgate.core.scalars import as_positive
from sweepgate.core.startup import tune_gc


def run_script(work: Callable[[], int | None]) -> int:
    """Run a script's body. As in InferenceX, every failure exits 1; argparse exits 2 by itself."""
    tune_gc()
    console.use_utf8()
    outcome = guarded(lambda: Outcome(exit_code=ExitCode.PROBLEMS if work() else ExitCode.OK))
    report(outcome.findings)
    return min(outcome.status, 1)


def report(findings: Iterable[Finding]) -> None:
    """Print findings on stderr as `ERROR: path:line: message fix`."""
    for finding in findings:
        place = f"{finding.location}: " if finding.location else ""
        line = f"{finding.severity.upper()}: {place}{finding.message} {finding.fix or ''}"
        console.say(line.rstrip(), sys.stderr)


def positive(text: str) -> int:
    if (number := as_positive(text)) is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return number
