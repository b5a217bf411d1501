"""`utils/collect_results.py`: the benchmark aggregate."""

import argparse
from pathlib import Path

from sweepgate.core.findings import errors_in
from sweepgate.results.artifacts.collect import collect_benchmarks
from sweepgate.results.artifacts.json_files import write_json
from sweepgate.scripts.runner import report, run_script


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description="Gather the jobs' benchmark rows into agg_<name>.json.")
    parser.add_argument("results_dir", type=Path, help="holds the downloaded bmk_* artifacts")
    parser.add_argument("name", help="the sweep workflow passes `bmk`")
    flags = parser.parse_args(argv)
    return run_script(lambda: _collect(flags.results_dir, flags.name))


def _collect(folder: Path, name: str) -> int:
    rows, findings = collect_benchmarks(folder)
    write_json(Path(f"agg_{name}.json"), rows)
    report(findings)
    return len(errors_in(findings))
