"""Writing to stdout and stderr, and the one place where an exception becomes a message and an exit code."""

import io
import json
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TextIO

from sweepgate.core.errors import CannotCheck, ExitCode, SweepgateError
from sweepgate.core.findings import error
from sweepgate.core.output import Outcome, actions, render
from sweepgate.core.output.safety import printable, redact

FORMATS = ("text", "json", "markdown", "github")
_INSTALL_ALL = (
    "Use `./dev`, or a sweepgate that `pip install` set up with its dependencies. "
    "The gate and the pre-commit hook install only what `validate` needs without `--db`."
)


def use_utf8() -> None:
    """Print UTF-8 under any locale."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def show(outcome: Outcome, output_format: str, stream: TextIO | None = None) -> None:
    if output_format == "json":
        findings = [finding.to_json() for finding in outcome.findings]
        print(redact(_indented({"findings": findings, **outcome.fields})), flush=True)
    elif output_format == "github":
        print(printable(actions.render(outcome)), flush=True)
        actions.write_summary(outcome)
    else:
        rendered = render.as_markdown(outcome) if output_format == "markdown" else render.as_text(outcome)
        if rendered:
            say(rendered, stream or sys.stdout)


def _indented(value: object) -> str:
    from msgspec import DecodeError
    from msgspec.json import format as indent

    try:
        return indent(json.dumps(value))  # Asked to indent, `json` takes five times as long.
    except DecodeError:  # a lone surrogate, from a file name that is not UTF-8
        return json.dumps(value, indent=2)


def say(message: str, stream: TextIO) -> None:
    message = printable(message)
    print(actions.inert(message) if actions.in_actions() else message, file=stream, flush=True)


def progress(message: str) -> None:
    """Tell the user what is happening. It goes to stderr, so that stdout stays one result."""
    say(message, sys.stderr)


def drop_stdout() -> None:
    """For when the reader has gone, as with `| head`: Python would complain again as it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def guarded(work: Callable[[], Outcome]) -> Outcome:
    """What `work` returns, or an outcome that says why it stopped."""
    try:
        return work()
    except SweepgateError as failure:
        return stopped(failure)
    except KeyboardInterrupt:
        return Outcome([error("interrupted", "Interrupted.")], exit_code=ExitCode.INTERRUPTED)
    except BrokenPipeError:
        drop_stdout()
        return Outcome()
    except OSError as fault:
        subject = f"{fault.filename}: " if fault.filename else ""
        return stopped(CannotCheck(f"{subject}{fault.strerror or fault}."))
    except Exception as fault:
        if isinstance(fault, ModuleNotFoundError) and fault.name and not fault.name.startswith("sweepgate"):
            message = f"This needs the library `{fault.name}`, which is not installed."
            return stopped(CannotCheck(message, fix=_INSTALL_ALL))
        if os.environ.get("SWEEPGATE_TRACEBACK"):
            raise
        return _report_bug(fault)


def stopped(failure: SweepgateError) -> Outcome:
    return Outcome(failure.findings, exit_code=failure.exit_code)


def join_reports(reports: Iterable[Outcome]) -> Outcome:
    """One outcome from the reports of a task's steps, in which a later field replaces an earlier one.

    If a step fails, its failure is the last report, so what was learnt or written before it is still shown.
    """
    done: list[Outcome] = []
    try:
        for report in reports:
            done.append(report)
    except SweepgateError as failure:
        done.append(stopped(failure))
    return Outcome(
        [finding for report in done for finding in report.findings],
        [block for report in done for block in report.blocks],
        {name: value for report in done for name, value in report.fields.items()},
        next((report.exit_code for report in reversed(done) if report.exit_code is not None), None),
    )


def _report_bug(fault: Exception) -> Outcome:
    import traceback

    from sweepgate.core.cache import cache_dir

    fix = "Run it again with SWEEPGATE_TRACEBACK=1 and report the output."
    with suppress(OSError):
        log = cache_dir() / "crash.log"
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text(redact("".join(traceback.format_exception(fault))), "utf-8", "backslashreplace")
        fix = f"Please report it with {log}."
    message = f"This is a bug in sweepgate: {type(fault).__name__}: {fault}"
    return Outcome([error("internal-error", message, fix=fix)], exit_code=ExitCode.BUG)
