"""Finds the downstream ingest that belongs to one hand-over. The newest one may be another's."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from sweepgate.core.github.errors import Rejected
from sweepgate.core.github.records import WorkflowRun
from sweepgate.reuse.workspace import Workspace

_CLOCK_SKEW = timedelta(minutes=1)
_MOST_LOGS = 20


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
