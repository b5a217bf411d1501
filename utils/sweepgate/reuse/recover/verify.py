"""Follows a merged recovery to its ingest. What cannot be read is named, never assumed."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from sweepgate.core.errors import Refused
from sweepgate.core.github.errors import Rejected
from sweepgate.core.github.records import WorkflowRun
from sweepgate.reuse.diagnosis import PushRun, find_push_run
from sweepgate.reuse.ingests import Ingests
from sweepgate.reuse.landing import NO_RUN_STARTS, RESUME, START_SECONDS, Waiting, require_no_gpu_job, wait
from sweepgate.reuse.sweep import RunJobs
from sweepgate.reuse.workspace import Workspace

_RESOLVED = re.compile(r"reuse-source-run-id[\"'=: ]+([0-9]{1,19})\b")
_RULE = "ingest-failed"


@dataclass
class Verification:
    workspace: Workspace
    source_id: int
    timeout: float
    push: WorkflowRun | None = None
    resolved: bool = False  # the push run is known to have resolved the pinned source
    ingest: WorkflowRun | None = None
    gaps: list[str] = field(default_factory=list)  # what was not verified

    def follow(self, merge_sha: str) -> None:
        push = wait(lambda: self._look_at_push(merge_sha), self.timeout)
        ingests = Ingests(self.workspace)
        wait(lambda: self._look_at_ingest(ingests, push), self.timeout)
        if not self.resolved:
            self.gaps.append(f"No log of push run {push.id} could be read that names the source it resolved.")

    def _look_at_push(self, sha: str) -> WorkflowRun | Waiting:
        target = PushRun.of(self.workspace, find_push_run(self.workspace, sha))
        if (run := target.run) is None:
            return Waiting(f"the push run on {sha[:9]} to start", NO_RUN_STARTS, START_SECONDS)
        self.push = run
        require_no_gpu_job(run, target.jobs)
        if not run.finished:
            return Waiting(f"push run {run.id}")
        if not target.dispatched:
            job = target.jobs.first_failure
            message = f"Push run {run.id} dispatched no ingest" + (f": `{job.name}` failed." if job else ".")
            raise Refused(
                message, fix=f"Fix the cause and re-run it; no GPU job starts. {RESUME}", rule=_RULE
            )
        if not target.jobs.all:
            self.gaps.append(
                f"The jobs of push run {run.id} could not be read, so GPU jobs are not ruled out."
            )
        resolved = self._resolved_ids(target.jobs)
        if resolved and self.source_id not in resolved:
            raise Refused(f"Push run {run.id} reused run {min(resolved)}, not {self.source_id}.", rule=_RULE)
        self.resolved = bool(resolved)
        return run

    def _resolved_ids(self, jobs: RunJobs) -> set[int]:
        with suppress(Rejected):
            logs = (self.workspace.github.job_log(job.id) for job in jobs.named(jobs.names.setup))
            return {int(found) for log in logs for found in _RESOLVED.findall(log)}
        return set()

    def _look_at_ingest(self, ingests: Ingests, push: WorkflowRun) -> Waiting | None:
        runs = ingests.since(push.created_at)
        subject = f"the ingest of source run {self.source_id} and merge run {push.id} in {ingests.repository}"
        if ingest := ingests.find(runs or [], self.source_id, push):
            self.resolved, self.ingest = True, ingest
            if ingest.finished and not ingest.succeeded:
                message = f"Ingest run {ingest.id} ended as `{ingest.conclusion}`."
                raise Refused(message, fix=f"Re-run {ingest.html_url}. {RESUME}", rule=_RULE)
            return None if ingest.finished else Waiting(subject)
        # While one is running, only its log could tell whose it is.
        if any(not run.finished for run in runs or []):
            return Waiting(subject)
        if runs is None or ingests.unreadable_logs:
            unreadable = "its runs" if runs is None else "the logs of its runs"
            self.gaps.append(f"Could not see {subject}: this token cannot read {unreadable}.")
            return None
        return Waiting(subject, f"If it runs elsewhere, set `reuse.ingest`. {RESUME}", START_SECONDS)
