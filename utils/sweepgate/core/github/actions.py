"""Workflow runs, their jobs and artifacts, and the checks on a commit."""

import io
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from typing import IO

from sweepgate.core.github import clock
from sweepgate.core.github.endpoints import Endpoints, segment
from sweepgate.core.github.errors import GitHubError, NotFound
from sweepgate.core.github.records import Artifact, CheckRun, CommitStatus, Job, Record, Run

MOST_LOG_BYTES = 64 * 2**20
_MOST_RUNS = 1000  # that one filtered query gives
_BEFORE_ACTIONS = datetime(2018, 1, 1, tzinfo=UTC)
_SECOND = timedelta(seconds=1)
_MOST_STATUS_CHARACTERS = 140


class _RunPage(Record, frozen=True):
    total_count: int
    workflow_runs: list[Run]


class Actions(Endpoints):
    def runs(
        self,
        workflow: str | None,
        *,
        event: str | None = None,
        branch: str | None = None,
        head_sha: str | None = None,
        since: datetime | None = None,
    ) -> list[Run]:
        """Every matching run of a workflow file, or with None of all workflows; the newest first."""
        filters = {"event": event, "branch": branch, "head_sha": head_sha}
        found = {
            run.id: run
            for run in self._runs_between(workflow, filters, since, None)
            if event in (None, run.event)
            and branch in (None, run.head_branch)
            and head_sha in (None, run.head_sha)
        }
        return sorted(found.values(), key=lambda run: (run.created_at, run.id), reverse=True)

    def _runs_between(
        self,
        workflow: str | None,
        filters: Mapping[str, str | None],
        start: datetime | None,
        end: datetime | None,
    ) -> Iterator[Run]:
        created = start and (f"{_stamp(start)}..{_stamp(end)}" if end else f">={_stamp(start)}")
        path = f"actions/workflows/{segment(workflow)}/runs" if workflow else "actions/runs"
        what = f"the runs of {workflow or 'all workflows'}"
        for page in self._pages(_RunPage, path, what, created=created, **filters):
            if page.total_count >= _MOST_RUNS:
                first, last = start or _BEFORE_ACTIONS, end or clock.now() + timedelta(days=1)
                if last - first < _SECOND:
                    raise GitHubError(f"Could not list {what}: too many started in one second.")
                middle = (first + (last - first) / 2).replace(microsecond=0)
                yield from self._runs_between(workflow, filters, first, middle)
                yield from self._runs_between(workflow, filters, middle + _SECOND, last)
                return
            yield from page.workflow_runs

    def run(self, run_id: int, attempt: int | None = None) -> Run:
        """By default, the latest attempt."""
        return self._get(Run, _run_path(run_id, attempt), f"run {run_id}")

    def jobs(self, run_id: int, attempt: int | None = None) -> list[Job]:
        """The jobs of one attempt; by default, the latest."""
        path = f"{_run_path(run_id, attempt)}/jobs"
        return list(self._items(Job, path, f"the jobs of run {run_id}", key="jobs"))

    def jobs_of_all_attempts(self, run_id: int) -> list[Job]:
        path = f"{_run_path(run_id, None)}/jobs"
        return list(self._items(Job, path, f"the jobs of run {run_id}", key="jobs", filter="all"))

    def job_log(self, job_id: int) -> str:
        """`NotFound` once it has expired."""
        log = io.BytesIO()
        self._download(f"actions/jobs/{job_id}/logs", f"the log of job {job_id}", log, MOST_LOG_BYTES, None)
        return log.getvalue().decode("utf-8-sig", errors="replace")

    def artifacts(self, run_id: int) -> list[Artifact]:
        """Every upload, the oldest first, expired ones included. After a re-run, names can repeat."""
        path = f"actions/runs/{run_id}/artifacts"
        found = self._items(Artifact, path, f"the artifacts of run {run_id}", key="artifacts")
        return sorted(found, key=lambda artifact: (artifact.created_at or _BEFORE_ACTIONS, artifact.id))

    def download_artifact(
        self,
        artifact: Artifact,
        into: IO[bytes],
        *,
        most_bytes: int,
        progress: Callable[[int], object] | None = None,
    ) -> None:
        """Fill a seekable file with the archive, unchecked. `progress` gets the size of each piece.

        `NotFound` only if it has expired.
        """
        path = f"actions/artifacts/{artifact.id}/zip"
        try:
            self._download(path, f"the artifact `{artifact.name}`", into, most_bytes, progress)
        except NotFound as refusal:
            if refusal.status == HTTPStatus.GONE:
                raise
            fix = "GitHub lists it, so use a token that may read this repository's Actions."
            raise GitHubError(str(refusal), fix=fix) from None

    def _download(
        self, path: str, what: str, into: IO[bytes], most: int, progress: Callable[[int], object] | None
    ) -> None:
        def receive(pieces: Iterator[bytes]) -> None:
            into.seek(0)
            into.truncate()
            for piece in pieces:
                if into.tell() + len(piece) > most:
                    raise GitHubError(f"Could not download {what}: it is larger than {most:,} bytes.")
                into.write(piece)
                if progress:
                    progress(len(piece))
            into.seek(0)

        self._transport.download(self._url(path), f"download {what}", receive)

    def check_runs(self, sha: str) -> list[CheckRun]:
        """The latest of each suite. An empty list is not green: the run may be yet to start."""
        path = f"commits/{segment(sha)}/check-runs"
        return list(self._items(CheckRun, path, f"the checks on {sha[:9]}", key="check_runs"))

    def statuses(self, sha: str) -> list[CommitStatus]:
        """The latest of each context. These are apart from check runs, so read both."""
        path = f"commits/{segment(sha)}/status"
        return list(self._items(CommitStatus, path, f"the statuses of {sha[:9]}", key="statuses"))

    def set_status(
        self, sha: str, *, context: str, state: str, description: str, url: str | None = None
    ) -> None:
        # GitHub refuses a long description, and one with a character beyond three bytes.
        plain = "".join(character for character in description if ord(character) <= 0xFFFF)
        fields = {"context": context, "state": state, "description": plain[:_MOST_STATUS_CHARACTERS]}
        link = {"target_url": url} if url else {}
        self._set("POST", f"statuses/{segment(sha)}", f"set the status of {sha[:9]}", fields | link)

    def dispatch(self, event_type: str, payload: Mapping[str, str]) -> None:
        """Start the workflows that wait for this event. After `ReplyLost`, look for the run."""
        body = {"event_type": event_type, "client_payload": dict(payload)}
        self._transport.send(
            "POST", self._url("dispatches"), f"send `{event_type}`", repeatable=False, json=body
        )


def _run_path(run_id: int, attempt: int | None) -> str:
    return f"actions/runs/{run_id}" + (f"/attempts/{attempt}" if attempt else "")


def _stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
