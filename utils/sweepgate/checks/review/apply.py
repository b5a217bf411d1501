"""Applies the rules to a scope, and gives each finding the severity that its reader needs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from sweepgate.checks.registry import ReviewRule, review_rules, run_rule
from sweepgate.checks.review.checks import Check, Evidence, Passed, Result, Review, conclude
from sweepgate.checks.review.scope import Scope
from sweepgate.core.cores import map_on_two_cores
from sweepgate.core.errors import BadFile, Refused
from sweepgate.core.findings import Finding, error, human, note, warning
from sweepgate.core.grouping import group_by
from sweepgate.core.settings import graded, rule_levels


def review(scope: Scope, *, everything: bool) -> Review:
    checks: list[Check] = []
    waivers: set[str] = set()
    for rule in _checks():
        if rule_levels(scope.policy).get(rule.rule.id) == "off":
            reason = "The base's settings turn this rule off."
            checks.append(Check(rule.rule.id, Result.NOT_APPLICABLE, reason, (), rule.number, rule.excusable))
            continue
        evidence = _evidence(rule, scope, forgiving=rule.nit)
        own = [item for item in evidence if isinstance(item, Finding) and item.rule == rule.rule.id]
        others = [item for item in evidence if not isinstance(item, Finding) or item.rule != rule.rule.id]
        checks.append(_check(rule, [*graded(own, scope.policy), *others]))
        waivers.update(item.waiver for item in evidence if isinstance(item, Passed) and item.waiver)
    findings = [finding for check in checks for finding in _one_for_each_cause(check.findings)]
    findings += graded(_remarks(scope), scope.policy)
    if everything:
        findings += graded(list(_faults_elsewhere(scope, findings)), scope.policy)
    return Review(checks, list(dict.fromkeys(findings)), sorted(waivers))


def validation(scope: Scope) -> list[Finding]:
    findings = _remarks(scope)
    # A repository without a rule's policy file need not hear of it on every change.
    rules = [
        rule
        for rule in _checks()
        if not rule.only_in_review
        and (not rule.needs_file or scope.policy.exists(scope.policy.place(rule.needs_file)))
    ]
    narrowed = _narrowed(scope, [rule for rule in rules if rule.of_subjects])
    for rule in rules:
        evidence = _evidence(rule, narrowed.get(rule, scope), forgiving=not rule.excusable)
        for found in _check(rule, evidence).findings:
            if found.rule == rule.rule.id:
                lenient = found.severity is error and (rule.excusable or rule.nit)
                findings.append(found.as_severity(warning) if lenient else found)
            elif found.severity is error:  # it stopped the rule; an unreadable file has a rule of its own
                findings.append(found)
    return _one_for_each_cause(findings)


def _narrowed(scope: Scope, rules: list[ReviewRule]) -> dict[ReviewRule, Scope]:
    """For each rule, the scope less the configs in which it finds no fault. Two cores can tell those."""

    def objecting(name: str) -> list[bool]:
        part = scope.for_faults_of([name])
        return [any(isinstance(item, Finding) for item in _applied(rule, part)) for rule in rules]

    try:
        names = list(dict.fromkeys(subject.name for subject in (*scope.subjects, *scope.reached_subjects)))
    except Refused:
        return {}  # each rule reports it
    answers = dict(zip(names, map_on_two_cores(objecting, names), strict=True))
    return {
        rule: scope.for_faults_of({name for name in names if answers[name][index]})
        for index, rule in enumerate(rules)
    }


def _one_for_each_cause(findings: Iterable[Finding]) -> list[Finding]:
    """Errors of one cause that hold a file to the same line of another are mended by one edit."""
    causes = {rule.rule.id: rule.cause for rule in review_rules() if rule.cause}

    def cause_of(found: Finding) -> object:
        if found.rule in causes and found.severity is error and found.related:
            return causes[found.rule], found.path, found.related[0]
        return found

    merged = []
    for group in group_by(findings, cause_of).values():
        first = min(group, key=lambda found: found.rule != causes.get(found.rule))
        places = (place for found in group for place in (*found.related, found.location) if place)
        others = tuple(place for place in dict.fromkeys(places) if place != first.location)
        merged.append(replace(first, related=others) if len(set(group)) > 1 else first)
    return merged


def _checks() -> list[ReviewRule]:
    return [rule for rule in review_rules() if rule.nothing_to_check]


def _remarks(scope: Scope) -> list[Finding]:
    remarking = [rule for rule in review_rules() if not rule.nothing_to_check]
    return [
        item for rule in remarking for item in run_rule(rule.function, scope) if isinstance(item, Finding)
    ]


def _check(rule: ReviewRule, evidence: Iterable[Evidence]) -> Check:
    result, reason, findings = conclude(evidence, rule.nothing_to_check or "")
    return Check(rule.rule.id, result, reason, findings, rule.number, rule.excusable)


def _evidence(rule: ReviewRule, scope: Scope, *, forgiving: bool) -> list[Evidence]:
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


def _applied(rule: ReviewRule, scope: Scope) -> list[Evidence]:
    def judge(scope: Scope) -> Iterator[Evidence]:
        try:
            yield from rule.function(scope)
        except BadFile as fault:  # What cannot be read is left to a person.
            yield from (finding.as_severity(human) for finding in fault.findings)

    return run_rule(judge, scope)


def _faults_elsewhere(scope: Scope, known: list[Finding]) -> Iterator[Finding]:
    whole = scope.whole_head()
    seen = {(finding.location, finding.message) for finding in known}
    for rule in _checks():
        if rule.of_change:
            continue
        for found in _check(rule, _applied(rule, whole)).findings:
            if found.severity in (error, warning) and (found.location, found.message) not in seen:
                yield found.as_severity(note)
