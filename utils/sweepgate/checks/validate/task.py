"""Runs every offline rule over a change, and says what the change would start."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from sweepgate.checks.validate.config_files import config_file_findings
from sweepgate.checks.validate.coverage import unswept_configs, unswept_scripts
from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile, Refused
from sweepgate.core.findings import Finding, Severity, errors_in, note
from sweepgate.core.git import Commit
from sweepgate.core.output import Outcome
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


class ValidateOptions(NamedTuple):
    pull: PullContext = PullContext()
    flags: PlanFlags = PlanFlags()
    title: str | None = None
    trunk: Commit | None = None  # where a stacked change left the default branch
    notes: bool = False  # also look for, and show, the faults that the base already had


class Validation:
    def __init__(self, change: Change, options: ValidateOptions) -> None:
        self.change = change
        self.options = options
        self.findings: list[Finding] = []
        self.plan: Plan | None = None
        require_configs(change.before, change.head)
        diff = diff_changelogs(change.before, change.head)
        readable = self._run(lambda: changelog_findings(diff, options.pull))
        self._run(lambda: config_file_findings(change, thorough=options.notes))
        if readable:
            self._run(lambda: self._plan(diff))
            self._run(lambda: unswept_configs(change, diff))
            self._run(lambda: unswept_scripts(change, diff))
        self._run(self._review)
        self.findings = _tidied(self.findings, keep_notes=options.notes)
        if readable and (options.notes or not diff.same_bytes):
            # A broken base is shown unasked, since other tools will blame this change for it.
            self.findings += inherited_notes(diff, thorough=options.notes)

    def outcome(self) -> Outcome:
        jobs = self.plan.jobs if self.plan else []
        planned = self.plan.fields() if self.plan else {"jobs": 0, "runners": [], "plan": None}
        fields = {"base": self.change.before.sha, "head": self.change.head.sha, **planned}
        return Outcome(self.findings, [*tables.show(jobs), self._verdict()], fields)

    def _run(self, rule: Callable[[], Iterable[Finding]]) -> bool:
        """A rule that stops at a fault hides no other rule's findings."""
        try:
            self.findings += rule()
        except Refused as fault:
            self.findings += fault.findings
            return False
        return True

    def _plan(self, diff: ChangelogDiff) -> list[Finding]:
        catalog = load_configs(self.change.head)
        unknown = {entry: list(unknown_key_findings(entry, catalog)) for entry in diff.added}
        self.findings += (finding for found in unknown.values() for finding in found)
        sound = [entry for entry in diff.added if not (unknown[entry] or entry_faults(entry))]
        try:
            self.plan, found = checked_plan(self.change, self.options.flags, sound)
        except BadFile as fault:
            # Faulty configs must not hide what is wrong with the entries that name none of them.
            self.findings += fault.findings
            others = [entry for entry in sound if _names_sound_configs(entry, catalog)]
            return [] if is_append_only(sound) else checked_plan(self.change, self.options.flags, others)[1]
        return found

    def _review(self) -> list[Finding]:
        from sweepgate.checks.review.task import validation_findings

        options = self.options
        return validation_findings(
            self.change, pr=options.pull.number, title=options.title, trunk=options.trunk
        )

    def _verdict(self) -> str:
        errors = len(errors_in(self.findings))
        warnings = sum(finding.severity in (Severity.WARNING, Severity.HUMAN) for finding in self.findings)
        tally = f"{'Failed' if errors else 'Passed'}: {count(errors, 'error')}, {count(warnings, 'warning')}."
        if self.plan is None or (errors and not self.plan.jobs):
            return tally
        subject = f"Against {self.change.base_ref}, {self.change.head_ref}"
        started = tables.headline(self.plan.jobs) if self.plan.jobs else "no jobs"
        return f"{subject} would start {started}.\n{tally}"


def _names_sound_configs(entry: Entry, catalog: Catalog) -> bool:
    return not any(
        errors_in(config_findings(catalog[key], catalog)) for key in selected_keys([entry], catalog)
    )


def _tidied(findings: list[Finding], *, keep_notes: bool) -> list[Finding]:
    """Each fault once, gravest first. One that the base had still counts in a config to be swept."""
    own = [finding for finding in findings if finding.severity is not note]
    repeated = {finding.inherited() for finding in own}
    notes = [
        finding for finding in findings if keep_notes and finding.severity is note and finding not in repeated
    ]
    order = list(Severity)
    return sorted(
        dict.fromkeys(own + notes),
        key=lambda found: (order.index(found.severity), found.path or "", found.line or 0),
    )
