"""What a review answers: one result for each check, with its evidence."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

from sweepgate.core.errors import ExitCode
from sweepgate.core.findings import Finding, Location, error, errors_in, human, warning
from sweepgate.core.output import Outcome, Table
from sweepgate.core.wording import count


class Result(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    NOT_APPLICABLE = "n/a"
    HUMAN = "human"  # only a person can decide; never a pass


class Passed(NamedTuple):
    """Something that a rule examined and found sound."""

    reason: str
    waiver: str | None = None  # the file without which it would not be


Evidence = Finding | Passed


class Check(NamedTuple):
    id: str
    result: Result
    reason: str
    findings: tuple[Finding, ...] = ()
    number: int | None = None  # the sign-off check that it is, or is part of
    excusable: bool = False  # a sign-off may argue an exception, which turns a fail into human

    def to_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "result": self.result.value,
            "reason": self.reason,
            "number": self.number,
            "excusable": self.excusable,
        }


class Review(NamedTuple):
    checks: list[Check]
    findings: list[Finding]  # those of all checks, and remarks that belong to none
    waivers: list[str]  # paths of the waivers that engine patches rely on; a sign-off must link them

    def check(self, check_id: str) -> Check:
        return next(check for check in self.checks if check.id == check_id)


def conclude(evidence: Iterable[Evidence], nothing_to_check: str) -> tuple[Result, str, tuple[Finding, ...]]:
    """The worst evidence decides. A warning is a fail that does not block; a note decides nothing."""
    unique = list(dict.fromkeys(evidence))
    findings = _merged(item for item in unique if isinstance(item, Finding))
    levels = ((error, Result.FAIL), (warning, Result.FAIL), (human, Result.HUMAN))
    for severity, result in levels:
        if messages := [finding.message for finding in findings if finding.severity is severity]:
            return result, _first_of(messages), findings
    if reasons := [item.reason for item in unique if isinstance(item, Passed)]:
        return Result.PASS, _first_of(reasons), findings
    return Result.NOT_APPLICABLE, nothing_to_check, findings


def _merged(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """One finding for a fault that several recipes show, with all of their places."""
    related: dict[Finding, tuple[Location, ...]] = {}
    for finding in findings:
        fault = replace(finding, related=())
        related[fault] = (*related.get(fault, ()), *finding.related)
    return tuple(replace(fault, related=places) for fault, places in related.items())


def _first_of(reasons: list[str]) -> str:
    return reasons[0] + (f" ({count(len(reasons) - 1, 'more', 'more')}.)" if len(reasons) > 1 else "")


def review_outcome(review: Review) -> Outcome:
    results = Counter(check.result for check in review.checks)
    rows = [(check.id, check.result.value, _remark(check)) for check in review.checks]
    tally = ", ".join(f"{results[result]} {result.value}" for result in Result if results[result])
    undecided = any(f.severity is human for f in review.findings) and not errors_in(review.findings)
    return Outcome(
        review.findings,
        [Table(["check", "result", "reason"], rows), f"{tally}."],
        {"checks": [check.to_json() for check in review.checks], "waivers": review.waivers},
        ExitCode.NEEDS_PERSON if undecided else None,
    )


def _remark(check: Check) -> str:
    return "See above." if check.result in (Result.FAIL, Result.HUMAN) else check.reason
