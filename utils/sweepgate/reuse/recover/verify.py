"""Follows a merged recovery to its ingest. What cannot be read is named, never assumed."""

from collections.abc import Generator
from dataclasses import dataclass

from sweepgate.core.errors import Refused
from sweepgate.core.github.records import WorkflowRun
from sweepgate.core.output import Outcome
from sweepgate.reuse.ingests import Ingests
from sweepgate.reuse.push_run import OwnMerge
from sweepgate.reuse.waiting import RESUME, START_SECONDS, Waiting, wait
from sweepgate.reuse.workspace import Workspace


@dataclass(frozen=True)
class Verification:
    push: WorkflowRun
    ingest: WorkflowRun | None  # it succeeded; None if it could not be seen
    gaps: list[str]  # what was not verified


def verify(
    workspace: Workspace, merge_sha: str, source_id: int, timeout: float
) -> Generator[Outcome, None, Verification]:
    """Reports each run once it has ended, so that it is named even if it failed."""
    merge = OwnMerge(workspace, merge_sha, source_id, f"Fix the cause and re-run it. {RESUME}")
    push, push_run = merge.wait_for_run(timeout, START_SECONDS)
    yield Outcome(fields={"push_run": push.id})
    resolved = merge.require_handed_over(push, push_run)
    gaps = []
    if not (push_run.jobs.all or push_run.never_sweeps):
        gaps.append(f"The jobs of push run {push.id} could not be read, so GPU jobs are not ruled out.")

    ingests = Ingests(workspace)
    ingest = wait(lambda: _look_for_ingest(ingests, source_id, push), timeout)
    if isinstance(ingest, str):
        gaps.append(ingest)
        if not resolved:
            gaps.append(f"No log of push run {push.id} could be read that names the source it resolved.")
        return Verification(push, None, gaps)
    yield Outcome(fields={"ingest_run": ingest.id})
    if not ingest.succeeded:
        message = f"Ingest run {ingest.id} ended as `{ingest.conclusion}`."
        raise Refused(message, fix=f"Re-run {ingest.html_url}. {RESUME}", rule="ingest-failed")
    return Verification(push, ingest, gaps)


def _look_for_ingest(ingests: Ingests, source_id: int, push: WorkflowRun) -> WorkflowRun | Waiting | str:
    """The ingest once it has ended, or a sentence on why it cannot be seen."""
    runs = ingests.since(push.created_at)
    subject = f"the ingest of source run {source_id} and merge run {push.id} in {ingests.repository}"
    if ingest := ingests.find(runs or [], source_id, push):
        return ingest if ingest.finished else Waiting(subject)
    # While one is running, only its log could tell whose it is.
    if any(not run.finished for run in runs or []):
        return Waiting(subject)
    if runs is None or ingests.unreadable_logs:
        unreadable = "its runs" if runs is None else "the logs of its runs"
        return f"Could not see {subject}: this token cannot read {unreadable}."
    return Waiting(subject, f"If it runs elsewhere, set `reuse.ingest`. {RESUME}", START_SECONDS)
