"""Makes an agentic job's rows from the raw output that its launcher left.

This file is on agentic points' execution path, so an edit here has them all measured again.
"""

from collections.abc import Iterator
from pathlib import Path

from sweepgate.core.errors import Refused
from sweepgate.plan.rows import is_multinode, is_replay
from sweepgate.results.agentic.records import RECORDS_FILE, find_output, read_replay
from sweepgate.results.agentic.row import agentic_row
from sweepgate.results.agentic.verdict import job_faults
from sweepgate.results.artifacts.json_files import read_object, write_json
from sweepgate.results.power.job import require_power, with_replay_power
from sweepgate.sweep.job import NodeJob

RAW_FOLDERS = ("results", "LOGS/agentic")  # single-node, multi-node


def records_left(job: NodeJob, workspace: Path) -> list[Path]:
    folders = RAW_FOLDERS if is_replay(job.row) else ()
    return [file for folder in folders for file in (workspace / folder).rglob(RECORDS_FILE)]


def write_replay_rows(job: NodeJob, workspace: Path) -> None:
    """Where a launcher would write them, and before the verdict, so that a rejected row is kept too."""
    for conc, records in _replays(job, workspace):
        file = workspace / (f"{job.stem}_conc{conc}.json" if is_multinode(job.row) else f"{job.stem}.json")
        environment = job.environment(workspace) | {"CONC": str(conc)}
        replay = read_replay(records)
        row = agentic_row(replay, environment, read_object(str(file)) if file.exists() else None)
        row, power = with_replay_power(row, replay, environment)
        write_json(file, row)
        if faults := list(job_faults(replay, row, environment)):
            raise Refused(" ".join(f"{fault.message} {fault.fix or ''}".strip() for fault in faults))
        require_power(power, environment)


def _replays(job: NodeJob, workspace: Path) -> Iterator[tuple[int, Path]]:
    taken = set()
    for conc in job.concs:
        found = (find_output(workspace / folder, conc) for folder in RAW_FOLDERS)
        if records := next(filter(None, found), None):
            if records in taken:
                raise Refused("A job with several concurrencies must leave each replay in `conc_<N>/`.")
            taken.add(records)
            yield conc, records
