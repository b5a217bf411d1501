"""Runs every offline rule over a change, and says what the change would start."""

from collections.abc import Iterator
from functools import partial

from sweepgate.checks.registry import ValidateRule, rule_set, run_rule, validate_rules
from sweepgate.checks.review.task import validation_findings
from sweepgate.checks.validate.coverage import every_script_is_swept
from sweepgate.checks.validate.jobs import job_rules
from sweepgate.checks.validate.validation import Validation
from sweepgate.core.change import Change
from sweepgate.core.cores import map_on_two_cores
from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, Severity, errors_in, human, note, warning
from sweepgate.core.output import Outcome
from sweepgate.core.revision import require_tree
from sweepgate.core.settings import graded
from sweepgate.core.wording import count
from sweepgate.execution.resources import meter_at
from sweepgate.plan import tables
from sweepgate.plan.changelog.rules import changelog_findings, inherited_notes
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.cost import KnownSeconds
from sweepgate.plan.model import Plan, unknown_key_findings


def validate_change(validation: Validation, known: KnownSeconds | None = None) -> Outcome:
    change = validation.change
    require_tree(change.before, change.head)
    # The second core works from the end, so it starts on the one long rule that needs nothing of the others.
    long = {review_checks: 1, job_rules: 2, every_script_is_swept: 3}
    rules = sorted(validate_rules(), key=lambda rule: long.get(rule.function, 0))
    by_rule = map_on_two_cores(partial(_shown_findings, validation), rules)
    findings = _tidied([finding for found in by_rule for finding in found])
    plan, _ = validation.planned
    jobs, meter = plan.all_jobs if plan else [], meter_at(change.head, known)
    planned = tables.totals(jobs, meter) | {"plan": plan.to_json() if plan else None}
    return Outcome(
        findings,
        [*tables.show(jobs, meter), _verdict(change, plan, findings)],
        {"base": change.before.sha, "head": change.head.sha, **planned},
    )


def _shown_findings(validation: Validation, rule: ValidateRule) -> list[Finding]:
    found = run_rule(partial(_at_base_levels, rule), validation)
    return [each for each in found if validation.notes or rule.shows_notes or each.severity is not note]


def _at_base_levels(rule: ValidateRule, validation: Validation) -> Iterator[Finding]:
    """A fault that stops a rule is raised past this, so no setting can hide it."""
    return graded(rule.function(validation), validation.change.base)


@rule_set()
def changelog_rules(validation: Validation) -> list[Finding]:
    return changelog_findings(validation.diff, validation.pull)


@rule_set(shows_notes=True)
def broken_base(validation: Validation) -> Iterator[Finding]:
    """A broken changelog on the base is shown unasked, since other tools will blame this change for it."""
    if validation.notes or not validation.diff.same_bytes:
        yield from inherited_notes(validation.diff, thorough=validation.notes)


@rule_set()
def plan_rules(validation: Validation) -> Iterator[Finding]:
    catalog, (plan, findings) = load_configs(validation.change.head), validation.planned
    unknown = [found for entry in validation.diff.added for found in unknown_key_findings(entry, catalog)]
    if plan:
        yield from findings
    if unknown or not plan:
        raise Refused.of(unknown if plan else unknown + findings)


@rule_set(shows_notes=True)
def review_checks(validation: Validation) -> list[Finding]:
    """A new family is the one note that is the change's own."""
    found = validation_findings(
        validation.change, pr=validation.pull.number, title=validation.title, trunk=validation.trunk
    )
    return [f for f in found if validation.notes or f.severity is not note or f.rule == "new-family"]


def _tidied(findings: list[Finding]) -> list[Finding]:
    """Each fault once, gravest first. One that the base had still counts in a config to be swept."""
    counted = {finding.inherited() for finding in findings if finding.severity is not note}
    # A reference to an absent recipe is the fault that `missing-script` reports, with the nearest file.
    absent = {
        at
        for each in errors_in(findings)
        if each.rule == "missing-script"
        for at in (each.location, *each.related)
    }
    counted |= {each for each in findings if each.rule == "recipe-reference" and each.location in absent}
    order = list(Severity)
    return sorted(
        dict.fromkeys(finding for finding in findings if finding not in counted),
        key=lambda found: (order.index(found.severity), found.path or "", found.line or 0, found.rule),
    )


def _verdict(change: Change, plan: Plan | None, findings: list[Finding]) -> str:
    errors = len(errors_in(findings))
    warnings = sum(finding.severity in (warning, human) for finding in findings)
    tally = f"{'Failed' if errors else 'Passed'}: {count(errors, 'error')}, {count(warnings, 'warning')}."
    if plan is None or (errors and not plan.all_jobs):
        return tally
    started = tables.headline(plan.all_jobs) if plan.all_jobs else "no jobs"
    return f"Against {change.base_ref}, {change.head_ref} would start {started}.\n{tally}"
