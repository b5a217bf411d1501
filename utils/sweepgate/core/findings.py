"""The one type in which every rule reports."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple


class Severity(StrEnum):
    ERROR = "error"
    HUMAN = "human"
    WARNING = "warning"
    NOTE = "note"

    def __call__(
        self,
        rule: str,
        message: str,
        at: Location | None = None,
        *,
        fix: str | None = None,
        related: Iterable[Location] = (),
        configs: Iterable[str] = (),
    ) -> Finding:
        """A finding of this severity: `error("rule-id", "what is wrong", at, fix="what to do")`."""
        path, line = at or (None, None)
        return Finding(rule, self, message, path, line, fix, tuple(related), tuple(configs))


error, human, warning, note = Severity.ERROR, Severity.HUMAN, Severity.WARNING, Severity.NOTE


class Location(NamedTuple):
    path: str
    line: int | None = None

    def __str__(self) -> str:
        return self.path if self.line is None else f"{self.path}:{self.line}"


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    message: str
    path: str | None = None
    line: int | None = None
    fix: str | None = None
    related: tuple[Location, ...] = ()
    configs: tuple[str, ...] = ()  # all that it is about, where the message may name only the first few

    @property
    def location(self) -> Location | None:
        return None if self.path is None else Location(self.path, self.line)

    def as_severity(self, severity: Severity) -> Finding:
        return replace(self, severity=severity)

    def inherited(self) -> Finding:
        """The same fault as the base's own: a note, which fails nothing."""
        return replace(self, severity=Severity.NOTE, message=f"Already on the base: {self.message}")

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Finding:
        related = tuple(Location(**at) for at in fields["related"])
        configs = tuple(fields.get("configs", ()))
        return replace(cls(**fields), severity=Severity(fields["severity"]), related=related, configs=configs)

    def to_json(self) -> dict[str, object]:
        return {
            "rule": self.rule,
            "severity": self.severity.value,
            "path": self.path,
            "line": self.line,
            "message": self.message,
            "fix": self.fix,
            "related": [place._asdict() for place in self.related],
            **({"configs": list(self.configs)} if self.configs else {}),
        }


def errors_in(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity is error]
