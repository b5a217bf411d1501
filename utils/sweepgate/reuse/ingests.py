"""Finds the downstream ingest that belongs to one hand-over. The newest one may be another's."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from sweepgate.core.github.client import GitHub
from sweepgate.core.github.errors import Rejected
from sweepgate.core.github.records import WorkflowRun
from sweepgate.reuse.workspace import Workspace

_CLOCK_SKEW = timedelta(minutes=1)
_MOST_LOGS = 20  # of runs, in one search
_MOST_LOGS_IN_ALL = 150  # each costs two requests or more, and a workflow's token has 1,000 an hour
_MERGE_RUN = re.compile(r"merge[ _-]run(?:[ _-]id)?[\"':= ]+([0-9]{1,19})\b", re.IGNORECASE)


class LoggedIds(NamedTuple):
    mentioned: set[int]
    merge_runs: set[int]  # those that it calls the merge run

    def names(self, ids: set[int], push_id: int) -> bool:
        """A log may mention other runs in passing, as when it lists overrides."""
        return ids <= self.mentioned and (not self.merge_runs or push_id in self.merge_runs)


class Ingests:
    def __init__(self, workspace: Workspace) -> None:
        settings = workspace.policy.ingest
        self.repository = settings.receiver(workspace.github.repository)
        self._github = workspace.github.at(self.repository)
        self._workflows = settings.workflows
        self._logged_ids: dict[tuple[int, int], LoggedIds | None] = {}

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

    def find(self, runs: list[WorkflowRun], source_id: int | None, push: WorkflowRun) -> WorkflowRun | None:
        """The ingest that names the push run, and the source if given, in its title or else in its logs."""
        ids, runs = {source_id or push.id, push.id}, started_after(runs, push)
        ours = [run for run in runs if _title_ids(run) >= ids]
        if not any(run.workflow in self._workflows for run in ours):
            ours += self._find_in_logs(runs, ids, push)
        # Another workflow must not answer for an ingest whose log is unreadable, or not yet written.
        if any(run.workflow in self._workflows and self._is_silent(run) for run in runs):
            ours = [run for run in ours if run.workflow in self._workflows]
        return self.deciding(ours)

    def rules_out(self, runs: list[WorkflowRun], push: WorkflowRun) -> bool:
        """After `find` found none: whether every run that could have been its ingest was read."""
        untitled = (run for run in started_after(runs, push) if _is_untitled(run))
        return all(self._logged_ids.get((run.id, run.run_attempt)) for run in untitled)

    def _find_in_logs(self, runs: list[WorkflowRun], ids: set[int], push: WorkflowRun) -> list[WorkflowRun]:
        """The likeliest are read first, and a successful ingest ends the search."""
        untitled = [run for run in runs if run.finished and _is_untitled(run)]
        untitled.sort(key=lambda run: (run.workflow not in self._workflows, run.created_at < push.created_at))
        most, found = min(len(self._logged_ids) + _MOST_LOGS, _MOST_LOGS_IN_ALL), []
        for run in untitled:
            key = run.id, run.run_attempt
            if key not in self._logged_ids and len(self._logged_ids) < most:
                self._logged_ids[key] = self._read_ids(run)
            if (logged := self._logged_ids.get(key)) and logged.names(ids, push.id):
                found.append(run)
                if run.succeeded and run.workflow in self._workflows:
                    break
        return found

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
        return not run.finished or self._logged_ids.get((run.id, run.run_attempt), True) is None

    def _read_ids(self, run: WorkflowRun) -> LoggedIds | None:
        log = read_log(self._github, run)
        return LoggedIds(_ids(log), merge_runs_in(log)) if log else None


def read_log(github: GitHub, run: WorkflowRun) -> str:
    """Of those jobs whose log can be read, so empty if none can. A job that never began has no log."""
    log = ""
    with suppress(Rejected):
        for job in github.jobs(run.id):
            with suppress(Rejected):
                log += "" if job.skipped else f"{github.job_log(job.id)}\n"
    return log


def merge_runs_in(log: str) -> set[int]:
    return set(map(int, _MERGE_RUN.findall(log)))


def started_after(runs: list[WorkflowRun], push: WorkflowRun) -> list[WorkflowRun]:
    return [run for run in runs if run.created_at >= push.created_at - _CLOCK_SKEW]


def _title_ids(run: WorkflowRun) -> set[int]:
    return _ids(f"{run.display_title} {run.name}")


def _is_untitled(run: WorkflowRun) -> bool:
    """Only its logs can tell whose it is."""
    return not run.skipped and not (_MERGE_RUN.search(run.display_title) or len(_ids(run.display_title)) > 1)


def _ids(text: str) -> set[int]:
    return set(map(int, re.findall(r"(?<![\w.])[0-9]{1,19}(?!\w|\.[0-9])", text)))
