"""When a PR's earlier sweeps can no longer count, and which of them are still running."""

from sweepgate.core.github.client import GitHub
from sweepgate.core.github.event import Trigger
from sweepgate.core.github.records import WorkflowRun
from sweepgate.core.settings.sections import RepositorySettings
from sweepgate.sweep.ci.decision import Mode, SweepDecision


def supersedes(trigger: Trigger, decision: SweepDecision, labels: RepositorySettings) -> bool:
    """Whether the PR's earlier runs can no longer count: a new sweep replaces them, or none is wanted.

    After a push that starts no sweep, a running one can still be reused, so it goes on.
    """
    if trigger.name != "pull_request" or trigger.from_fork:
        return False
    unlabelled = trigger.action == "unlabeled" and labels.primary([trigger.changed_label or ""])
    return decision.mode is Mode.SWEEP or bool(unlabelled and not labels.primary(trigger.labels))


def earlier_runs(github: GitHub, run_id: int) -> list[WorkflowRun]:
    """The unfinished runs of this run's workflow and branch that came before it."""
    own = github.run(run_id)
    if own.event != "pull_request" or own.head_branch is None:
        return []
    # A fork's branch may have the same name, and a later run decides for itself.
    return [
        run
        for run in github.runs(own.workflow, event=own.event, branch=own.head_branch)
        if not run.finished and run.id < own.id and run.head_repository == own.head_repository
    ]
