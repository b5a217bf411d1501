"""Checks what a launcher left in its workspace, and stages the job's artifacts."""

import shutil
from pathlib import Path

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Location
from sweepgate.core.wording import listing
from sweepgate.plan.rows import is_agentic, is_eval
from sweepgate.results.artifacts.eval_jobs import read_eval_job
from sweepgate.results.artifacts.json_files import read_object
from sweepgate.results.artifacts.layout import EVAL_METADATA_FILE
from sweepgate.results.artifacts.raw_result import incomplete_run
from sweepgate.results.artifacts.row_checks import row_fault
from sweepgate.results.artifacts.rows import ResultRow, benchmark_row
from sweepgate.sweep.harvest import harvest
from sweepgate.sweep.job import NodeJob


def stage_results(job: NodeJob, workspace: Path, staging: Path) -> list[ResultRow]:
    """Build the job's artifacts in `staging` and return their rows. Raises `Refused` if any is unsound."""
    if not (files := results_left(job, workspace)):
        raise Refused(f"The launcher succeeded, but left no {job.result_pattern} in its working directory.")
    for file in [] if is_eval(job.row) else files:
        if failed_requests := next(incomplete_run(read_object(str(file)), Location(file.name)), None):
            raise Refused(failed_requests.message)
    artifact = staging / job.result_artifact
    harvest(job.row, job.key, job.environment(workspace), files, artifact)
    if is_agentic(job.row) and not is_eval(job.row):
        _keep_replay(workspace, staging / job.raw_artifact)
    rows = _eval_rows(artifact) if is_eval(job.row) else _benchmark_rows(artifact)
    if fault := next(filter(None, map(row_fault, rows)), None):
        raise Refused(fault.message)
    if missing := sorted(set(job.concs) - {row.point.conc for row in rows}):
        raise Refused(f"There is no result for concurrency {listing(missing)}.")
    return rows


def results_left(job: NodeJob, workspace: Path) -> list[Path]:
    return sorted(workspace.glob(job.result_pattern))


def remove_earlier_results(job: NodeJob, workspace: Path) -> None:
    """A script that was once run by hand left files in the working tree, which would pass for this job's."""
    for file in [*results_left(job, workspace), *workspace.glob(EVAL_METADATA_FILE)]:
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
    for folder in (workspace / "results", workspace / "LOGS" / "agentic"):  # single-node, multi-node
        if folder.is_dir():
            shutil.copytree(folder, artifact, symlinks=True, dirs_exist_ok=True)
