"""Follows a merged recovery to its ingest. What cannot be read is named, never assumed."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sweepgate.core.errors import Refused
from sweepgate.core.github.errors import Rejected
from sweepgate.core.github.records import WorkflowRun
from sweepgate.reuse.landing import NO_RUN_STARTS, RESUME, START_SECONDS, Waiting, require_no_gpu_job, wait
from sweepgate.reuse.recover.diagnosis import PushRun, push_run
from sweepgate.reuse.sweep import Jobs
from sweepgate.reuse.workspace import Workspace

_CLOCK_SKEW = timedelta(minutes=1)
_MOST_LOGS = 20
_RESOLVED = re.compile(r"reuse-source-run-id[\"'=: ]+([0-9]{1,19})\b")
_RULE = "ingest-failed"


class Ingests:
    def __init__(self, workspace: Workspace) -> None:
        settings = workspace.policy.ingest
        self.repository = settings.receiver(workspace.github.repository)
        self._github = workspace.github.at(self.repository)
        self._workflows = settings.workflows
        self._logged_ids: dict[tuple[int, int], set[int] | None] = {}

    @property
    def unreadable_logs(self) -> bool:
        """Logs were needed, and none could be read."""
        return bool(self._logged_ids) and all(ids is None for ids in self._logged_ids.values())

    def since(self, start: datetime) -> list[WorkflowRun] | None:
        """The dispatched runs of any workflow, the oldest first. None if this token can list none."""
        runs = self._listed(None, start)
        if runs is None:
            listings = [self._listed(workflow, start) for workflow in self._workflows]
            if all(listing is None for listing in listings):
                return None
            runs = list({run.id: run for listing in listings for run in listing or ()}.values())
        return sorted(runs, key=lambda run: (run.created_at, run.id))

    def find(self, runs: list[WorkflowRun], source_id: int, push: WorkflowRun) -> WorkflowRun | None:
        """The ingest that names both runs in its title or, failing that, in its logs."""
        ids = {source_id, push.id}
        ours = titled_with(runs, *ids)
        if not any(run.workflow in self._workflows for run in ours):
            untitled = [run for run in runs if _has_logs(run) and len(_ids(run.display_title)) < len(ids)]
            untitled.sort(key=lambda r: (r.workflow not in self._workflows, r.created_at < push.created_at))
            ours += [run for run in untitled[:_MOST_LOGS] if self._in_logs(run) >= ids]
        # Another workflow must not answer for an ingest whose log is unreadable, or not yet written.
        if any(run.workflow in self._workflows and self._is_silent(run) for run in runs):
            ours = [run for run in ours if run.workflow in self._workflows]
        return self.deciding(ours)

    def deciding(self, runs: list[WorkflowRun]) -> WorkflowRun | None:
        """Of one hand-over's runs, the one that tells how its ingest went.

        A dispatch can start several workflows. The configured ones speak; if none ran, all must succeed.
        """
        best: dict[str, WorkflowRun] = {}
        for run in [run for run in runs if run.workflow in self._workflows] or runs:
            if not (run.skipped or (run.workflow in best and best[run.workflow].succeeded)):
                best[run.workflow] = run
        return min(best.values(), key=lambda run: (run.succeeded, not run.failed), default=None)

    def _listed(self, workflow: str | None, start: datetime) -> list[WorkflowRun] | None:
        try:
            return self._github.runs(workflow, event="repository_dispatch", since=start - _CLOCK_SKEW)
        except Rejected:
            return None

    def _is_silent(self, run: WorkflowRun) -> bool:
        return not run.finished or self._logged_ids.get((run.id, run.run_attempt), set()) is None

    def _in_logs(self, run: WorkflowRun) -> set[int]:
        key = run.id, run.run_attempt
        if key not in self._logged_ids:
            logs = self._logs(run)
            self._logged_ids[key] = _ids("\n".join(logs)) if logs else None
        return self._logged_ids[key] or set()

    def _logs(self, run: WorkflowRun) -> list[str]:
        """Those that can be read: a job that never began has none."""
        logs = []
        with suppress(Rejected):
            for job in self._github.jobs(run.id):
                with suppress(Rejected):
                    logs += [] if job.skipped else [self._github.job_log(job.id)]
        return logs


def titled_with(runs: list[WorkflowRun], *ids: int) -> list[WorkflowRun]:
    return [run for run in runs if _ids(f"{run.display_title} {run.name}") >= set(ids)]


def _has_logs(run: WorkflowRun) -> bool:
    return run.finished and not run.skipped


def _ids(text: str) -> set[int]:
    return set(map(int, re.findall(r"(?<![\w.])[0-9]{1,19}(?!\w|\.[0-9])", text)))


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
        target = PushRun.of(self.workspace, push_run(self.workspace, sha))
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
                message,
                fix=f"Fix the cause and re-run it; no GPU job starts. {RESUME}",
                rule=_RULE,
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

    def _resolved_ids(self, jobs: Jobs) -> set[int]:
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
