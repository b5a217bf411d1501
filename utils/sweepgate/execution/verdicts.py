"""The result of comparing an execution at two commits, hunk by hunk."""

from dataclasses import dataclass, field
from difflib import SequenceMatcher
from enum import StrEnum
from typing import NamedTuple

from sweepgate.core.findings import Finding, Location, error, human, note
from sweepgate.execution.shell.trace import Doubt

_MOST_PAIRS = 50_000_000  # past this, aligning takes too long and the middle counts as one run


class ExecutionVerdict(StrEnum):
    SAME = "same"
    DRIFT = "drift"  # a person must judge, but nothing that runs is known to be changed by the PR
    CHANGED = "changed"


class ChangeKind(StrEnum):
    """What a difference amounts to, from least to most."""

    IDENTICAL = "identical"
    COMMENTS = "comments-only"
    UNREACHABLE = "unreachable"
    HUMAN = "human"


class ChangeOrigin(StrEnum):
    PR = "pr"
    MAIN = "main"


class Hunk(NamedTuple):
    verdict: ChangeKind
    reason: str
    line: int | None = None  # in the later version
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    origin: ChangeOrigin | None = None

    @property
    def text(self) -> str:
        return "\n".join([*(f"-{line}" for line in self.removed), *(f"+{line}" for line in self.added)])

    def to_json(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("line", "verdict", "origin", "reason", "text")}


class FileVerdict(NamedTuple):
    path: str
    hunks: tuple[Hunk, ...] = ()

    @property
    def verdict(self) -> ChangeKind:
        return max(
            (hunk.verdict for hunk in self.hunks), key=list(ChangeKind).index, default=ChangeKind.IDENTICAL
        )

    @property
    def origin(self) -> ChangeOrigin | None:
        """Who made the hunks that decide the verdict; the PR, if it made any of them."""
        origins = {hunk.origin for hunk in self._decisive}
        return next((origin for origin in ChangeOrigin if origin in origins), None)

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
class ExecutionComparison:
    files: list[FileVerdict]
    unverified: list[str] = field(default_factory=list)
    unresolved: list[Doubt] = field(default_factory=list)
    off_path: list[str] = field(default_factory=list)  # files that differ, and that these configs do not use
    notes: list[str] = field(default_factory=list)

    @property
    def for_a_person(self) -> list[tuple[str, Hunk]]:
        return [
            (file.path, hunk)
            for file in self.files
            for hunk in file.hunks
            if hunk.verdict is ChangeKind.HUMAN
        ]

    @property
    def verdict(self) -> ExecutionVerdict:
        if any(hunk.origin is ChangeOrigin.PR for _, hunk in self.for_a_person):
            return ExecutionVerdict.CHANGED
        return ExecutionVerdict.DRIFT if self.for_a_person or self.unresolved else ExecutionVerdict.SAME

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
    if hunk.origin is not ChangeOrigin.PR:
        who = "Main" if hunk.origin else "Main or the PR"
        fix = "Read the change, and decide whether the results still hold."
        return human("execution-drift", f"{who} changed this after the sweep: {hunk.reason}.", at, fix=fix)
    fix = "Sweep the final commit, or name a run that did."
    return error("execution-changed", f"The PR changed this after the sweep: {hunk.reason}.", at, fix=fix)


class Span(NamedTuple):
    """Line numbers, from 1."""

    old: range
    new: range


class LineDiff:
    def __init__(self, old: bytes | None, new: bytes | None) -> None:
        self._old, self._new = _lines(old), _lines(new)
        self.spans = _spans(self._old, self._new)

    def hunk(self, span: Span, verdict: ChangeKind, reason: str) -> Hunk:
        removed = tuple(self._old[number - 1].rstrip("\n") for number in span.old)
        added = tuple(self._new[number - 1].rstrip("\n") for number in span.new)
        return Hunk(verdict, reason, max(1, min(span.new.start, len(self._new))), removed, added)

    def old_with(self, span: Span) -> bytes:
        """The old version with this one run changed."""
        changed = self._new[span.new.start - 1 : span.new.stop - 1]
        return "".join([*self._old[: span.old.start - 1], *changed, *self._old[span.old.stop - 1 :]]).encode()

    def hunks(self, verdict: ChangeKind, reason: str) -> list[Hunk]:
        """All the runs under one verdict; there is at least one."""
        return [self.hunk(span, verdict, reason) for span in self.spans] or [Hunk(verdict, reason)]


def _lines(data: bytes | None) -> list[str]:
    *ended, last = (data or b"").decode(errors="backslashreplace").split("\n")
    lines = [line + "\n" for line in ended]
    return [*lines, last] if last else lines


def _shared(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(old), len(new)))


def _spans(old: list[str], new: list[str]) -> list[Span]:
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    runs = [(0, len(old), 0, len(new))] if old or new else []
    if 0 < len(old) * len(new) <= _MOST_PAIRS:
        opcodes = SequenceMatcher(None, old, new, autojunk=len(new) > 1000).get_opcodes()
        runs = [(a, b, c, d) for tag, a, b, c, d in opcodes if tag != "equal"]
    first = head + 1
    return [Span(range(a + first, b + first), range(c + first, d + first)) for a, b, c, d in runs]
