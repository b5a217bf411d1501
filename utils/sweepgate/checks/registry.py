"""Every rule, with its id, severity, reason and remedy.

A rule of `validate` and the gate is a function under `@rule` in any module of checks/validate/. A rule of
`review` is one under `@review_rule` in checks/review/rules/, and `validate` and the gate run it too.
The findings that other code reports are described in rules.yaml.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, Severity

if TYPE_CHECKING:
    from sweepgate.checks.review.checks import Evidence
    from sweepgate.checks.review.scope import Scope
    from sweepgate.checks.validate.validation import Validation

    ValidateFunction = Callable[[Validation], Iterable[Finding]]
    ReviewFunction = Callable[[Scope], Iterable[Evidence]]

S = TypeVar("S")
E = TypeVar("E")


class Rule(NamedTuple):
    id: str
    severities: tuple[Severity, ...]  # all that it reports with, the usual one first
    reason: str
    remedy: str


class ValidateRule(NamedTuple):
    function: ValidateFunction
    rule: Rule | None = None  # None for a rule set
    shows_notes: bool = False  # even without `--notes`


class ReviewRule(NamedTuple):
    function: ReviewFunction
    rule: Rule
    nothing_to_check: str | None = None  # None: it only remarks, and has no row among the checks
    number: int | None = None  # the sign-off check that it is, or is part of
    excusable: bool = False  # a sign-off may argue an exception, so it only warns in `validate`
    nit: bool = False  # it warns in `validate`, and counts only if the change brought the fault
    of_subjects: bool = False  # all that it does is `Scope.each_subject`
    of_change: bool = False  # it compares two revisions, so it cannot judge a config by itself
    needs_file: str | None = None  # `validate` leaves it out in a repository without this file
    only_in_review: bool = False  # `validate` has a rule set of its own for it
    cause: str | None = None  # the id under which rules that see one fault from several sides report it once


_VALIDATE_RULES: list[ValidateRule] = []
_REVIEW_RULES: list[ReviewRule] = []


def rule(
    rule_id: str, *severities: Severity, reason: str, remedy: str
) -> Callable[[ValidateFunction], ValidateFunction]:
    def register(function: ValidateFunction) -> ValidateFunction:
        _VALIDATE_RULES.append(ValidateRule(function, Rule(rule_id, severities, reason, remedy)))
        return function

    return register


def rule_set(*, shows_notes: bool = False) -> Callable[[ValidateFunction], ValidateFunction]:
    """For a function that brings in the findings of rules that other tasks apply too."""

    def register(function: ValidateFunction) -> ValidateFunction:
        _VALIDATE_RULES.append(ValidateRule(function, shows_notes=shows_notes))
        return function

    return register


def review_rule(
    rule_id: str,
    *severities: Severity,
    reason: str,
    remedy: str,
    nothing_to_check: str | None = None,
    number: int | None = None,
    excusable: bool = False,
    nit: bool = False,
    of_subjects: bool = False,
    of_change: bool = False,
    needs_file: str | None = None,
    only_in_review: bool = False,
    cause: str | None = None,
) -> Callable[[ReviewFunction], ReviewFunction]:
    def register(function: ReviewFunction) -> ReviewFunction:
        described = Rule(rule_id, severities, reason, remedy)
        traits = (number, excusable, nit, of_subjects, of_change, needs_file, only_in_review, cause)
        _REVIEW_RULES.append(ReviewRule(function, described, nothing_to_check, *traits))
        return function

    return register


def validate_rules() -> list[ValidateRule]:
    _import_all("sweepgate.checks.validate")
    return list(_VALIDATE_RULES)


def review_rules() -> list[ReviewRule]:
    """In the order in which they are shown: the numbered checks first."""
    _import_all("sweepgate.checks.review.rules")
    return sorted(_REVIEW_RULES, key=lambda found: (found.number is None, found.number, found.rule.id))


def run_rule(function: Callable[[S], Iterable[E]], subject: S) -> list[E | Finding]:
    """Every finding of `validate`, the gate and `review` passes through here.

    A rule that stops at a fault keeps what it has found so far, and hides no other rule's findings.
    """
    found: list[E | Finding] = []
    try:
        found.extend(function(subject))
    except Refused as fault:
        found.extend(fault.findings)
    return found


def _import_all(package: str) -> None:
    for module in pkgutil.iter_modules(import_module(package).__path__):
        import_module(f"{package}.{module.name}")
