"""The wording that the tasks share: each obstacle and its remedy, and the evidence on a sweep."""

from datetime import timedelta

from sweepgate.core.findings import Finding, Location, error, warning
from sweepgate.core.github import clock
from sweepgate.core.github.client import MOST_COMMITS
from sweepgate.core.github.records import Pull
from sweepgate.core.output import Block, Table, Verbatim
from sweepgate.core.wording import count, quoted
from sweepgate.execution.verdicts import ChangeKind, ExecutionComparison
from sweepgate.reuse.decision import Cause, Obstacle, ReuseDecision
from sweepgate.reuse.procedure import ReusePolicy
from sweepgate.reuse.sweep import SweepRun

SWEEP_AGAIN = (
    "Sweep the PR again: remove its full-sweep label, then add it back. "
    "If its head commit holds the skip-sweep marker, push another first."
)
APPEND_AGAIN = "Only a new sweep can replace its results: open a PR that appends the entry again."
_MOST_LINES = 40  # of one hunk


def explain(obstacle: Obstacle, decision: ReuseDecision, policy: ReusePolicy) -> Finding:
    """An obstacle on an open PR."""
    message = describe(obstacle, decision.pull, policy)
    return error(obstacle.cause.value, message, fix=_remedy(obstacle, decision, policy))


def explain_unrecoverable(obstacle: Obstacle, lost: Pull, policy: ReusePolicy) -> Finding:
    """Why a merged PR has no sweep to recover its results from."""
    if obstacle.partial:
        fix = f"To take the partial results of a failed run, add `--run {obstacle.partial.run.id}`."
    elif obstacle.pinned:
        fix = "Leave out `--run` to have the PR's sweep found."
    else:
        fix = APPEND_AGAIN
    rule = Cause.ARTIFACTS_EXPIRED if obstacle.cause is Cause.ARTIFACTS_EXPIRED else Cause.NO_SOURCE
    return error(rule.value, describe(obstacle, lost, policy), fix=fix)


def describe(obstacle: Obstacle, pull: Pull, policy: ReusePolicy) -> str:
    name, pinned = f"PR {pull.number}", obstacle.pinned
    run = obstacle.closest.run if obstacle.closest else None
    match obstacle.cause:
        case Cause.NO_LABEL:
            return f"{name} has no full-sweep label ({quoted(policy.reusable_labels)})."
        case Cause.FORBIDDING_LABEL:
            return f"{name} has a label that forbids reuse: {quoted(obstacle.labels)}."
        case Cause.CONFLICTING_LABELS:
            return f"{name} has more than one sweep label: {quoted(obstacle.labels)}."
        case Cause.NOT_AUTHORIZED:
            return f"{name} has no `{policy.usual_command}` comment by someone with write permission."
        case Cause.ORPHANED_SOURCE if run:
            return f"Run {run.id} swept {run.head_sha[:9]}, which a force-push has since removed from {name}."
        case Cause.TOO_MANY_COMMITS if run:
            return (
                f"Run {run.id} swept {run.head_sha[:9]}, but main's resolver sees only the first "
                f"{MOST_COMMITS} commits of {name}."
            )
        case Cause.ARTIFACTS_EXPIRED if run:
            return f"The results of run {run.id} have expired."
        case Cause.NO_ARTIFACTS if pinned:
            return f"Run {pinned} has no result artifacts."
        case Cause.NO_ARTIFACTS:
            return f"No green run of {name} has result artifacts; they ran only the gate."
    return _describe_no_source(obstacle, name)


def _describe_no_source(obstacle: Obstacle, name: str) -> str:
    pinned = obstacle.pinned
    if obstacle.closest is None:
        return f"Run {pinned} does not exist." if pinned else f"{name} has no successful sweep."
    if pinned:
        return f"Run {pinned} is no sweep of {name} that can be reused: it {obstacle.flaw}."
    return f"{name} has no successful sweep: run {obstacle.closest.run.id} {obstacle.flaw}."


def _remedy(obstacle: Obstacle, decision: ReuseDecision, policy: ReusePolicy) -> str:
    number, sweep, label = decision.pull.number, decision.sweep, policy.recovery_label
    match obstacle.cause:
        case Cause.NO_LABEL if obstacle.labels:
            return f"Replace {quoted(obstacle.labels)} with `{label}`, and let the full sweep finish."
        case Cause.NO_LABEL if sweep and sweep.in_pull:
            return (
                f"Add the label `{label}`. That starts a sweep; if run {sweep.run.id} was a full one, "
                f"first push an empty commit with `{policy.skip_sweep_marker}` in its message."
            )
        case Cause.NO_LABEL:
            return f"Add the label `{label}`, and let the sweep finish."
        case Cause.FORBIDDING_LABEL:
            return f"Remove {quoted(obstacle.labels)}, and let the full sweep that this starts finish."
        case Cause.CONFLICTING_LABELS:
            return "Keep one of them."
        case Cause.NOT_AUTHORIZED:
            command = policy.command_for(sweep.run.id if sweep else None)
            return f"Comment `{command}` before merging, or run {merge_command(decision.pull)}."
        case Cause.ORPHANED_SOURCE | Cause.TOO_MANY_COMMITS if sweep and policy.procedure.by_pin:
            return f"Comment `{policy.command_for(sweep.run.id)}`, or run {merge_command(decision.pull)}."
        case Cause.TOO_MANY_COMMITS:
            return "Squash the branch's commits and sweep it again."
        case Cause.ORPHANED_SOURCE:
            return f"Run `sweepgate status --pr {number} --attach --publish`; no GPU job starts."
    return _find_a_source(obstacle, policy)


def _find_a_source(obstacle: Obstacle, policy: ReusePolicy) -> str:
    if obstacle.closest and not obstacle.closest.run.finished:
        return f"Wait for run {obstacle.closest.run.id}."
    if obstacle.pinned:
        return f"Comment `{policy.usual_command}` with the id of a run that holds this PR's results."
    if obstacle.partial:
        run_id = obstacle.partial.run.id
        pin = policy.command_for(run_id)
        return f"Re-run the failed jobs of run {run_id}, or comment `{pin}` to take its partial results."
    return SWEEP_AGAIN


def merge_command(pull: Pull) -> str:
    return f"`sweepgate merge --pr {pull.number} --publish`"


def partial_coverage(sweep: SweepRun) -> list[Finding]:
    if sweep.run.succeeded:
        return []
    message = f"Run {sweep.run.id} ended as `{sweep.run.conclusion}`, so its coverage is partial."
    return [warning("partial-coverage", message)]


def expiry_warning(sweep: SweepRun, pull: Pull, policy: ReusePolicy) -> list[Finding]:
    if not sweep.expires_at or sweep.expires_at > clock.now() + timedelta(days=policy.expiry_warning_days):
        return []
    message = f"The results of PR {pull.number}, run {sweep.run.id}, expire on {sweep.expires_at:%Y-%m-%d}."
    return [warning("expiring-results", message, fix="Merge it before then, or sweep it again.")]


def sweep_text(sweep: SweepRun) -> str:
    run = sweep.run
    text = f"run {run.id}, attempt {run.run_attempt}, {run.conclusion}, on {sweep.sha}"
    if sweep.in_pull:
        return text
    return f"{text}, orphaned" if sweep.orphaned else f"{text}, from outside the PR"


def execution_text(comparison: ExecutionComparison) -> str:
    identical = sum(file.verdict is ChangeKind.IDENTICAL for file in comparison.files)
    return (
        f"{comparison.verdict}: {identical} of {count(len(comparison.files), 'file')} on the path identical; "
        f"{count(len(comparison.off_path), 'changed file')} off it"
    )


def execution_blocks(comparison: ExecutionComparison) -> list[Block]:
    """The files on the path that differ, then each hunk that a person must judge."""
    differing = [file for file in comparison.files if file.verdict is not ChangeKind.IDENTICAL]
    if not differing:
        return []
    rows = [(file.path, file.verdict, file.origin, file.reason) for file in differing]
    blocks: list[Block] = [Table(("File", "Verdict", "Changed by", "Why"), rows, "Changed since the sweep")]
    for path, hunk in comparison.for_a_person:
        if hunk.text:
            blocks += [f"`{Location(path, hunk.line)}`:", Verbatim(_abridged(hunk.text))]
    return blocks


def _abridged(text: str) -> str:
    lines = text.split("\n")
    if len(lines) <= _MOST_LINES:
        return text
    return "\n".join(
        [*lines[:_MOST_LINES], f"({count(len(lines) - _MOST_LINES, 'more line')} in `--format json`)"]
    )
