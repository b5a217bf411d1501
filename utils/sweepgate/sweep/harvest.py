"""Checks what a launcher left in its workspace and makes the job's artifacts of it."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Location
from sweepgate.core.wording import listing
from sweepgate.plan.rows import is_agentic, is_eval
from sweepgate.results.artifacts.eval_jobs import read_eval_job
from sweepgate.results.artifacts.json_files import read_object, write_json
from sweepgate.results.artifacts.layout import EVAL_METADATA_FILE
from sweepgate.results.artifacts.planned import PlannedJob, eval_metadata
from sweepgate.results.artifacts.raw_result import aggregate_row, incomplete_run
from sweepgate.results.artifacts.row_checks import row_fault
from sweepgate.results.artifacts.rows import ResultRow, benchmark_row
from sweepgate.results.artifacts.scores import score_faults
from sweepgate.results.artifacts.thresholds import Thresholds
from sweepgate.sweep.job import NodeJob

_GPUS = re.compile(r"_gpus_(\d+)(?:_ctx_(\d+)_gen_(\d+))?")


def harvest(job: NodeJob, workspace: Path, staging: Path) -> list[ResultRow]:
    """Build the job's artifacts in `staging` and return their rows. Raises `Refused` if any is missing."""
    if not (files := results_left(job, workspace)):
        raise Refused(f"The launcher succeeded, but left no {job.result_pattern} in its working directory.")
    artifact = staging / job.result_artifact
    artifact.mkdir(parents=True)
    if is_eval(job.row):
        rows = _eval_rows(job, files, artifact)
    elif is_agentic(job.row):
        rows = [_agentic_row(file, artifact) for file in files]
        _keep_replay(workspace, staging / job.raw_artifact)
    else:
        rows = [_fixed_row(job, file, artifact) for file in files]
    if fault := next(filter(None, map(row_fault, rows)), None):
        raise Refused(fault.message)
    if missing := sorted(set(job.concs) - {row.point.conc for row in rows}):
        raise Refused(f"There is no result for concurrency {listing(missing)}.")
    return rows


def low_scores(job: NodeJob, rows: list[ResultRow], thresholds: Thresholds) -> Iterator[str]:
    for row in rows if is_eval(job.row) else []:
        yield from (f"{row.point.task}: {fault}" for fault in score_faults(row, thresholds))


def results_left(job: NodeJob, workspace: Path) -> list[Path]:
    return sorted(workspace.glob(job.result_pattern))


def remove_earlier_results(job: NodeJob, workspace: Path) -> None:
    """A script that was once run by hand left files in the working tree, which would pass for this job's."""
    for file in [*results_left(job, workspace), *workspace.glob(EVAL_METADATA_FILE)]:
        file.unlink()


def _fixed_row(job: NodeJob, file: Path, artifact: Path) -> ResultRow:
    raw, at = read_object(str(file)), Location(file.name)
    if failed_requests := next(incomplete_run(raw, at), None):
        raise Refused(failed_requests.message)
    environment = job.environment(file.parent)
    if found := _GPUS.search(file.stem.removeprefix(job.stem)):
        environment |= {"PREFILL_GPUS": found[2] or found[1], "DECODE_GPUS": found[3] or "0"}
    data = aggregate_row(raw, environment, at)
    write_json(artifact / f"agg_{file.name}", data)
    return benchmark_row(data, at)


def _agentic_row(file: Path, artifact: Path) -> ResultRow:
    return benchmark_row(read_object(shutil.copy(file, str(artifact))), Location(file.name))


def _keep_replay(workspace: Path, artifact: Path) -> None:
    artifact.mkdir()
    for folder in (workspace / "results", workspace / "LOGS" / "agentic"):  # single-node, multi-node
        if folder.is_dir():
            shutil.copytree(folder, artifact, symlinks=True, dirs_exist_ok=True)


def _eval_rows(job: NodeJob, files: list[Path], artifact: Path) -> list[ResultRow]:
    workspace = files[0].parent
    for file in [*files, *workspace.glob("sample*.jsonl"), *workspace.glob(EVAL_METADATA_FILE)]:
        shutil.copy(file, artifact)
    if not (artifact / EVAL_METADATA_FILE).exists():
        write_json(artifact / EVAL_METADATA_FILE, eval_metadata(PlannedJob(job.row, is_eval=True)))
    found = read_eval_job(artifact)
    if found.faults:
        raise Refused.of(found.faults)
    return [scored.row for scored in found.results]
