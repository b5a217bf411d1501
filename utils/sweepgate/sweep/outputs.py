"""Tells a workflow which artifacts a job left, since each is uploaded under its own name."""

import os
from pathlib import Path

from sweepgate.core.output.actions import write_outputs
from sweepgate.sweep.job import Job

STEP_OUTPUTS = ("result-artifact", "raw-artifact", "logs-artifact")


def artifacts_left(job: Job, folder: Path) -> dict[str, str]:
    """An artifact that the job did not leave has an empty name."""
    names = (job.result_artifact, job.raw_artifact, job.logs_artifact)
    return {
        key: name if (folder / name).is_dir() else "" for key, name in zip(STEP_OUTPUTS, names, strict=True)
    }


def write_step_outputs(job: Job, folder: Path) -> None:
    if file := os.environ.get("GITHUB_OUTPUT"):
        write_outputs(Path(file), artifacts_left(job, folder))
