"""One run of one job, from its launcher's start to its checked artifacts."""

import datetime as dt
import shutil
import signal
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, Location, error
from sweepgate.core.github import clock
from sweepgate.core.output.console import progress
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ResultSettings
from sweepgate.core.wording import listing
from sweepgate.plan.point import Kind
from sweepgate.plan.rows import is_eval, is_replay
from sweepgate.results.agentic.records import RECORDS_FILE
from sweepgate.results.artifacts.evals import read_eval_job
from sweepgate.results.artifacts.json_files import read_object, write_json
from sweepgate.results.artifacts.layout import EVAL_METADATA_FILE
from sweepgate.results.artifacts.raw_result import incomplete_run
from sweepgate.results.artifacts.row_checks import row_fault
from sweepgate.results.artifacts.rows import TIME_FIELD, ResultRow, benchmark_row
from sweepgate.results.artifacts.scores import judge_eval
from sweepgate.results.artifacts.thresholds import load_thresholds
from sweepgate.results.holds import row_hold
from sweepgate.sweep.folder import OutputFolder, Receipt
from sweepgate.sweep.harvest import harvest
from sweepgate.sweep.job import NodeJob
from sweepgate.sweep.launch import Launch
from sweepgate.sweep.outdated import Sources
from sweepgate.sweep.replays import RAW_FOLDERS, records_left, write_replay_rows

# A file written on another node takes a moment to show on a shared file system.
RESULT_WAIT_SECONDS = 10.0
_QUIET_SECONDS = 60


class JobStatus(StrEnum):
    DONE = "done"
    KEPT = "kept"  # from an earlier run
    FAILED = "failed"
    STOPPED = "stopped"
    NOT_RUN = "not run"


class JobResult(NamedTuple):
    job: NodeJob
    state: JobStatus
    results: tuple[str, ...] = ()
    finding: Finding | None = None


class Attempt:
    def __init__(self, job: NodeJob, tag: str, folder: OutputFolder, sources: Sources) -> None:
        self.job, self._tag, self._folder, self._sources = job, tag, folder, sources
        self._tree = sources.tree
        self._last_news = self._last_seen_running = 0.0
        progress(f"{tag} {job.title} on {job.node}")
        folder.prepare(job)
        workspace = folder.workspace(job)
        remove_earlier_results(job, workspace)
        self.launch = Launch(job.command, workspace, job.environment(workspace), folder.log(job))

    def poll(self) -> JobResult | None:
        """Show progress. Once the job is over, finish it."""
        status = self.launch.poll()
        self._show_progress()
        if self._has_time_left(status):
            return None
        self.launch.ask_to_stop()
        self.launch.wait_or_kill()
        try:
            self._check_exit(status)
            result = JobResult(self.job, JobStatus.DONE, self._publish())
        except Refused as failure:
            self._folder.keep_rejected(self.job)
            result = JobResult(self.job, JobStatus.FAILED, finding=self._failure(str(failure)))
        return self._closed(result)

    def stopped(self) -> JobResult:
        """Follows the end of a launch that was cut short."""
        self._show_progress()
        return self._closed(JobResult(self.job, JobStatus.STOPPED))

    def _has_time_left(self, status: int | None) -> bool:
        seconds = self.launch.seconds
        if status is None:
            self._last_seen_running = seconds
            return seconds <= self.job.options.timeout_minutes * 60
        workspace = self._folder.workspace(self.job)
        awaited = status == 0 and not (
            _results_left(self.job, workspace) or records_left(self.job, workspace)
        )
        return awaited and seconds < self._last_seen_running + RESULT_WAIT_SECONDS

    def _check_exit(self, status: int | None) -> None:
        launch = self.launch
        if status is None:
            raise Refused(f"It was stopped after {self.job.options.timeout_minutes:g} minutes (`--timeout`).")
        if status:
            last_words = f" Its log ends: {launch.last_words}" if launch.last_words else ""
            how = (
                f"exited with status {status}" if status > 0 else f"was stopped ({signal.strsignal(-status)})"
            )
            raise Refused(launch.first_error or f"{self.job.command[1]} {how}.{last_words}")

    def _publish(self) -> tuple[str, ...]:
        job, staging = self.job, self._folder.staging(self.job)
        rows = stage_results(job, self._folder.workspace(job), staging)
        thresholds = self._tree.once(load_thresholds)
        verdicts = [
            judge_eval(row.point, row.data, thresholds) for row in rows if row.point.kind is Kind.EVAL
        ]
        faults = [f"{verdict.point.task}: {fault}" for verdict in verdicts for fault in verdict.faults]
        if not is_eval(job.row):
            self._note_provenance(staging / job.result_artifact)
            limits = load_settings(self._tree)[ResultSettings]
            holds = (row_hold(row, limits, job.row.get("duration")) for row in rows)
            # A replay that was asked to be short has done its job, though an ingest still holds it back.
            excused = "short-run" if job.options.fast_agentic else None
            faults += (hold.message for hold in holds if hold and hold.rule != excused)
        if faults:
            # The job will run again. Until then its files stay, and an ingest holds its points back.
            self._folder.publish(job, receipt=None)
            raise Refused(" ".join(faults))
        inputs = self._sources.noted(job)
        receipt = Receipt(
            point=job.id,
            setup=job.setup,
            label=job.row["runner"],
            node=job.node,
            artifacts=[artifact.name for artifact in staging.iterdir()],
            scripts=self._sources.scripts,
            weights=job.options.weights,
            results=[f"{v.point.task} {v.score:.3f}" for v in verdicts] or list(map(_headline, rows)),
            key=job.key,
            row=job.row,
            digest=inputs and inputs.digest,
            files=inputs.job.files if inputs else {},
            measured_at=clock.now(),
        )
        self._folder.publish(job, receipt)
        return tuple(receipt.results)

    def _note_provenance(self, artifact: Path) -> None:
        """Where and when each row was measured, and how long the job took, start-up included."""
        ended = dt.datetime.now(dt.UTC).isoformat(timespec="milliseconds")
        provenance = {
            "runner": self.job.node,
            TIME_FIELD: ended,
            "job_seconds": round(self.launch.seconds, 1),
        }
        for file in artifact.iterdir():
            write_json(file, read_object(str(file)) | provenance)

    def _failure(self, cause: str) -> Finding:
        fix = "Read the logs in that folder, then run the same command again: finished jobs are skipped."
        at = Location(str(self._folder.log(self.job)))
        return error("job-failed", f"{self.job.title}: {cause}", at, fix=fix)

    def _closed(self, result: JobResult) -> JobResult:
        self._folder.keep_logs(self.job)
        self._say(f"{result.state.capitalize()} after {self.launch.seconds:.0f} s")
        return result

    def _show_progress(self) -> None:
        for step in self.launch.new_steps():
            self._say(step)
        if self.launch.seconds - self._last_news > max(_QUIET_SECONDS, self._last_news / 5):
            waited = f"Still running after {self.launch.seconds / 60:.0f} min."
            words = self.launch.last_words[-80:]
            self._say(f"{waited} Its log ends: ...{words}" if words else waited)

    def _say(self, news: str) -> None:
        self._last_news = self.launch.seconds
        progress(f"{self._tag}   {news}")


def _headline(row: ResultRow) -> str:
    measured = row.measured()
    shown = {"tput_per_gpu": "{:,.1f} tok/s per device", "median_intvty": "{:,.1f} per user"}
    return ", ".join(form.format(float(measured[name])) for name, form in shown.items() if name in measured)


def stage_results(job: NodeJob, workspace: Path, staging: Path) -> list[ResultRow]:
    """Build the job's artifacts in `staging` and return their rows. Raises `Refused` if any is unsound."""
    replays = is_replay(job.row)
    if replays:
        write_replay_rows(job, workspace)
    if not (files := _results_left(job, workspace)):
        wanted = f"{RECORDS_FILE} or {job.result_pattern}" if replays else job.result_pattern
        raise Refused(f"The launcher succeeded, but left no {wanted} in its working directory.")
    if not is_eval(job.row):
        for file in files:
            if failed_requests := next(incomplete_run(read_object(str(file)), Location(file.name)), None):
                raise Refused(failed_requests.message)
    artifact = staging / job.result_artifact
    harvest(job.row, job.key, job.environment(workspace), files, artifact)
    if replays:
        _keep_replay(workspace, staging / job.raw_artifact)
    rows = _eval_rows(artifact) if is_eval(job.row) else _benchmark_rows(artifact)
    if fault := next(filter(None, map(row_fault, rows)), None):
        raise Refused(fault.message)
    if missing := sorted(set(job.concs) - {row.point.conc for row in rows}):
        raise Refused(f"There is no result for concurrency {listing(missing)}.")
    return rows


def _results_left(job: NodeJob, workspace: Path) -> list[Path]:
    return sorted(workspace.glob(job.result_pattern))


def remove_earlier_results(job: NodeJob, workspace: Path) -> None:
    """A script that was once run by hand left files in the working tree, which would pass for this job's."""
    for file in [
        *_results_left(job, workspace),
        *records_left(job, workspace),
        *workspace.glob(EVAL_METADATA_FILE),
    ]:
        file.unlink()


def _benchmark_rows(artifact: Path) -> list[ResultRow]:
    return [benchmark_row(read_object(str(file)), Location(file.name)) for file in sorted(artifact.iterdir())]


def _eval_rows(artifact: Path) -> list[ResultRow]:
    found = read_eval_job(artifact)
    if found.faults:
        raise Refused.of(found.faults)
    return [scored.row for scored in found.results]


def _keep_replay(workspace: Path, artifact: Path) -> None:
    artifact.mkdir()
    for folder in (workspace / name for name in RAW_FOLDERS):
        if folder.is_dir():
            shutil.copytree(folder, artifact, symlinks=True, dirs_exist_ok=True)
