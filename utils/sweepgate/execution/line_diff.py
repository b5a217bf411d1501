"""The runs of lines in which two texts differ."""

from difflib import SequenceMatcher
from typing import NamedTuple

from sweepgate.execution.verdicts import Hunk, Kind

_MOST_PAIRS = 50_000_000  # past this, aligning takes too long and the middle counts as one run


class Span(NamedTuple):
    """Line numbers, from 1."""

    old: range
    new: range


class LineDiff:
    def __init__(self, old: bytes | None, new: bytes | None) -> None:
        self._old, self._new = _lines(old), _lines(new)
        self.spans = _spans(self._old, self._new)

    def hunk(self, span: Span, verdict: Kind, reason: str) -> Hunk:
        removed = tuple(self._old[number - 1].rstrip("\n") for number in span.old)
        added = tuple(self._new[number - 1].rstrip("\n") for number in span.new)
        return Hunk(verdict, reason, max(1, min(span.new.start, len(self._new))), removed, added)

    def hunks(self, verdict: Kind, reason: str) -> list[Hunk]:
        """All the runs under one verdict; there is at least one."""
        return [self.hunk(span, verdict, reason) for span in self.spans] or [Hunk(verdict, reason)]


def _lines(data: bytes | None) -> list[str]:
    *ended, last = (data or b"").decode(errors="backslashreplace").split("\n")
    return [line + "\n" for line in ended] + [last] * bool(last)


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
