"""Applies the rules to a scope, and gives each finding the severity that its reader needs."""

from collections.abc import Iterator

from sweepgate.checks.review.checks import Evidence, Passed, Review
from sweepgate.checks.review.models import MODELS_PATH
from sweepgate.checks.review.registry import RULES, Rule
from sweepgate.checks.review.rules import file_formats, script_style
from sweepgate.checks.review.scope import Scope
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, error, note, warning


def review(scope: Scope, *, everything: bool) -> Review:
    evidence = [_evidence(rule, scope, forgiving=rule.nit) for rule in RULES]
    checks = list(map(Rule.check, RULES, evidence))
    waivers = {item.waiver for items in evidence for item in items if isinstance(item, Passed)}
    findings = [finding for check in checks for finding in check.findings] + _remarks(scope)
    if everything:
        findings += _faults_elsewhere(scope, findings)
    return Review(checks, list(dict.fromkeys(findings)), sorted(filter(None, waivers)))


def validation(scope: Scope) -> list[Finding]:
    findings = _remarks(scope)
    for rule in RULES:
        if rule.id == "deprecated" and not scope.policy.exists(MODELS_PATH):
            continue  # a repository without that policy need not hear of it on every change
        for found in rule.check(_evidence(rule, scope, forgiving=not rule.excusable)).findings:
            if found.rule == rule.id:  # others are of unreadable files, which have rules of their own
                lenient = found.severity is error and (rule.excusable or rule.nit)
                findings.append(found.as_severity(warning) if lenient else found)
    return findings


def _evidence(rule: Rule, scope: Scope, *, forgiving: bool) -> list[Evidence]:
    """If `forgiving`, a fault that the same configs had before the change becomes a note."""
    evidence = _applied(rule, scope)
    if rule.of_change or not (forgiving and any(isinstance(item, Finding) for item in evidence)):
        return evidence
    try:
        earlier = scope.earlier
    except BadFile:
        return evidence  # the configs cannot be told, so nothing is forgiven
    old = {item.message for item in _applied(rule, earlier) if isinstance(item, Finding)}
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
