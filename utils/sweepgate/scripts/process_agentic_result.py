"""`utils/agentic/aggregation/process_agentic_result.py`: a replay's raw output becomes its row."""

import argparse
import os
from pathlib import Path

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Location, warning
from sweepgate.results.agentic.records import RECORDS_FILE, find_output, read_replay
from sweepgate.results.agentic.row import agentic_row
from sweepgate.results.agentic.verdict import job_faults
from sweepgate.results.artifacts.job_fields import require_job_variables, size_variable
from sweepgate.results.artifacts.json_files import write_json
from sweepgate.results.power.job import require_power, with_replay_power
from sweepgate.scripts.runner import report, run_script


def main(argv: list[str] | None = None) -> int:
    argparse.ArgumentParser(
        description="Turn the replay in $RESULT_DIR into $AGENTIC_OUTPUT_DIR/$RESULT_FILENAME.json, "
        "using the job's environment."
    ).parse_args(argv)
    return run_script(_process)


def _process() -> None:
    env = os.environ
    require_job_variables(env, ("MODEL", "CONC"))
    folder = Path(env.get("RESULT_DIR") or "results")
    if not (records := find_output(folder, size_variable(env, "CONC"))):
        message = f"The folder holds no {RECORDS_FILE}."
        raise Refused(message, Location(str(folder)), fix="Set RESULT_DIR to the replay's output.")
    replay = read_replay(records)
    row, power = with_replay_power(agentic_row(replay, env), replay, env)
    target = Path(env.get("AGENTIC_OUTPUT_DIR", ""), f"{env['RESULT_FILENAME']}.json")
    write_json(target, row)
    print(f"Wrote {target}: {len(replay.requests):,} of {replay.total:,} requests count.")
    report(warning("server-metrics", text) for text in row.get("warnings", ()))
    if faults := list(job_faults(replay, row, env)):
        raise Refused.of(faults)
    require_power(power, env)
