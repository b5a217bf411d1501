"""What a task hands back, and its renderers: text, JSON, Markdown and GitHub annotations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sweepgate.core.errors import ExitCode
from sweepgate.core.findings import Finding, errors_in


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str | None = None


@dataclass(frozen=True)
class Verbatim:
    """Text whose lines and spaces matter: a diff, a command, a YAML entry."""

    text: str


Block = str | Table | Verbatim


@dataclass(frozen=True)
class Outcome:
    findings: Sequence[Finding] = ()
    blocks: Sequence[Block] = ()  # for people, shown after the findings
    fields: Mapping[str, Any] = field(default_factory=dict)  # for programs, beside `findings`
    exit_code: ExitCode | None = None  # None: 1 if any finding is an error, else 0

    @property
    def status(self) -> ExitCode:
        if self.exit_code is not None:
            return self.exit_code
        return ExitCode.PROBLEMS if errors_in(self.findings) else ExitCode.OK
