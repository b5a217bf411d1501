"""Finds a PR's sweeps that are still running although they can no longer count."""

from sweepgate.core.github.client import GitHub
from sweepgate.core.github.records import WorkflowRun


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
