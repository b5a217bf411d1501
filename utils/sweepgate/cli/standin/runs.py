"""The stand-in's workflow runs, with their jobs and artifacts."""

import hashlib
import io
import zipfile
from collections.abc import Iterator, Mapping
from datetime import timedelta
from itertools import dropwhile

from sweepgate.cli.standin.state import MAIN, ArtifactState, Denied, JobState, RunState, SimulatedClock

RETENTION = timedelta(days=90)
_FIRST_RUN = 20_000_000_000  # as on GitHub, ids do not fit 32 bits


class Runs:
    def __init__(self, repository: str, clock: SimulatedClock, ids: Iterator[int]) -> None:
        self._repository = repository
        self._clock = clock
        self._ids = ids
        self._by_id: dict[int, RunState] = {}

    def __iter__(self) -> Iterator[RunState]:
        return iter(list(self._by_id.values()))

    def __getitem__(self, run_id: int) -> RunState:
        if run_id not in self._by_id:
            raise Denied(404, "Not Found")
        return self._by_id[run_id]

    def add(
        self,
        workflow: str,
        event: str,
        sha: str,
        *,
        branch: str = MAIN,
        conclusion: str = "success",
        seconds: float = 0,
        id: int | None = None,
        title: str = "Change",
        repository: str | None = None,
        fork: str | None = None,
    ) -> RunState:
        """A run that ends after `seconds`."""
        now, home = self._clock.stamp(), repository or self._repository
        run = RunState(
            id=id or _FIRST_RUN + next(self._ids),
            repository=home,
            head_repository=fork or home,
            path=f".github/workflows/{workflow}",
            event=event,
            branch=branch,
            sha=sha,
            title=title,
            created_at=now,
            finishes_at=now + timedelta(seconds=seconds),
            conclusions=[conclusion],
        )
        self._by_id[run.id] = run
        return run

    def add_job(self, run: RunState, name: str, conclusion: str, log: str = "") -> JobState:
        run.jobs.append(JobState(next(self._ids), name, conclusion, len(run.conclusions), log))
        return run.jobs[-1]

    def cancel(self, run: RunState) -> None:
        """End a run now. Its time goes on its GPU jobs, so those and all after them come to nothing."""
        if run.finishes_at <= self._clock.now():
            raise Denied(409, "Cannot cancel a workflow run that is completed.")
        run.finishes_at, run.conclusions[-1] = self._clock.now(), "cancelled"
        run.artifacts.clear()
        for job in dropwhile(lambda job: not job.on_gpus, run.jobs):
            if job.conclusion != "skipped":
                job.conclusion = "cancelled"

    def upload(self, run: RunState, name: str, archive: bytes) -> ArtifactState:
        now = self._clock.now()
        digest = f"sha256:{hashlib.sha256(archive).hexdigest()}"
        run.artifacts.append(ArtifactState(next(self._ids), name, archive, digest, now, now + RETENTION))
        return run.artifacts[-1]


def zipped(files: Mapping[str, str | bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()
