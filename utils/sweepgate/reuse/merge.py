"""The `merge` task: takes a PR to its merge with reuse authorized, its checks green and its head pinned."""

import re
from collections.abc import Iterator

from sweepgate.core.errors import Refused
from sweepgate.core.findings import errors_in, warning
from sweepgate.core.git import Commit
from sweepgate.core.github.records import Pull
from sweepgate.core.output import Outcome
from sweepgate.core.output.console import join_reports, progress
from sweepgate.reuse.answers import read_gate_answer
from sweepgate.reuse.assessment import Assessment, assess
from sweepgate.reuse.authorization import authorize
from sweepgate.reuse.commits import (
    LINK_SUBJECT,
    MERGE_SUBJECT,
    commit_message,
    is_our_head,
    skip_marker,
    tree_of,
    without_skip_markers,
    write_empty_head,
    write_head,
)
from sweepgate.reuse.decision import Cause
from sweepgate.reuse.gpu_guard import GLANCE_SECONDS
from sweepgate.reuse.landing import MOST_ROUNDS, Landing, MainMoved, MergeOptions, main_keeps_moving
from sweepgate.reuse.messages import execution_blocks, sweep_text
from sweepgate.reuse.push_run import OwnMerge
from sweepgate.reuse.sweep import SweepRun
from sweepgate.reuse.waiting import TimedOut
from sweepgate.reuse.workspace import Workspace, pushed

_CURED = (Cause.NOT_AUTHORIZED, Cause.CHANGELOG_CONFLICT, Cause.SKIP_MARKER)
_CURED_BY_A_PIN = (Cause.ORPHANED_SOURCE, Cause.TOO_MANY_COMMITS)
_OUR_SQUASH = re.compile(r"^Reuses run ([0-9]{1,19}), attempt ", re.MULTILINE)


def merge_pull(
    workspace: Workspace, number: int, run_id: int | None, options: MergeOptions | None
) -> Outcome:
    """Without `options`, only say what would be done."""
    return join_reports(_steps(workspace, workspace.current_pull(number), run_id, options))


def _steps(
    workspace: Workspace, pull: Pull, run_id: int | None, options: MergeOptions | None
) -> Iterator[Outcome]:
    yield Outcome(fields=dict.fromkeys(("source", "execution", "rows", "head", "merge", "push_run")))
    if pull.merged and workspace.read_authorization(pull.number):
        yield _merged(pull, pull.merge_commit_sha)
        ours = _OUR_SQUASH.search(commit_message(pull.merge_commit_sha or "", workspace.checkout))
        if options and ours and pull.merge_commit_sha:
            yield _follow(workspace, pull, pull.merge_commit_sha, int(ours[1]), options)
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
        if found.causes:
            raise Refused.of(found.findings())
        message = f"PR {pull.number} {found.why_no_results}, so it has nothing to reuse."
        raise Refused(message, fix="Merge it as usual.")
    if pull.from_fork:
        fix = f"Merge it on GitHub once `sweepgate status --pr {pull.number}` says yes."
        raise Refused(f"PR {pull.number} comes from a fork, whose branch is not ours to push to.", fix=fix)
    if pull.draft:
        raise Refused(f"PR {pull.number} is a draft.", fix="Mark it ready for review.")
    pinnable = workspace.policy.procedure.by_pin and evidence is not None
    findings = found.findings(without=_CURED + _CURED_BY_A_PIN if pinnable else _CURED)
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
    ours = is_our_head(commit_message(head.sha, workspace.checkout))
    landing = Landing(workspace, pull, head, sweep.run.id, options, ours)
    landing, unread = landing.until_green(gate_saw_comment=head is not found.trial.head)
    yield Outcome(unread, fields={"head": landing.head.sha})
    if options.merge:
        title = without_skip_markers(pull.title, workspace.policy.skip_sweep_marker)
        merged = landing.squash(title or f"Merge PR {pull.number}", f"Reuses {sweep_text(sweep)}.\n")
        yield _merged(pull, merged.sha)
        yield _follow(workspace, pull, merged.sha, sweep.run.id, options)
    else:
        yield Outcome(
            blocks=[f"PR {pull.number} is green and will reuse run {sweep.run.id}. It is not merged."]
        )


def _prepared_head(workspace: Workspace, found: Assessment, sweep: SweepRun, tree: str) -> Commit:
    """The head that will be merged. It always descends from the present one: a rebase orphans the source."""
    checkout, head, marker = workspace.checkout, found.trial.head, workspace.policy.skip_sweep_marker
    if found.trial.behind:
        return write_head(checkout, tree, [head, found.trial.main], MERGE_SUBJECT, marker)
    if tree != tree_of(head):
        return write_head(checkout, tree, [head], f"{LINK_SUBJECT} {found.pull.number}", marker)
    return head if _can_stay(workspace, found, sweep) else write_empty_head(checkout, head, marker)


def _can_stay(workspace: Workspace, found: Assessment, sweep: SweepRun) -> bool:
    """Whether the present head's checks can clear the merge."""
    head, policy = found.trial.head, workspace.policy
    message = commit_message(head.sha, workspace.checkout)
    ours = is_our_head(message)
    if skip_marker(message) or (policy.skip_sweep_marker in message and not ours):
        return False  # it skipped them
    if head.sha == sweep.run.head_sha and not sweep.run.succeeded:
        return False  # they are red, because the pinned sweep failed on it
    if policy.procedure.own_resolver:
        return True
    # Only its gate can tell whether another's resolver counts the comment, and only a push asks the gate.
    if not found.authorized:
        return False
    return ours or bool((answer := read_gate_answer(workspace, head.sha)) and answer.authorized)


def _push(workspace: Workspace, found: Assessment, sweep: SweepRun, head: Commit) -> None:
    pull = found.pull
    if not found.authorized:
        authorize(workspace.github, pull.number, sweep.run.id, workspace.policy)
    if head is not found.trial.head:
        progress(f"Pushing {head.name} to `{pull.head.ref}`.")
        workspace.origin.push(head, pull.head.ref, onto=found.trial.head)


def _follow(workspace: Workspace, pull: Pull, sha: str, run_id: int, options: MergeOptions) -> Outcome:
    """The merge is a write too, so its push run is seen to reuse the sweep."""
    merge = OwnMerge(workspace, sha, run_id, f"Run `sweepgate recover --pr {pull.number}`.")
    try:
        run, push_run = merge.wait_for_run(options.timeout, GLANCE_SECONDS)
    except TimedOut as failure:
        fix = "See that it starts no GPU job, then run `sweepgate audit`."
        return Outcome([warning("not-verified", str(failure), fix=fix)])
    merge.require_handed_over(run, push_run)
    return Outcome(blocks=[f"Push run {run.id} asked for the ingest."], fields={"push_run": run.id})


def _merged(pull: Pull, sha: str | None) -> Outcome:
    said = f"PR {pull.number} is merged as {sha}. `sweepgate audit` tells if its results landed."
    return Outcome(blocks=[said], fields={"merge": sha})


def _preview(workspace: Workspace, found: Assessment, sweep: SweepRun, head: Commit) -> str:
    steps = []
    if not found.authorized:
        steps.append(f"comment `{workspace.policy.command_for(sweep.run.id)}`")
    if head is not found.trial.head:
        subject = commit_message(head.sha, workspace.checkout).splitlines()[0]
        steps.append(f"push `{subject}`")
    steps += ["wait for the checks on that head", f"squash-merge, reusing run {sweep.run.id}"]
    return "Nothing was written. With `--publish` this will:\n" + "\n".join(f"- {step}" for step in steps)
