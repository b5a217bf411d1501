"""Check 0: the signer owns the changed files, by CODEOWNERS as GitHub reads it."""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from fnmatch import fnmatchcase
from glob import escape
from typing import NamedTuple

from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.core.findings import Location, error, human
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.errors import Rejected
from sweepgate.core.revision import Revision
from sweepgate.core.wording import listing, quoted

PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
_IGNORED_FROM_BYTES = 3_000_000
_WORD = re.compile(r"(?:\\.|\S)+")
_OWNER = re.compile(r"@[\w-]+(?:/[\w.-]+)?|[^@\s]+@[^@\s]+", re.ASCII)
_UNSUPPORTED = re.compile(r"^!|^\\#|(?<!\\)\[|\*\*\*")


class OwnerLine(NamedTuple):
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
    rules: list[OwnerLine]

    def rule_for(self, path: str) -> OwnerLine | None:
        """Only the last matching line counts."""
        return next((rule for rule in reversed(self.rules) if rule.matches(path)), None)

    @property
    def everyone(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(owner for rule in self.rules for owner in rule.owners))


def read_codeowners(revision: Revision) -> Codeowners | None:
    path = next(filter(revision.exists, map(revision.layout.tree_path, PLACES)), None)
    if path is None or len(revision.read(path) or b"") >= _IGNORED_FROM_BYTES:
        return None
    return parse_codeowners(revision.text(path) or "", path)


def parse_codeowners(text: str, path: str) -> Codeowners:
    """Like GitHub, it skips lines that it cannot read."""
    return Codeowners(path, list(_rules(text, path)))


def _rules(text: str, path: str) -> Iterator[OwnerLine]:
    for number, line in enumerate(text.split("\n"), 1):
        words = _WORD.findall(re.split(r"(?:^|\s)#", line, maxsplit=1)[0])
        if words and not _UNSUPPORTED.search(words[0]) and all(map(_OWNER.fullmatch, words[1:])):
            yield OwnerLine(words[0], tuple(words[1:]), Location(path, number))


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


class _Owns(IntEnum):
    NO = 0
    PERHAPS = 1  # through a team or an email address that cannot be looked up
    YES = 2


class _Signer:
    def __init__(self, github: GitHub, login: str) -> None:
        self._github = github
        self._login = login
        self._known = {f"@{login.casefold()}": _Owns.YES}

    def among(self, owners: Iterable[str]) -> _Owns:
        names = [owner.casefold() for owner in owners]
        if any(self._known.get(name) is _Owns.YES for name in names):
            return _Owns.YES
        for name in set(names) - self._known.keys():
            self._known[name] = self._look_up(name)
        return max((self._known[name] for name in names), default=_Owns.NO)

    def lacks_access(self) -> bool:
        """Only if GitHub says so. It refuses some tokens the answer, or hides it behind a 404."""
        try:
            return self._github.permission(self._login) in ("none", "read")
        except Rejected:
            return False

    def _look_up(self, owner: str) -> _Owns:
        if not owner.startswith("@"):
            return _Owns.PERHAPS
        organization, _, team = owner[1:].partition("/")
        if not team:
            return _Owns.NO
        try:
            state = self._github.team_membership(organization, team, self._login)
        except Rejected:
            state = None
        # GitHub answers alike for a stranger and for a token that cannot see the team.
        return {"active": _Owns.YES, None: _Owns.PERHAPS}.get(state, _Owns.NO)


def ownership(
    github: GitHub, login: str, codeowners: Codeowners | None, paths: list[str]
) -> Iterator[Evidence]:
    if codeowners is None:
        yield human(
            "codeowner", "The default branch has no CODEOWNERS file that GitHub reads.", Location(PLACES[0])
        )
        return
    signer = _Signer(github, login)
    rules = {path: rule for path in paths if (rule := codeowners.rule_for(path)) and rule.is_specific}
    owns = {path: signer.among(rule.owners) for path, rule in rules.items()}
    lacking = [path for path in owns if owns[path] is not _Owns.YES]
    best = max(owns.values()) if owns else signer.among(codeowners.everyone)
    at = rules[lacking[0]].at if lacking else Location(codeowners.path)
    what = quoted(lacking or rules, 3) or "any path"
    wanted = f" Its owners are {listing(rules[lacking[0]].owners)}." if lacking else ""
    if best is _Owns.NO:
        yield error(
            "codeowner", f"{login} is not an owner of {what}.{wanted}", at, fix="Ask an owner to sign."
        )
    elif signer.lacks_access():
        yield error("codeowner", f"{login} has no write access, which GitHub requires of an owner.", at)
    elif best is _Owns.PERHAPS:
        message = f"{login} can own {what} only through a team or an address that could not be confirmed."
        yield human("codeowner", message + wanted, at)
    elif lacking:
        yield human("codeowner", f"{login} owns some changed paths, but not {what}.{wanted}", at)
    elif rules:
        yield Passed(f"{login} owns {what}; no other changed path has an owner of its own.")
    else:
        yield Passed(f"{login} is a code owner, and no changed path has an owner of its own.")
