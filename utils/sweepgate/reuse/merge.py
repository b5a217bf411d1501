"""The `merge` task: takes a PR to its merge with reuse authorized, its checks green and its head pinned."""

from contextlib import suppress

from sweepgate.core.errors import Refused
from sweepgate.core.findings import errors_in
from sweepgate.core.git import Commit
from sweepgate.core.github.records import Pull
from sweepgate.core.output import Outcome
from sweepgate.core.output.console import progress
from sweepgate.reuse.assessment import CHANGELOG_CONFLICT, SKIP_MARKER, Assessment, assess
from sweepgate.reuse.authorization import authorize
from sweepgate.reuse.commits import MERGE_SUBJECT, tree_of, write_commit
from sweepgate.reuse.decision import Cause
from sweepgate.reuse.evidence import execution_blocks, keeping, sweep_text
from sweepgate.reuse.landing import MOST_ROUNDS, Landing, MainMoved, MergeOptions, main_keeps_moving
from sweepgate.reuse.merges import commit_message, skip_marker, without_skip_markers
from sweepgate.reuse.sweep import SweepRun
from sweepgate.reuse.workspace import Workspace, pushed

_CURED = (Cause.NOT_AUTHORIZED.value, CHANGELOG_CONFLICT, SKIP_MARKER)


def merge_pull(
    workspace: Workspace, number: int, run_id: int | None, options: MergeOptions | None
) -> Outcome:
    """Without `options`, only say what would be done."""
    pull = workspace.github.pull(number)
    outcome = Outcome(fields=dict.fromkeys(("source", "execution", "rows", "head", "merge")))
    with keeping(outcome):
        if pull.merged and workspace.authorization(number):
            _report_merge(outcome, number, pull.merge_commit_sha)
        else:
            _merge_open(workspace, pull, run_id, options, outcome)
    return outcome


def _merge_open(
    workspace: Workspace, pull: Pull, run_id: int | None, options: MergeOptions | None, outcome: Outcome
) -> None:
    found = None
    for _ in range(MOST_ROUNDS):
        found = assess(workspace, pull, run_id, found)
        sweep, tree = _require_ready(found, outcome)
        head = _prepared_head(workspace, found, sweep, tree)
        outcome.fields["head"] = head.sha
        if options is None:
            outcome.blocks.append(_preview(workspace, found, sweep, head))
            return None
        _push(workspace, found, sweep, head)
        pull = pushed(pull, head)
        with suppress(MainMoved):
            return _land(Landing(workspace, pull, head, sweep.run.id, options), found, sweep, outcome)
    raise main_keeps_moving()


def _require_ready(found: Assessment, outcome: Outcome) -> tuple[SweepRun, str]:
    number = found.pull.number
    if not found.entries:
        raise Refused(
            f"PR {number} adds no changelog entry, so it has nothing to reuse.", fix="Merge it as usual."
        )
    if found.pull.draft:
        raise Refused(f"PR {number} is a draft.", fix="Mark it ready for review.")
    left = [
        finding for cause, findings in found.checks.items() if cause not in _CURED for finding in findings
    ]
    errors = errors_in(left)
    outcome.findings = [finding for finding in left if finding not in errors]
    outcome.blocks = execution_blocks(found.execution) if found.execution else []
    outcome.fields |= found.evidence_json()
    if errors:
        raise Refused.of(errors)
    assert found.sweep and found.tree and found.results
    if found.results.failure:
        raise found.results.failure
    return found.sweep, found.tree


def _prepared_head(workspace: Workspace, found: Assessment, sweep: SweepRun, tree: str) -> Commit:
    """The head that will be merged. It always descends from the present one: a rebase orphans the source."""
    checkout, head = workspace.checkout, found.trial.head
    if found.trial.behind:
        return write_commit(checkout, tree, [head, found.trial.main], MERGE_SUBJECT)
    if tree != tree_of(checkout, head):
        return write_commit(checkout, tree, [head], f"chore: link the changelog to PR {found.pull.number}")
    message = commit_message(head.sha, checkout)
    unchecked = skip_marker(message) or workspace.rules.skip_sweep_marker in message
    if unchecked or (head.sha == sweep.run.head_sha and not sweep.run.succeeded):
        return write_commit(checkout, tree, [head], "chore: run the checks for a merge with reuse")
    return head


def _push(workspace: Workspace, found: Assessment, sweep: SweepRun, head: Commit) -> None:
    pull = found.pull
    if not found.authorized:
        authorize(workspace.github, pull.number, sweep.run.id, workspace.policy)
    workspace.require_no_sweep_on_push(pull.number)
    if head is not found.trial.head:
        progress(f"Pushing {head.name} to `{pull.head.ref}`.")
        workspace.origin.push(head, pull.head.ref, onto=found.trial.head)


def _land(landing: Landing, found: Assessment, sweep: SweepRun, outcome: Outcome) -> None:
    pull = found.pull
    landing.wait_until_green(gate_only=landing.head is not found.trial.head)
    if not landing.options.merge:
        outcome.blocks.append(
            f"PR {pull.number} is green and will reuse run {sweep.run.id}. It is not merged."
        )
        return
    title = without_skip_markers(pull.title, landing.workspace.rules.skip_sweep_marker)
    merged = landing.squash(title or f"Merge PR {pull.number}", f"Reuses {sweep_text(sweep)}.\n")
    _report_merge(outcome, pull.number, merged.sha)


def _report_merge(outcome: Outcome, number: int, sha: str | None) -> None:
    outcome.fields["merge"] = sha
    outcome.blocks.append(f"PR {number} is merged as {sha}. `sweepgate audit` tells if its results landed.")


def _preview(workspace: Workspace, found: Assessment, sweep: SweepRun, head: Commit) -> str:
    steps = [
        not found.authorized and f"comment `{workspace.policy.command} {sweep.run.id}`",
        head is not found.trial.head and f"push `{commit_message(head.sha, workspace.checkout)}`",
        "wait for the checks on that head",
        f"squash-merge, reusing run {sweep.run.id}",
    ]
    return "Nothing was written. With `--publish` this will:\n" + "\n".join(f"- {s}" for s in steps if s)
