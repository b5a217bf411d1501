"""What `sweep` reports, to a person and to the workflow that uploads its artifacts."""

import shlex
from collections import Counter
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any

from sweepgate.core.errors import ExitCode
from sweepgate.core.findings import Finding, error
from sweepgate.core.output import Block, Outcome, Table, Verbatim
from sweepgate.core.wording import count
from sweepgate.sweep.attempt import JobResult, JobStatus
from sweepgate.sweep.folder import OutputFolder
from sweepgate.sweep.job import NodeJob

STEP_OUTPUTS = ("result-artifact", "raw-artifact", "logs-artifact")


def artifacts_left(job: NodeJob, folder: Path) -> dict[str, str]:
    """An artifact that the job did not leave has an empty name."""
    names = (job.result_artifact, job.raw_artifact, job.logs_artifact)
    return {
        key: name if (folder / name).is_dir() else "" for key, name in zip(STEP_OUTPUTS, names, strict=True)
    }


def preview(jobs: Sequence[NodeJob], finished: Container[str], folder: OutputFolder) -> Outcome:
    blocks: list[Block] = []
    fields = []
    for job in jobs:
        environment, kept = job.environment(folder.workspace(job)), job.id in finished
        settings = (f"{name}={shlex.quote(value)}" for name, value in sorted(environment.items()))
        command = " \\\n".join(["env", *(f"  {line}" for line in (*settings, shlex.join(job.command)))])
        heading = f"# {job.title} on {job.node}"
        blocks.append(Verbatim(f"{heading}: finished, so skipped" if kept else f"{heading}\n{command}"))
        fields.append(
            _json(job, JobStatus.KEPT if kept else JobStatus.NOT_RUN) | {"environment": environment}
        )
    return Outcome([], blocks, {"jobs": fields})


def results(
    ended: Sequence[JobResult], findings: list[Finding], folder: OutputFolder, *, interrupted: bool
) -> Outcome:
    findings = [*(result.finding for result in ended if result.finding), *findings]
    states = Counter(result.state for result in ended)
    tally = ", ".join(f"{states[state]} {state}" for state in JobStatus if states[state])
    last_words = f"{count(len(ended), 'job')}: {tally}. The artifacts are in {folder.path}."
    if interrupted:
        fix = "Run the same command again to go on."
        findings.append(error("interrupted", "Interrupted. Finished jobs are kept.", fix=fix))
    rows = [(job.title, job.node, state.value, "\n".join(lines)) for job, state, lines, _ in ended]
    jobs = [_json(job, state) | artifacts_left(job, folder.path) for job, state, *_ in ended]
    return Outcome(
        findings,
        [Table(("job", "node", "state", "result"), rows), last_words],
        {"out": str(folder.path), "jobs": jobs},
        ExitCode.INTERRUPTED if interrupted else None,
    )


def _json(job: NodeJob, state: JobStatus) -> dict[str, Any]:
    return {
        "key": job.key or None,
        "name": job.title,
        "node": job.node,
        "state": state.value,
        "command": job.command,
        "row": job.row,
    }
