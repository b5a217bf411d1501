"""InferenceX can recover a merge with no PR: a workflow, started by hand, asks for its ingest again."""

from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import NamedTuple

from sweepgate.core.github.errors import Rejected
from sweepgate.core.github.records import WorkflowRun
from sweepgate.reuse.ingests import merge_runs_in, read_log
from sweepgate.reuse.workspace import Workspace

_MOST_RUNS = 20  # whose logs are read; each costs two requests
_MERGE_INPUT = "ORIGINAL_MERGE_SHA: "


class Redispatch(NamedTuple):
    run: WorkflowRun
    merge_run: WorkflowRun  # the one that its ingest is told of: the push run, or else itself


class Redispatches:
    def __init__(self, workspace: Workspace, since: datetime) -> None:
        self._workspace = workspace
        self._since = since
        self._read_logs = cache(self._request_logs)

    def find(self, merge_sha: str, push: WorkflowRun | None) -> Redispatch | None:
        """The newest successful one for this merge. Only its log tells what it was given."""
        for run, log in self._read_logs():
            if f"{_MERGE_INPUT}{merge_sha}" in log:
                return Redispatch(run, run)
            if push and push.id in merge_runs_in(log):
                return Redispatch(run, push)
        return None

    def _request_logs(self) -> list[tuple[WorkflowRun, str]]:
        github, workflow = self._workspace.github, self._workspace.policy.redispatch_workflow
        if self._workspace.main.exists(f".github/workflows/{workflow}"):
            with suppress(Rejected):
                runs = [run for run in github.runs(workflow, since=self._since) if run.succeeded]
                return [(run, read_log(github, run)) for run in runs[:_MOST_RUNS]]
        return []
