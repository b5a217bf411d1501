"""Expected failures, each with its exit code. Any other exception is our bug."""

from collections.abc import Sequence
from enum import IntEnum
from typing import ClassVar, Self

from sweepgate.core.findings import Finding, Location, error


class ExitCode(IntEnum):
    OK = 0
    PROBLEMS = 1
    COULD_NOT_CHECK = 2
    NEEDS_PERSON = 3
    BUG = 70
    INTERRUPTED = 130


class SweepgateError(Exception):
    """Stops a task. The boundary prints `findings` and exits with `exit_code`."""

    exit_code: ClassVar[ExitCode]
    default_rule: ClassVar[str]

    def __init__(
        self, message: str, at: Location | None = None, *, fix: str | None = None, rule: str | None = None
    ) -> None:
        super().__init__(message if at is None else f"{at}: {message}")
        self.findings = [error(rule or self.default_rule, message, at, fix=fix)]

    @classmethod
    def of(cls, findings: Sequence[Finding]) -> Self:
        """One failure that reports several findings."""
        failure = cls(findings[0].message, findings[0].location)
        failure.findings = list(findings)
        return failure


class Refused(SweepgateError):
    """The input was examined and is wrong."""

    exit_code = ExitCode.PROBLEMS
    default_rule = "refused"


class BadFile(Refused):
    """A file cannot be decoded or parsed, or passes a limit."""

    default_rule = "unreadable-file"


class CannotCheck(SweepgateError):
    """No verdict was reached: wrong usage, a missing ref, no network."""

    exit_code = ExitCode.COULD_NOT_CHECK
    default_rule = "could-not-check"


class NeedsPerson(SweepgateError):
    """Only a person can decide whether to go on."""

    exit_code = ExitCode.NEEDS_PERSON
    default_rule = "needs-person"
