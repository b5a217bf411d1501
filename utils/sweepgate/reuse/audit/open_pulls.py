"""Open PRs whose sweep is orphaned or about to expire."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from sweepgate.core.findings import Finding, warning
from sweepgate.core.github import clock
from sweepgate.core.github.records import Pull
from sweepgate.reuse.carrier.workspace import Workspace
from sweepgate.reuse.decision import Cause, decide
from sweepgate.reuse.obstacles import explain
from sweepgate.reuse.sweep import Sweep

_MOST_LISTED = 500  # five requests


@dataclass(frozen=True)
class Risk:
    pull: Pull
    sweep: Sweep
    finding: Finding

    def to_json(self) -> dict[str, object]:
        expires = self.sweep.expires_at and self.sweep.expires_at.isoformat()
        return {
            "pr": self.pull.number,
            "cause": self.finding.rule,
            "source": self.sweep.to_json(),
            "expires": expires,
        }


def swept_pulls(workspace: Workspace, most: int) -> list[Pull]:
    """Those with a full-sweep label, the last updated first."""
    labels = set(workspace.rules.reusable_labels)
    listed = islice(workspace.github.pulls("open"), _MOST_LISTED)
    swept = (p for p in listed if p.state == "open" and not p.from_fork and labels & set(p.label_names))
    return list(islice(swept, most))


def risks(workspace: Workspace, pull: Pull) -> Iterator[Risk]:
    authorization = workspace.authorization(pull.number)
    decision = decide(workspace.sweeps(pull).facts(authorization), workspace.rules)
    sweep = decision.source
    if (obstacle := decision.obstacle(Cause.ORPHANED_SOURCE)) and (sweep := obstacle.sweep):
        yield Risk(pull, sweep, explain(obstacle, decision, workspace.rules).as_severity(warning))
    if sweep:
        yield from (Risk(pull, sweep, f) for f in sweep.expiry_warning(pull, clock.now(), workspace.policy))
