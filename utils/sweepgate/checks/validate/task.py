"""Runs every offline rule over a change, and says what the change would start."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sweepgate.checks.registry import rule_set, run_rule, validate_rules
from sweepgate.checks.review.task import validation_findings
from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile, Refused
from sweepgate.core.findings import Finding, Severity, errors_in, human, note, warning
from sweepgate.core.git import Commit
from sweepgate.core.output import Outcome
from sweepgate.core.settings import Settings, load_settings
from sweepgate.core.settings.sections import RepositorySettings
from sweepgate.core.wording import count
from sweepgate.plan import tables
from sweepgate.plan.append_only import is_append_only
from sweepgate.plan.changelog.diff import ChangelogDiff, diff_changelogs
from sweepgate.plan.changelog.entries import Entry, entry_faults
from sweepgate.plan.changelog.rules import PullContext, changelog_findings, inherited_notes
from sweepgate.plan.configs.catalog import Catalog, load_configs, require_configs
from sweepgate.plan.configs.check import config_findings
from sweepgate.plan.model import Plan, PlanFlags, selected_keys, unknown_key_findings
from sweepgate.plan.rules import checked_plan


@dataclass(frozen=True)
class Validation:
    """What a rule is given: the change, and what is known of its PR."""

    change: Change
    pull: PullContext
    labels: tuple[str, ...] = ()
    title: str | None = None
    trunk: Commit | None = None  # where a stacked change left the default branch
    notes: bool = False  # also look for, and show, the faults that the base already had

    @cached_property
    def diff(self) -> ChangelogDiff:
        """Of the changelog. Raises `BadFile` if it changes and cannot be cut into entries."""
        diff = diff_changelogs(self.change.before, self.change.head)
        if not diff.same_bytes:
            diff.after.require_readable()
        return diff

    @cached_property
    def label_settings(self) -> RepositorySettings:
        try:
            return load_settings(self.change.head)[RepositorySettings]
        except BadFile:
            return Settings()[RepositorySettings]  # A rule reports the fault.

    @cached_property
    def planned(self) -> tuple[Plan | None, list[Finding]]:
        """The plan of the sound new entries, if there can be one, and what is wrong with planning them."""
        try:
            return _plan(self)
        except Refused as fault:
            return None, fault.findings


def validate_change(validation: Validation) -> Outcome:
    change = validation.change
    require_configs(change.before, change.head)
    findings = []
    for rule in validate_rules():
        shows_notes = validation.notes or rule.shows_notes
        found = run_rule(rule.function, validation)
        findings += [finding for finding in found if shows_notes or finding.severity is not note]
    findings = _tidied(findings)
    plan, _ = validation.planned
    planned = plan.fields() if plan else {"jobs": 0, "runners": [], "plan": None}
    return Outcome(
        findings,
        [*tables.show(plan.jobs if plan else []), _verdict(change, plan, findings)],
        {"base": change.before.sha, "head": change.head.sha, **planned},
    )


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
    for entry in validation.diff.added:
        yield from unknown_key_findings(entry, load_configs(validation.change.head))
    yield from validation.planned[1]


@rule_set()
def review_checks(validation: Validation) -> list[Finding]:
    return validation_findings(
        validation.change, pr=validation.pull.number, title=validation.title, trunk=validation.trunk
    )


def _plan(validation: Validation) -> tuple[Plan | None, list[Finding]]:
    change, catalog = validation.change, load_configs(validation.change.head)
    flags = PlanFlags.of_labels(validation.labels, validation.label_settings)
    sound = [
        entry
        for entry in validation.diff.added
        if not (entry_faults(entry) or any(unknown_key_findings(entry, catalog)))
    ]
    try:
        return checked_plan(change, flags, sound)
    except BadFile as fault:
        if is_append_only(sound):
            raise
        # Faulty configs must not hide what is wrong with the entries that name none of them.
        others = [entry for entry in sound if _names_sound_configs(entry, catalog)]
        found = run_rule(lambda entries: checked_plan(change, flags, entries)[1], others)
        return None, [*fault.findings, *found]


def _names_sound_configs(entry: Entry, catalog: Catalog) -> bool:
    return not any(
        errors_in(config_findings(catalog[key], catalog)) for key in selected_keys([entry], catalog)
    )


def _tidied(findings: list[Finding]) -> list[Finding]:
    """Each fault once, gravest first. One that the base had still counts in a config to be swept."""
    counted = {finding.inherited() for finding in findings if finding.severity is not note}
    order = list(Severity)
    return sorted(
        dict.fromkeys(finding for finding in findings if finding not in counted),
        key=lambda found: (order.index(found.severity), found.path or "", found.line or 0, found.rule),
    )


def _verdict(change: Change, plan: Plan | None, findings: list[Finding]) -> str:
    errors = len(errors_in(findings))
    warnings = sum(finding.severity in (warning, human) for finding in findings)
    tally = f"{'Failed' if errors else 'Passed'}: {count(errors, 'error')}, {count(warnings, 'warning')}."
    if plan is None or (errors and not plan.jobs):
        return tally
    started = tables.headline(plan.jobs) if plan.jobs else "no jobs"
    return f"Against {change.base_ref}, {change.head_ref} would start {started}.\n{tally}"
