"""CODEOWNERS as GitHub reads it, which is close to gitignore but not the same."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from glob import escape
from typing import NamedTuple

from sweepgate.core.findings import Location
from sweepgate.core.revision import Revision

PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
_IGNORED_FROM_BYTES = 3_000_000
_WORD = re.compile(r"(?:\\.|\S)+")
_OWNER = re.compile(r"@[\w-]+(?:/[\w.-]+)?|[^@\s]+@[^@\s]+", re.ASCII)
_UNSUPPORTED = re.compile(r"^!|^\\#|(?<!\\)\[|\*\*\*")


class Rule(NamedTuple):
    pattern: str
    owners: tuple[str, ...]  # `@login`, `@organization/team` or an email address; none clears ownership
    at: Location

    @property
    def is_specific(self) -> bool:
        return bool(self.owners) and self.pattern not in ("*", "**", "/**")

    def matches(self, path: str) -> bool:
        steps = self.pattern.strip("/").split("/")
        if "/" not in self.pattern.rstrip("/"):
            steps.insert(0, "**")
        names = path.split("/")
        ends = _ends(steps, names)
        if self.pattern.endswith(("/", "/**")):  # only what is inside a folder
            return any(end < len(names) for end in ends)
        return len(names) in ends if steps[-1] == "*" else bool(ends)  # `docs/*` stops at direct children


class Codeowners(NamedTuple):
    path: str
    rules: list[Rule]

    def rule_for(self, path: str) -> Rule | None:
        """Only the last matching line counts."""
        return next((rule for rule in reversed(self.rules) if rule.matches(path)), None)

    @property
    def everyone(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(owner for rule in self.rules for owner in rule.owners))


def read_codeowners(revision: Revision) -> Codeowners | None:
    path = next(filter(revision.exists, PLACES), None)
    if path is None or len(revision.read(path) or b"") >= _IGNORED_FROM_BYTES:
        return None
    return parse_codeowners(revision.text(path) or "", path)


def parse_codeowners(text: str, path: str) -> Codeowners:
    """Like GitHub, it skips lines that it cannot read."""
    return Codeowners(path, list(_rules(text, path)))


def _rules(text: str, path: str) -> Iterator[Rule]:
    for number, line in enumerate(text.split("\n"), 1):
        words = _WORD.findall(re.split(r"(?:^|\s)#", line, maxsplit=1)[0])
        if words and not _UNSUPPORTED.search(words[0]) and all(map(_OWNER.fullmatch, words[1:])):
            yield Rule(words[0], tuple(words[1:]), Location(path, number))


def _ends(steps: list[str], names: list[str]) -> set[int]:
    """How many of a path's names the pattern's steps can take up."""
    ends = {0}
    for step in steps:
        if step == "**":
            ends = set(range(min(ends), len(names) + 1)) if ends else ends
        else:
            glob = re.sub(r"\\(.)", lambda escaped: escape(escaped[1]), step)
            ends = {end + 1 for end in ends if end < len(names) and fnmatchcase(names[end], glob)}
    return ends
