"""The result of comparing an execution at two commits."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from sweepgate.core.findings import Finding, Location, error, human, note
from sweepgate.execution.shell.trace import Doubt


class Verdict(StrEnum):
    SAME = "same"
    DRIFT = "drift"  # a person must judge, but nothing that runs is known to be changed by the PR
    CHANGED = "changed"


class Kind(StrEnum):
    """What a difference amounts to, from least to most."""

    IDENTICAL = "identical"
    COMMENTS = "comments-only"
    UNREACHABLE = "unreachable"
    HUMAN = "human"


class Origin(StrEnum):
    PR = "pr"
    MAIN = "main"


class Hunk(NamedTuple):
    verdict: Kind
    reason: str
    line: int | None = None  # in the later version
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    origin: Origin | None = None

    @property
    def text(self) -> str:
        return "\n".join([*(f"-{line}" for line in self.removed), *(f"+{line}" for line in self.added)])

    def to_json(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("line", "verdict", "origin", "reason", "text")}


class FileVerdict(NamedTuple):
    path: str
    hunks: tuple[Hunk, ...] = ()

    @property
    def verdict(self) -> Kind:
        return max((hunk.verdict for hunk in self.hunks), key=list(Kind).index, default=Kind.IDENTICAL)

    @property
    def origin(self) -> Origin | None:
        """Who made the hunks that decide the verdict; the PR, if it made any of them."""
        origins = {hunk.origin for hunk in self._decisive}
        return next((origin for origin in Origin if origin in origins), None)

    @property
    def reason(self) -> str:
        return "; ".join(dict.fromkeys(hunk.reason for hunk in self._decisive))

    @property
    def _decisive(self) -> list[Hunk]:
        verdict = self.verdict
        return [hunk for hunk in self.hunks if hunk.verdict is verdict]

    def to_json(self) -> dict[str, object]:
        fields = {name: getattr(self, name) for name in ("path", "verdict", "origin", "reason")}
        return fields | {"hunks": [hunk.to_json() for hunk in self.hunks]}


@dataclass(frozen=True)
class Comparison:
    files: list[FileVerdict]
    unverified: list[str] = field(default_factory=list)
    unresolved: list[Doubt] = field(default_factory=list)
    off_path: list[str] = field(default_factory=list)  # files that differ, and that these configs do not use
    notes: list[str] = field(default_factory=list)

    @property
    def for_a_person(self) -> list[tuple[str, Hunk]]:
        return [(file.path, hunk) for file in self.files for hunk in file.hunks if hunk.verdict is Kind.HUMAN]

    @property
    def verdict(self) -> Verdict:
        if any(hunk.origin is Origin.PR for _, hunk in self.for_a_person):
            return Verdict.CHANGED
        return Verdict.DRIFT if self.for_a_person or self.unresolved else Verdict.SAME

    def findings(self) -> list[Finding]:
        found = [_finding(path, hunk) for path, hunk in self.for_a_person]
        fix = "Compare by hand what this runs at the two commits."
        found += (
            human("execution-unresolved", f"The execution path is not proved: {reason}.", at, fix=fix)
            for at, reason in self.unresolved
        )
        outside = (f"Not verified, as it is outside the repository: {item}." for item in self.unverified)
        return found + [note("execution-unverified", message) for message in (*outside, *self.notes)]

    def to_json(self) -> dict[str, object]:
        return {
            "verdict": self.verdict,
            "files": [file.to_json() for file in self.files],
            "unverified": self.unverified,
            "unresolved": [{**at._asdict(), "reason": reason} for at, reason in self.unresolved],
            "off_path": self.off_path,
        }


def _finding(path: str, hunk: Hunk) -> Finding:
    at = Location(path, hunk.line)
    if hunk.origin is not Origin.PR:
        who = "Main" if hunk.origin else "Main or the PR"
        fix = "Read the change, and decide whether the results still hold."
        return human("execution-drift", f"{who} changed this after the sweep: {hunk.reason}.", at, fix=fix)
    fix = "Sweep the final commit, or name a run that did."
    return error("execution-changed", f"The PR changed this after the sweep: {hunk.reason}.", at, fix=fix)
