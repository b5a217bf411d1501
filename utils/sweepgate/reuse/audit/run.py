"""The `audit` task."""

from sweepgate.core.output import Outcome, Table
from sweepgate.core.wording import count
from sweepgate.reuse.audit.merges import MergeAudit
from sweepgate.reuse.audit.open_pulls import risks, swept_pulls
from sweepgate.reuse.carrier.workspace import Workspace


def audit_repository(workspace: Workspace, last: int) -> Outcome:
    merges = MergeAudit(workspace, last)
    losses = merges.losses()
    pulls = swept_pulls(workspace, last)
    at_risk = [risk for pull in pulls for risk in risks(workspace, pull)]
    outcome = Outcome(
        [*(item.finding for item in losses), *(item.finding for item in at_risk), *merges.notes()]
    )
    outcome.fields = {
        "lost": [loss.to_json() for loss in losses],
        "at_risk": [risk.to_json() for risk in at_risk],
    }
    if losses:
        rows = [(loss.pull.number, loss.merge.sha[:9], loss.diagnosis.title, loss.command) for loss in losses]
        outcome.blocks.append(Table(("PR", "Merge", "Cause", "Recover with"), rows))
    outcome.blocks.append(
        f"Looked at the last {count(len(merges.merges), 'change')} to the changelog and "
        f"{count(len(pulls), 'open PR')} with a full sweep: {len(losses)} lost, "
        f"{len({risk.pull.number for risk in at_risk})} at risk."
    )
    return outcome
