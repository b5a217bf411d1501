"""The gate: every rule of `validate`, with the change and its labels taken from the Actions event."""

from dataclasses import replace

from sweepgate.checks.review.task import fork_point
from sweepgate.checks.validate.task import validate_change
from sweepgate.checks.validate.validation import Validation
from sweepgate.core.change import resolve_change
from sweepgate.core.git import Checkout
from sweepgate.core.github.event import Trigger
from sweepgate.core.output import Outcome
from sweepgate.plan.changelog.rules import PullContext


def run_gate(
    checkout: Checkout, trigger: Trigger, repository: str | None = None, *, notes: bool = False
) -> Outcome:
    change = resolve_change(checkout, trigger.base, trigger.head or None)
    pull = PullContext(trigger.pull, repository, trigger.merged)
    validation = Validation(change, pull, trigger.labels, trigger.title, fork_point(checkout, change), notes)
    outcome, settings = validate_change(validation), validation.label_settings
    if trigger.pull and outcome.fields["jobs"] and not settings.primary(trigger.labels):
        names = ", ".join(f"`{name}`" for name, kind in settings.primary_labels.items() if kind)
        hint = f"No sweep starts until the PR has one of these labels: {names}."
        return replace(outcome, blocks=[*outcome.blocks, hint])
    return outcome
