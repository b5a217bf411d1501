"""Writing to stdout and stderr."""

import io
import json
import sys
from typing import TextIO

from sweepgate.core.output import Outcome, actions, markdown, text
from sweepgate.core.output.safety import printable, redact

FORMATS = ("text", "json", "markdown", "github")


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
    elif rendered := (markdown if output_format == "markdown" else text).render(outcome):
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
