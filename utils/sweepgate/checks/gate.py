"""The gate: every rule of `validate`, with the change and its labels taken from the Actions event."""

from sweepgate.checks.review.task import fork_point
from sweepgate.checks.validate.task import ValidateOptions, Validation
from sweepgate.core.change import Change, resolve_change
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, error
from sweepgate.core.git import Checkout
from sweepgate.core.github.event import EventChange
from sweepgate.core.output import Outcome
from sweepgate.core.settings import Settings, load_settings
from sweepgate.core.settings.sections import RepositorySettings
from sweepgate.plan.changelog.rules import PullContext
from sweepgate.plan.model import PlanFlags


def run_gate(
    checkout: Checkout, subject: EventChange, repository: str | None = None, *, notes: bool = False
) -> Outcome:
    change = resolve_change(checkout, subject.base, subject.head)
    settings = _label_settings(change)
    pull = PullContext(subject.pr, repository, subject.merged)
    flags = PlanFlags.of_labels(subject.labels, settings)
    validation = Validation(
        change, ValidateOptions(pull, flags, subject.title, fork_point(checkout, change), notes)
    )
    validation.findings[:0] = _label_conflicts(subject, settings)
    outcome = validation.outcome()
    if subject.pr and outcome.fields["jobs"] and not settings.primary(subject.labels):
        names = ", ".join(f"`{name}`" for name, kind in settings.primary_labels.items() if kind)
        outcome.blocks.append(f"No sweep starts until the PR has one of these labels: {names}.")
    return outcome


def _label_settings(change: Change) -> RepositorySettings:
    try:
        return load_settings(change.head)[RepositorySettings]
    except BadFile:
        return Settings()[RepositorySettings]  # The validation reports the fault.


def _label_conflicts(subject: EventChange, settings: RepositorySettings) -> list[Finding]:
    primary = [f"`{name}`" for name in settings.primary(subject.labels)]
    if len(primary) < 2:
        return []
    message = f"The PR has conflicting sweep labels: {', '.join(primary)}."
    return [error("conflicting-labels", message, fix="Remove all but one.")]
