"""`utils/collect_eval_results.py`: the eval aggregate, and its tables."""

import argparse
from pathlib import Path

from sweepgate.core.findings import errors_in
from sweepgate.core.output.safety import printable
from sweepgate.results.artifacts.collect import collect_evals
from sweepgate.results.artifacts.eval_tables import eval_tables
from sweepgate.results.artifacts.json_files import write_json
from sweepgate.scripts.runner import report, run_script


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description="Gather the jobs' eval scores into agg_eval_<name>.json, and print them as Markdown."
    )
    parser.add_argument("results_dir", type=Path, help="holds the downloaded eval_* artifacts")
    parser.add_argument("name", help="the sweep workflow passes `all`")
    parser.add_argument("sort_by", nargs="?", help="the tables' order: model_prefix (default) or hw")
    flags = parser.parse_args(argv)
    return run_script(lambda: _collect(flags.results_dir, flags.name, flags.sort_by))


def _collect(folder: Path, name: str, sort_by: str | None) -> int:
    rows, findings = collect_evals(folder)
    write_json(Path(f"agg_eval_{name}.json"), rows)
    print(printable(eval_tables(rows, by_hardware=sort_by == "hw")))
    report(findings)
    return len(errors_in(findings))
