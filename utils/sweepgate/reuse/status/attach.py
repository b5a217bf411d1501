"""Brings an orphaned sweep's commit back into its open PR, so that no GPU job runs again."""

from sweepgate.core.errors import Refused
from sweepgate.core.git_revisions import Commit
from sweepgate.core.output.console import progress
from sweepgate.execution.verdicts import Verdict
from sweepgate.reuse.authorization import authorize
from sweepgate.reuse.carrier.commits import MERGE_SUBJECT, write_carrier, write_commit
from sweepgate.reuse.carrier.workspace import Workspace, pushed
from sweepgate.reuse.status.assessment import Assessment, assess
from sweepgate.reuse.status.evidence import ARTIFACTS_REJECTED
from sweepgate.reuse.sweep import Sweep


def build_attachment(workspace: Workspace, found: Assessment, sweep: Sweep) -> Commit:
    """A carrier on the PR's head."""
    if not found.execution or found.execution.verdict is Verdict.CHANGED:
        raise Refused(
            f"Run {sweep.run.id} is not attached: it is not shown to have run what the PR now runs."
        )
    if found.results and found.results.failure:
        raise found.results.failure
    if ARTIFACTS_REJECTED in found.causes:
        raise Refused(f"Run {sweep.run.id} is not attached: its results are not valid.")
    checkout, trial = workspace.checkout, found.trial
    source, tip = workspace.swept_commit(sweep, found.pull), trial.head
    # If the orphan holds more of main than the head does, the carrier alone would read as reverting that.
    if not checkout.is_ancestor(checkout.merge_base(trial.main, source), tip):
        if found.tree is None:
            raise Refused(f"Run {sweep.run.id} is not attached: main must be merged into the branch first.")
        tip = write_commit(checkout, found.tree, [tip, trial.main], MERGE_SUBJECT)
    return write_carrier(checkout, tip, source, sweep.run.id)


def push_attachment(workspace: Workspace, found: Assessment, sweep: Sweep, carrier: Commit) -> Assessment:
    """Pin the run, push the carrier, and assess the PR anew."""
    pull = found.pull
    authorize(workspace.github, pull.number, sweep.run.id, workspace.policy)
    workspace.require_no_sweep_on_push(pull.number)
    progress(f"Pushing the carrier to `{pull.head.ref}`.")
    workspace.origin.push(carrier, pull.head.ref, onto=found.trial.head)
    return assess(workspace, pushed(pull, carrier), earlier=found)
