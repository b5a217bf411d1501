"""Rendering for GitHub Actions: annotations, the step summary and step outputs."""

import os
from collections.abc import Mapping
from pathlib import Path

from sweepgate.core.errors import CannotCheck
from sweepgate.core.findings import Finding, Severity
from sweepgate.core.output import Outcome
from sweepgate.core.output.render import as_markdown, as_text
from sweepgate.core.output.safety import printable

_LEVELS = {Severity.ERROR: "error", Severity.NOTE: "notice"}
_DATA = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_PROPERTY = _DATA | {":": "%3A", ",": "%2C"}
_SUMMARY_BYTES = 1_000_000  # GitHub drops a summary over 1 MiB


def in_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def render(outcome: Outcome) -> str:
    # GitHub shows ten annotations of each level, so the log repeats them all.
    return "\n".join([*map(_annotation, outcome.findings), inert(as_text(outcome))])


def inert(log: str) -> str:
    """Log text in which the runner obeys no workflow command."""
    if "::" not in log and "##[" not in log:
        return log
    token = os.urandom(16).hex()
    return f"::stop-commands::{token}\n{log}\n::{token}::"


def write_summary(outcome: Outcome) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        data = printable(as_markdown(outcome)).encode()
        if len(data) > _SUMMARY_BYTES:
            data = data[:_SUMMARY_BYTES].rpartition(b"\n")[0] + b"\n\nCut short; the log has the rest."
        _append(Path(path), data + b"\n")


def write_step_outputs(outputs: Mapping[str, str]) -> None:
    """For the later steps of a workflow's job. Outside one it does nothing."""
    if path := os.environ.get("GITHUB_OUTPUT"):
        write_outputs(Path(path), outputs)


def write_outputs(path: Path, outputs: Mapping[str, str]) -> None:
    lines = []
    for name, value in outputs.items():
        if "\n" in value or "\r" in value:
            delimiter = os.urandom(16).hex()
            lines += [f"{name}<<{delimiter}", value, delimiter]
        else:
            lines.append(f"{name}={value}")
    _append(path, "".join(f"{line}\n" for line in lines).encode(errors="replace"))


def _append(path: Path, data: bytes) -> None:
    try:
        with path.open("ab") as stream:
            stream.write(data)
    except OSError as fault:
        raise CannotCheck(f"{path} cannot be written: {fault.strerror}.") from None


def _annotation(finding: Finding) -> str:
    values = {"file": finding.path, "line": finding.line, "title": finding.rule}
    properties = ",".join(f"{name}={_encode(value, _PROPERTY)}" for name, value in values.items() if value)
    message = finding.message + (f"\nFix: {finding.fix}" if finding.fix else "")
    return f"::{_LEVELS.get(finding.severity, 'warning')} {properties}::{_encode(message, _DATA)}"


def _encode(value: object, table: dict[str, str]) -> str:
    return printable(str(value)).translate(str.maketrans(table))
