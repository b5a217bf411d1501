"""What `sweep` prints: the commands of a dry run, or the results of a real one."""

import shlex
from collections import Counter
from collections.abc import Container, Sequence
from typing import Any

from sweepgate.core.errors import ExitCode
from sweepgate.core.findings import Finding, error
from sweepgate.core.output import Block, Outcome, Table, Verbatim
from sweepgate.core.wording import count
from sweepgate.sweep.attempt import Ending, State
from sweepgate.sweep.folder import OutputFolder
from sweepgate.sweep.job import Job
from sweepgate.sweep.outputs import artifacts_left


def preview(jobs: Sequence[Job], finished: Container[str], folder: OutputFolder) -> Outcome:
    blocks: list[Block] = []
    fields = []
    for job in jobs:
        environment, kept = job.environment(folder.workspace(job)), job.point in finished
        settings = (f"{name}={shlex.quote(value)}" for name, value in sorted(environment.items()))
        command = " \\\n".join(["env", *(f"  {line}" for line in (*settings, shlex.join(job.command)))])
        heading = f"# {job.title} on {job.node}"
        blocks.append(Verbatim(f"{heading}: finished, so skipped" if kept else f"{heading}\n{command}"))
        fields.append(_json(job, State.KEPT if kept else State.NOT_RUN) | {"environment": environment})
    return Outcome([], blocks, {"jobs": fields})


def results(
    endings: Sequence[Ending], findings: list[Finding], folder: OutputFolder, *, interrupted: bool
) -> Outcome:
    findings = [*(ending.finding for ending in endings if ending.finding), *findings]
    states = Counter(ending.state for ending in endings)
    tally = ", ".join(f"{states[state]} {state}" for state in State if states[state])
    last_words = f"{count(len(endings), 'job')}: {tally}. The artifacts are in {folder.path}."
    if interrupted:
        fix = "Run the same command again to go on."
        findings.append(error("interrupted", "Interrupted. Finished jobs are kept.", fix=fix))
    rows = [(job.title, job.node, state.value, "\n".join(lines)) for job, state, lines, _ in endings]
    jobs = [_json(job, state) | artifacts_left(job, folder.path) for job, state, *_ in endings]
    return Outcome(
        findings,
        [Table(("job", "node", "state", "result"), rows), last_words],
        {"out": str(folder.path), "jobs": jobs},
        ExitCode.INTERRUPTED if interrupted else None,
    )


def _json(job: Job, state: State) -> dict[str, Any]:
    return {"name": job.title, "node": job.node, "state": state.value, "command": job.command, "row": job.row}
