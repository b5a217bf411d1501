"""Check 0: the signer owns the changed files."""

from collections.abc import Iterable, Iterator
from enum import IntEnum

from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.signoff.codeowners import PLACES, Codeowners
from sweepgate.core.findings import Location, error, human
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.errors import Rejected
from sweepgate.core.wording import listing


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
    what = listing((f"`{path}`" for path in lacking or rules), 3) or "any path"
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
