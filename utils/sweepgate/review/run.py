"""Applies the rules to a change: for a reviewer, and for `validate` and the gate."""

from collections.abc import Iterator
from datetime import date

from sweepgate.errors import CannotCheck
from sweepgate.findings import Finding, error, note, warning
from sweepgate.readers.change import Change
from sweepgate.readers.checkout import Checkout
from sweepgate.readers.git_revisions import Commit
from sweepgate.readers.revision import Revision
from sweepgate.review.checks import Evidence, Passed, Review
from sweepgate.review.models import MODELS_PATH
from sweepgate.review.registry import RULES, Rule
from sweepgate.review.rules import file_formats, script_style
from sweepgate.review.scope import Request, Scope


def review_change(
    change: Change,
    *,
    pr: int | None = None,
    title: str | None = None,
    day: date | None = None,
    policy: Revision | None = None,
    trunk: Revision | None = None,
    everything: bool = False,
) -> Review:
    """Every check that needs only the tree. `everything` adds the faults outside the change, as notes."""
    scope = Scope(change, Request(pr, title, day, policy, trunk, with_notes=True))
    evidence = [_evidence(rule, scope, forgiving=rule.nit) for rule in RULES]
    checks = list(map(Rule.check, RULES, evidence))
    waivers = {item.waiver for items in evidence for item in items if isinstance(item, Passed)}
    findings = [finding for check in checks for finding in check.findings] + _remarks(scope)
    if everything:
        findings += _faults_elsewhere(scope, findings)
    return Review(checks, list(dict.fromkeys(findings)), sorted(filter(None, waivers)))


def validation_findings(
    change: Change, *, pr: int | None = None, title: str | None = None, trunk: Revision | None = None
) -> list[Finding]:
    """What may be excused, and nits, only warn. A fault that the merge base had too never blocks."""
    scope = Scope(change, Request(pr, title, trunk=trunk))
    findings = _remarks(scope)
    for rule in RULES:
        if rule.id == "deprecated" and not scope.policy.exists(MODELS_PATH):
            continue  # a repository without that policy need not hear of it on every change
        for found in rule.check(_evidence(rule, scope, forgiving=not rule.excusable)).findings:
            if found.rule == rule.id:  # others are of unreadable files, which have rules of their own
                lenient = found.severity is error and (rule.excusable or rule.nit)
                findings.append(found.as_severity(warning) if lenient else found)
    return findings


def fork_point(checkout: Checkout, change: Change) -> Commit:
    """Where the change left the default branch. That is its merge base, unless it is stacked on a branch."""
    try:
        return checkout.merge_base(checkout.commit(checkout.default_branch()), change.before)
    except CannotCheck:
        return change.before


def _evidence(rule: Rule, scope: Scope, *, forgiving: bool) -> list[Evidence]:
    """If `forgiving`, a fault that the same configs had before the change becomes a note."""
    evidence = _applied(rule, scope)
    if rule.of_change or not (forgiving and any(isinstance(item, Finding) for item in evidence)):
        return evidence
    old = {item.message for item in _applied(rule, scope.earlier) if isinstance(item, Finding)}
    return [
        item.inherited() if isinstance(item, Finding) and item.message in old else item for item in evidence
    ]


def _applied(rule: Rule, scope: Scope) -> list[Evidence]:
    return list(scope.each([rule], lambda scope, rule: rule.apply(scope)))


def _remarks(scope: Scope) -> list[Finding]:
    return [*file_formats.check(scope), *script_style.check(scope)]


def _faults_elsewhere(scope: Scope, known: list[Finding]) -> Iterator[Finding]:
    whole = scope.whole_head()
    seen = {(finding.location, finding.message) for finding in known}
    for rule in (rule for rule in RULES if not rule.of_change):
        for found in rule.check(_applied(rule, whole)).findings:
            if found.severity in (error, warning) and (found.location, found.message) not in seen:
                yield found.as_severity(note)
