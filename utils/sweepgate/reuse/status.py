"""The `status` task: if this PR merges now, will its results land? It can also repair an orphaned sweep."""

from collections.abc import Iterator

from sweepgate.core.errors import ExitCode, Refused, SweepgateError
from sweepgate.core.findings import errors_in
from sweepgate.core.git import Commit
from sweepgate.core.output import Block, Outcome
from sweepgate.core.output.console import join_reports, progress, stopped
from sweepgate.reuse.assessment import Assessment, assess
from sweepgate.reuse.authorization import authorize
from sweepgate.reuse.commits import MERGE_SUBJECT, write_carrier, write_commit
from sweepgate.reuse.decision import Cause
from sweepgate.reuse.evidence import SweepEvidence
from sweepgate.reuse.gpu_guard import watch_push
from sweepgate.reuse.messages import execution_blocks, execution_text, sweep_text
from sweepgate.reuse.verdicts import VerdictMemory
from sweepgate.reuse.workspace import Workspace, pushed

UNCHECKED, NO_ENTRIES = "not-verified", "no-entries"


def pull_status(workspace: Workspace, number: int, *, attach: bool, publish: bool) -> Outcome:
    pull = workspace.current_pull(number)
    found = assess(workspace, pull, memory=VerdictMemory(workspace, pull.head.sha if publish else None))
    return join_reports(_steps(workspace, found, attach=attach, publish=publish))


def _steps(workspace: Workspace, found: Assessment, *, attach: bool, publish: bool) -> Iterator[Outcome]:
    attachment = Outcome()
    if attach and found.sweep and Cause.ORPHANED_SOURCE in found.causes:
        try:
            found, attachment = _attach(workspace, found, found.sweep.run.id, publish=publish)
        except SweepgateError as failure:  # the PR still gets its commit status
            attachment = stopped(failure)
    yield _report(found)
    yield attachment
    if publish:
        _set_commit_status(workspace, found)


def _attach(
    workspace: Workspace, found: Assessment, run_id: int, *, publish: bool
) -> tuple[Assessment, Outcome]:
    """Bring an orphaned sweep back into the PR. Returns how the PR then stands, and what was done."""
    pull, evidence = found.pull, _require_attachable(found, run_id)
    done = "now attaches" if publish else "would, with `--publish`, attach"
    if workspace.policy.procedure.by_pin:
        if publish:
            authorize(workspace.github, pull.number, run_id, workspace.policy)
            found = assess(workspace, pull, earlier=evidence)
        said = f"The comment `{workspace.policy.command_for(run_id)}` {done} that run to PR {pull.number}."
        return found, Outcome(blocks=[said], fields={"carrier": None})
    carrier, unseen = _build_carrier(workspace, found, evidence), []
    if publish:
        # The comment goes first: a push to a labelled PR starts a sweep unless reuse is authorized.
        authorize(workspace.github, pull.number, run_id, workspace.policy)
        progress(f"Pushing the carrier to `{pull.head.ref}`.")
        workspace.origin.push(carrier, pull.head.ref, onto=found.trial.head)
        unseen = watch_push(workspace, carrier.sha)
        found = assess(workspace, pushed(pull, carrier), earlier=evidence)
    said = f"Carrier {carrier.name} {done} run {run_id} to PR {pull.number}."
    return found, Outcome(unseen, [said], {"carrier": carrier.sha})


def _require_attachable(found: Assessment, run_id: int) -> SweepEvidence:
    """The push run trusts any run that is attached, so that is done only on sound evidence."""
    evidence = found.evidence
    if evidence is None or evidence.changed:
        raise Refused(f"Run {run_id} is not attached: it is not shown to have run what the PR now runs.")
    if evidence.results.failure:
        raise evidence.results.failure
    if Cause.ARTIFACTS_REJECTED in found.causes:
        raise Refused(f"Run {run_id} is not attached: its results are not valid.")
    return evidence


def _build_carrier(workspace: Workspace, found: Assessment, evidence: SweepEvidence) -> Commit:
    checkout, trial, run_id = workspace.checkout, found.trial, evidence.sweep.run.id
    tip = trial.head
    # If the orphan holds more of main than the head does, the carrier alone would read as reverting that.
    if not checkout.is_ancestor(checkout.merge_base(trial.main, evidence.swept), tip):
        if found.tree is None:
            raise Refused(f"Run {run_id} is not attached: main must be merged into the branch first.")
        tip = write_commit(checkout, found.tree, [tip, trial.main], MERGE_SUBJECT)
    return write_carrier(checkout, tip, evidence.swept, run_id, workspace.policy.skip_sweep_marker)


def _report(found: Assessment) -> Outcome:
    cause, evidence = _cause(found), found.evidence
    blocks: list[Block] = []
    if evidence:
        lines = [
            f"Sweep: {sweep_text(evidence.sweep)}",
            f"Execution: {execution_text(evidence.execution)}",
            f"Results: {evidence.results.summary}",
        ]
        blocks = [*execution_blocks(evidence.execution), "\n".join(lines)]
    fields = {"reusable": cause is None, "cause": cause, "causes": found.causes, "head": found.trial.head.sha}
    exit_code = ExitCode.COULD_NOT_CHECK if cause == UNCHECKED else None
    return Outcome(found.findings(), [*blocks, _verdict(found)], fields | found.to_json(), exit_code)


def _cause(found: Assessment) -> str | None:
    if found.causes:
        return found.causes[0]
    if not found.entries:
        return NO_ENTRIES
    return UNCHECKED if found.evidence and found.evidence.results.failure else None


def _verdict(found: Assessment) -> str:
    number, cause = found.pull.number, _cause(found)
    if cause == NO_ENTRIES:
        return f"PR {number} {found.why_no_results}, so it has no results to land."
    if cause == UNCHECKED:
        return f"Not known: the results of PR {number} could not be checked."
    if cause or not found.sweep:
        return f"No: PR {number} is not ready to merge with reuse ({', '.join(found.causes)})."
    return f"Yes: if PR {number} merges now, the results of run {found.sweep.run.id} will land."


def _set_commit_status(workspace: Workspace, found: Assessment) -> None:
    errors = errors_in(found.findings())
    receipt = found.evidence.results.receipt if found.evidence else ""
    workspace.github.set_status(
        found.trial.head.sha,
        context=workspace.policy.status_context,
        state="failure" if errors else "error" if _cause(found) == UNCHECKED else "success",
        description=errors[0].message if errors else _verdict(found),
        url=found.sweep.run.html_url + receipt if found.sweep else None,
    )
