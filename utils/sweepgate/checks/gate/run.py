"""The gate: every rule of `validate`, under the PR's labels."""

from sweepgate.checks.review.run import fork_point
from sweepgate.checks.validate.run import Options, Validation
from sweepgate.core.change import Change, resolve_change
from sweepgate.core.checkout import Checkout
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, error
from sweepgate.core.github.event import Subject
from sweepgate.core.output import Outcome
from sweepgate.core.settings import Settings, load_settings
from sweepgate.core.settings.repository import RepositorySettings
from sweepgate.plan.changelog.entry_rules import PullContext
from sweepgate.plan.model import PlanFlags


def run_gate(
    checkout: Checkout, subject: Subject, repository: str | None = None, *, notes: bool = False
) -> Outcome:
    change = resolve_change(checkout, subject.base, subject.head)
    settings = _label_settings(change)
    pull = PullContext(subject.pr, repository, subject.merged)
    flags = PlanFlags.of_labels(subject.labels, settings)
    validation = Validation(change, Options(pull, flags, subject.title, fork_point(checkout, change), notes))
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


def _label_conflicts(subject: Subject, settings: RepositorySettings) -> list[Finding]:
    primary = [f"`{name}`" for name in settings.primary(subject.labels)]
    if len(primary) < 2:
        return []
    message = f"The PR has conflicting sweep labels: {', '.join(primary)}."
    return [error("conflicting-labels", message, fix="Remove all but one.")]
