"""The `merge` task: takes a PR to its merge with reuse authorized, its checks green and its head pinned."""

from collections.abc import Iterator

from sweepgate.core.errors import Refused
from sweepgate.core.findings import errors_in
from sweepgate.core.git import Commit
from sweepgate.core.github.records import Pull
from sweepgate.core.output import Outcome
from sweepgate.core.output.console import progress
from sweepgate.reuse.assessment import Assessment, assess
from sweepgate.reuse.authorization import authorize
from sweepgate.reuse.commits import (
    MERGE_SUBJECT,
    commit_message,
    skip_marker,
    tree_of,
    without_skip_markers,
    write_commit,
)
from sweepgate.reuse.decision import Cause
from sweepgate.reuse.landing import MOST_ROUNDS, Landing, MainMoved, MergeOptions, main_keeps_moving
from sweepgate.reuse.messages import execution_blocks, join_reports, sweep_text
from sweepgate.reuse.sweep import SweepRun
from sweepgate.reuse.workspace import Workspace, pushed

_CURED = (Cause.NOT_AUTHORIZED, Cause.CHANGELOG_CONFLICT, Cause.SKIP_MARKER)


def merge_pull(
    workspace: Workspace, number: int, run_id: int | None, options: MergeOptions | None
) -> Outcome:
    """Without `options`, only say what would be done."""
    return join_reports(_steps(workspace, workspace.github.pull(number), run_id, options))


def _steps(
    workspace: Workspace, pull: Pull, run_id: int | None, options: MergeOptions | None
) -> Iterator[Outcome]:
    yield Outcome(fields=dict.fromkeys(("source", "execution", "rows", "head", "merge")))
    if pull.merged and workspace.read_authorization(pull.number):
        yield _merged(pull, pull.merge_commit_sha)
        return
    evidence = None
    # When main moves, what would be merged changes, so the PR is judged anew. Only the last round is shown.
    for _ in range(MOST_ROUNDS):
        found = assess(workspace, pull, run_id, evidence)
        try:
            yield join_reports(_round(workspace, found, options))
        except MainMoved as moved:
            pull, evidence = pushed(pull, moved.head), found.evidence
        else:
            return
    raise main_keeps_moving()


def _round(workspace: Workspace, found: Assessment, options: MergeOptions | None) -> Iterator[Outcome]:
    pull, evidence = found.pull, found.evidence
    if not found.entries:
        message = f"PR {pull.number} adds no changelog entry, so it has nothing to reuse."
        raise Refused(message, fix="Merge it as usual.")
    if pull.draft:
        raise Refused(f"PR {pull.number} is a draft.", fix="Mark it ready for review.")
    findings = found.findings(without=_CURED)
    yield Outcome(findings, execution_blocks(evidence.execution) if evidence else [], found.to_json())
    if errors_in(findings):
        return
    assert evidence and found.tree
    if evidence.results.failure:
        raise evidence.results.failure

    sweep = evidence.sweep
    head = _prepared_head(workspace, found, sweep, found.tree)
    yield Outcome(fields={"head": head.sha})
    if options is None:
        yield Outcome(blocks=[_preview(workspace, found, sweep, head)])
        return
    _push(workspace, found, sweep, head)
    landing = Landing(workspace, pull, head, sweep.run.id, options)
    landing.wait_until_green(gate_only=head is not found.trial.head)
    if options.merge:
        title = without_skip_markers(pull.title, workspace.policy.skip_sweep_marker)
        merged = landing.squash(title or f"Merge PR {pull.number}", f"Reuses {sweep_text(sweep)}.\n")
        yield _merged(pull, merged.sha)
    else:
        yield Outcome(
            blocks=[f"PR {pull.number} is green and will reuse run {sweep.run.id}. It is not merged."]
        )


def _prepared_head(workspace: Workspace, found: Assessment, sweep: SweepRun, tree: str) -> Commit:
    """The head that will be merged. It always descends from the present one: a rebase orphans the source."""
    checkout, head = workspace.checkout, found.trial.head
    if found.trial.behind:
        return write_commit(checkout, tree, [head, found.trial.main], MERGE_SUBJECT)
    if tree != tree_of(checkout, head):
        return write_commit(checkout, tree, [head], f"chore: link the changelog to PR {found.pull.number}")
    message = commit_message(head.sha, checkout)
    unchecked = skip_marker(message) or workspace.policy.skip_sweep_marker in message
    # The present head has no checks if it skipped them, and red ones if the pinned sweep failed on it.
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


def _merged(pull: Pull, sha: str | None) -> Outcome:
    said = f"PR {pull.number} is merged as {sha}. `sweepgate audit` tells if its results landed."
    return Outcome(blocks=[said], fields={"merge": sha})


def _preview(workspace: Workspace, found: Assessment, sweep: SweepRun, head: Commit) -> str:
    steps = []
    if not found.authorized:
        steps.append(f"comment `{workspace.policy.command} {sweep.run.id}`")
    if head is not found.trial.head:
        steps.append(f"push `{commit_message(head.sha, workspace.checkout)}`")
    steps += ["wait for the checks on that head", f"squash-merge, reusing run {sweep.run.id}"]
    return "Nothing was written. With `--publish` this will:\n" + "\n".join(f"- {step}" for step in steps)
