"""Finds the ingest of one hand-over. A dispatch returns no run id, and the newest run may be another's."""

import re
from datetime import datetime, timedelta

from sweepgate.carrier.workspace import Workspace
from sweepgate.github.errors import Rejected
from sweepgate.github.records import Run

_CLOCK_SKEW = timedelta(minutes=1)
_MOST_LOGS = 20


class Ingests:
    def __init__(self, workspace: Workspace) -> None:
        settings = workspace.policy.ingest
        self.repository = settings.receiver(workspace.github.repository)
        self.unreadable_logs = False
        self._github = workspace.github.at(self.repository)
        self._workflows = list(settings.workflows)
        self._logged_ids: dict[tuple[int, int], set[int]] = {}

    def since(self, start: datetime) -> list[Run] | None:
        """The oldest first. None if this token can read none of the workflows."""
        runs, start = [], start - _CLOCK_SKEW
        for workflow in list(self._workflows):
            try:
                runs += self._github.runs(workflow, event="repository_dispatch", since=start)
            except Rejected:
                self._workflows.remove(workflow)
        dispatched = {run.id: run for run in runs if run.event == "repository_dispatch"}
        return sorted(dispatched.values(), key=lambda r: (r.created_at, r.id)) if self._workflows else None

    def matching(self, runs: list[Run], *ids: int) -> list[Run]:
        """Those that name all these runs in their title; if none does, in their logs."""
        if titled := titled_with(runs, *ids):
            return titled
        untitled = [run for run in runs if run.finished and len(_ids(run.display_title)) < len(ids)]
        return [run for run in untitled[:_MOST_LOGS] if self._in_logs(run) >= set(ids)]

    def _in_logs(self, run: Run) -> set[int]:
        key = run.id, run.run_attempt
        if key not in self._logged_ids:
            self._logged_ids[key] = set()
            try:
                for job in self._github.jobs(run.id):
                    self._logged_ids[key] |= set() if job.skipped else _ids(self._github.job_log(job.id))
            except Rejected:
                self.unreadable_logs = True
        return self._logged_ids[key]


def titled_with(runs: list[Run], *ids: int) -> list[Run]:
    return [run for run in runs if _ids(f"{run.display_title} {run.name}") >= set(ids)]


def _ids(text: str) -> set[int]:
    return set(map(int, re.findall(r"(?<![\w.])[0-9]{1,19}(?!\w|\.[0-9])", text)))
