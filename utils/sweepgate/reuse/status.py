"""The `status` task: if this PR merges now, will its results land? It can also repair an orphaned sweep."""

from collections.abc import Iterator

from sweepgate.core.errors import ExitCode, Refused, SweepgateError
from sweepgate.core.findings import errors_in
from sweepgate.core.git import Commit
from sweepgate.core.output import Block, Outcome
from sweepgate.core.output.console import progress, stopped
from sweepgate.reuse.assessment import Assessment, assess
from sweepgate.reuse.authorization import authorize
from sweepgate.reuse.commits import MERGE_SUBJECT, write_carrier, write_commit
from sweepgate.reuse.decision import Cause
from sweepgate.reuse.messages import execution_blocks, execution_text, join_reports, sweep_text
from sweepgate.reuse.workspace import Workspace, pushed

UNCHECKED, NO_ENTRIES = "not-verified", "no-entries"


def pull_status(workspace: Workspace, number: int, *, attach: bool, publish: bool) -> Outcome:
    found = assess(workspace, workspace.github.pull(number))
    return join_reports(_steps(workspace, found, attach=attach, publish=publish))


def _steps(workspace: Workspace, found: Assessment, *, attach: bool, publish: bool) -> Iterator[Outcome]:
    attachment = Outcome()
    if attach and found.sweep and not found.sweep.in_pull:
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
    pull, carrier = found.pull, _build_carrier(workspace, found, run_id)
    if publish:
        # The comment goes first: a push to a labelled PR starts a sweep unless reuse is authorized.
        authorize(workspace.github, pull.number, run_id, workspace.policy)
        workspace.require_no_sweep_on_push(pull.number)
        progress(f"Pushing the carrier to `{pull.head.ref}`.")
        workspace.origin.push(carrier, pull.head.ref, onto=found.trial.head)
        found = assess(workspace, pushed(pull, carrier), earlier=found.evidence)
    done = "now attaches" if publish else "would, with `--publish`, attach"
    said = f"Carrier {carrier.name} {done} run {run_id} to PR {pull.number}."
    return found, Outcome(blocks=[said], fields={"carrier": carrier.sha})


def _build_carrier(workspace: Workspace, found: Assessment, run_id: int) -> Commit:
    """The push run trusts any commit that the PR lists, so a carrier is built only on sound evidence."""
    checkout, trial, evidence = workspace.checkout, found.trial, found.evidence
    if evidence is None or evidence.changed:
        raise Refused(f"Run {run_id} is not attached: it is not shown to have run what the PR now runs.")
    if evidence.results.failure:
        raise evidence.results.failure
    if Cause.ARTIFACTS_REJECTED in found.causes:
        raise Refused(f"Run {run_id} is not attached: its results are not valid.")
    tip = trial.head
    # If the orphan holds more of main than the head does, the carrier alone would read as reverting that.
    if not checkout.is_ancestor(checkout.merge_base(trial.main, evidence.swept), tip):
        if found.tree is None:
            raise Refused(f"Run {run_id} is not attached: main must be merged into the branch first.")
        tip = write_commit(checkout, found.tree, [tip, trial.main], MERGE_SUBJECT)
    return write_carrier(checkout, tip, evidence.swept, run_id)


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
    if not found.entries:
        return NO_ENTRIES
    if found.causes:
        return found.causes[0]
    return UNCHECKED if found.evidence and found.evidence.results.failure else None


def _verdict(found: Assessment) -> str:
    number, cause = found.pull.number, _cause(found)
    if cause == NO_ENTRIES:
        return f"PR {number} adds no changelog entry, so it has no results to land."
    if cause == UNCHECKED:
        return f"Not known: the results of PR {number} could not be checked."
    if cause or not found.sweep:
        return f"No: PR {number} is not ready to merge with reuse ({', '.join(found.causes)})."
    return f"Yes: if PR {number} merges now, the results of run {found.sweep.run.id} will land."


def _set_commit_status(workspace: Workspace, found: Assessment) -> None:
    errors = errors_in(found.findings())
    workspace.github.set_status(
        found.trial.head.sha,
        context=workspace.policy.status_context,
        state="failure" if errors else "error" if _cause(found) == UNCHECKED else "success",
        description=errors[0].message if errors else _verdict(found),
        url=found.sweep.run.html_url if found.sweep else None,
    )
