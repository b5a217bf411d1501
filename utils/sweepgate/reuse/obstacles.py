"""What each obstacle to reuse is called, and its remedy while the PR is open."""

from sweepgate.core.findings import Finding, error
from sweepgate.core.wording import listing
from sweepgate.reuse.authorization import ReuseCommand
from sweepgate.reuse.decision import Cause, Obstacle, ReuseDecision, Rules
from sweepgate.reuse.sweep import foreign, unfit

SWEEP_AGAIN = "Sweep the PR again: remove its full-sweep label, then add it back."


def explain(obstacle: Obstacle, decision: ReuseDecision, rules: Rules) -> Finding:
    message = describe(obstacle, decision, rules)
    return error(obstacle.cause.value, message, fix=_remedy(obstacle, decision, rules))


def describe(obstacle: Obstacle, decision: ReuseDecision, rules: Rules) -> str:
    pull, sweep, labels = f"PR {decision.facts.pull.number}", obstacle.sweep, _quoted(obstacle.labels)
    match obstacle.cause:
        case Cause.NO_LABEL:
            return f"{pull} has no full-sweep label ({_quoted(rules.reusable_labels)})."
        case Cause.FORBIDDING_LABEL:
            return f"{pull} has a label that forbids reuse: {labels}."
        case Cause.CONFLICTING_LABELS:
            return f"{pull} has more than one sweep label: {labels}."
        case Cause.NOT_AUTHORIZED:
            return f"{pull} has no `{rules.policy.command}` comment by someone with write permission."
        case Cause.ORPHANED_SOURCE if sweep:
            run = sweep.run
            return f"Run {run.id} swept {run.head_sha[:9]}, which a force-push has since removed from {pull}."
        case Cause.ARTIFACTS_EXPIRED if sweep:
            return f"The results of run {sweep.run.id} have expired."
        case Cause.NO_ARTIFACTS if decision.facts.pinned:
            return f"Run {decision.facts.pinned} has no result artifacts."
        case Cause.NO_ARTIFACTS:
            return f"No green run of {pull} has result artifacts; they ran only the gate."
    return _no_source(obstacle, decision, rules)


def _no_source(obstacle: Obstacle, decision: ReuseDecision, rules: Rules) -> str:
    pull, pinned, sweep = decision.facts.pull, decision.facts.pinned, obstacle.sweep
    if sweep is None:
        return f"Run {pinned} does not exist." if pinned else f"PR {pull.number} has no successful sweep."
    flaw = unfit(sweep.run, pull, rules.policy, pinned=bool(pinned)) or foreign(sweep.run, pull)
    if pinned:
        return f"Run {pinned} is no source for PR {pull.number}: it {flaw}."
    return f"PR {pull.number} has no successful sweep: run {sweep.run.id} {flaw}."


def _remedy(obstacle: Obstacle, decision: ReuseDecision, rules: Rules) -> str:
    number, sweep, word = decision.facts.pull.number, obstacle.sweep, rules.policy.command
    match obstacle.cause:
        case Cause.NO_LABEL:
            return _add_label(obstacle, decision, rules)
        case Cause.FORBIDDING_LABEL:
            return f"Remove {_quoted(obstacle.labels)}, and let the full sweep that this starts finish."
        case Cause.CONFLICTING_LABELS:
            return "Keep one of them."
        case Cause.NOT_AUTHORIZED:
            command = ReuseCommand(decision.source.run.id if decision.source else None).text(word)
            return f"Comment `{command}` before merging, or run `sweepgate merge --pr {number} --publish`."
        case Cause.ORPHANED_SOURCE:
            return f"Run `sweepgate status --pr {number} --attach --publish`; no GPU job starts."
    if sweep and not sweep.run.finished:
        return f"Wait for run {sweep.run.id}."
    if decision.facts.pinned:
        return f"Comment `{word}` with the id of a run that holds this PR's results, or with none."
    if sweep and sweep.holds_results:
        pin = ReuseCommand(sweep.run.id).text(word)
        return (
            f"Re-run the failed jobs of run {sweep.run.id}, or comment `{pin}` to take its partial results."
        )
    return SWEEP_AGAIN


def _add_label(obstacle: Obstacle, decision: ReuseDecision, rules: Rules) -> str:
    label = rules.policy.recovery_label
    if obstacle.labels:
        return f"Replace {_quoted(obstacle.labels)} with `{label}`, and let the full sweep finish."
    if decision.source is None:
        return f"Add the label `{label}`, and let the sweep finish."
    return (
        f"Add the label `{label}`. That starts a sweep; if run {decision.source.run.id} was a full one, "
        f"first push an empty commit with `{rules.skip_sweep_marker}` in its message."
    )


def _quoted(labels: tuple[str, ...]) -> str:
    return listing(f"`{label}`" for label in labels)
