"""What runs for this event. The workflow only follows the answer."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding
from sweepgate.core.github.event import Trigger
from sweepgate.core.settings.sections import RepositorySettings
from sweepgate.core.wording import listing
from sweepgate.plan.model import PlanFlags
from sweepgate.reuse.commits import is_our_head
from sweepgate.reuse.resolver import Resolution

SWEEPING_ACTIONS = ("ready_for_review", "synchronize", "labeled", "unlabeled")


class Mode(StrEnum):
    NOTHING = "nothing"
    SWEEP = "sweep"
    REUSE = "reuse"


@dataclass(frozen=True)
class SweepDecision:
    mode: Mode
    reason: str
    flags: PlanFlags = PlanFlags()  # noqa: RUF009 - a tuple
    canary: bool = False
    fail_fast: bool = False
    fast_agentic: bool = False
    resolution: Resolution | None = None  # if the resolver was asked

    @property
    def remarks(self) -> list[Finding]:
        return list(self.resolution.remarks if self.resolution else ())


def decide(
    trigger: Trigger,
    head_message: str,
    labels: RepositorySettings,
    branch: str,
    resolve: Callable[[], Resolution],
) -> SweepDecision:
    """`resolve` asks GitHub about reuse. It is called only if the answer matters, and may refuse."""
    if trigger.name == "push" and trigger.ref == f"refs/heads/{branch}":
        found = resolve()
        return SweepDecision(Mode.REUSE if found.source else Mode.SWEEP, found.reason, resolution=found)
    if trigger.name != "pull_request":
        return SweepDecision(Mode.NOTHING, f"only PRs and pushes to {branch} are swept")
    if reason := _reason_to_skip(trigger, labels):
        return SweepDecision(Mode.NOTHING, reason)
    if labels.skip_sweep_marker in head_message:
        # `merge` and `recover` mark their heads, and read the resolver's answer in this job's log.
        reason = f"the head commit's message holds {labels.skip_sweep_marker}"
        answer = resolve() if trigger.action == "synchronize" and is_our_head(head_message) else None
        return SweepDecision(Mode.NOTHING, reason, resolution=answer)
    primary = labels.primary(trigger.labels)
    if len(primary) > 1:
        message = f"The PR has several sweep labels: {listing(primary)}."
        raise Refused(message, fix="Keep one of them.", rule="conflicting-labels")
    asked = resolve() if trigger.action == "synchronize" else None
    if asked and asked.skip_pr_sweep:
        return SweepDecision(Mode.NOTHING, asked.reason, resolution=asked)
    [(name, kind)] = primary.items()
    flags = PlanFlags.of_labels(trigger.labels, labels)
    fast = labels.fast_agentic_label in trigger.labels
    return SweepDecision(
        Mode.SWEEP, f"the PR is labelled {name}", flags, kind.canary, kind.fail_fast, fast, asked
    )


def _reason_to_skip(trigger: Trigger, labels: RepositorySettings) -> str | None:
    modifiers = (labels.all_evals_label, labels.evals_only_label, labels.fast_agentic_label)
    changed = trigger.changed_label
    forcing = changed == labels.force_label and trigger.action == "labeled"
    if trigger.action not in SWEEPING_ACTIONS:
        return f"a PR's `{trigger.action}` event starts no sweep"
    if trigger.from_fork:
        return "a fork's code never runs on our machines"
    if trigger.draft:
        return "the PR is a draft"
    if changed == labels.force_label and not forcing:
        return f"taking off `{changed}` starts no sweep"
    if changed is not None and not (forcing or changed in modifiers or labels.primary([changed])):
        return f"the label `{changed}` means nothing to sweeps"
    if not labels.primary(trigger.labels):
        return "the PR has no sweep label"
    return None
