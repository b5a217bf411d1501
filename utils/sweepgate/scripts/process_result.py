"""`utils/process_result.py`: a job's raw benchmark output becomes its row."""

import argparse
import os
from pathlib import Path

from sweepgate.core.findings import Location
from sweepgate.results.artifacts.json_files import read_object, write_json
from sweepgate.results.artifacts.raw_result import aggregate_row, incomplete_run, require_variables
from sweepgate.results.power.job import measure_power, require_power
from sweepgate.scripts.runner import report, run_script


def main(argv: list[str] | None = None) -> int:
    argparse.ArgumentParser(
        description="Turn $RESULT_FILENAME.json into agg_$RESULT_FILENAME.json, using the job's environment."
    ).parse_args(argv)
    return run_script(_process)


def _process() -> None:
    require_variables(os.environ)
    source = Path(f"{os.environ['RESULT_FILENAME']}.json")
    raw, at = read_object(str(source)), Location(str(source))
    row = aggregate_row(raw, os.environ, at)
    report(incomplete_run(raw, at))
    power = measure_power(row, raw, os.environ, source.with_name(f"power_validation_{source.name}"))
    print(write_json(source.with_name(f"agg_{source.name}"), row | power.row_fields()))
    require_power(power, os.environ)
