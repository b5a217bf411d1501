"""`utils/validate_reusable_sweep_artifacts.py`: are a downloaded run's results fit to publish?"""

import argparse
import sys
from pathlib import Path

from sweepgate.results.run import open_folder
from sweepgate.scripts.runner import report, run_script


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description="Check a sweep's artifacts. Nothing is changed.")
    parser.add_argument("--artifacts-dir", type=Path, required=True, help="one subfolder for each artifact")
    flags = parser.parse_args(argv)
    return run_script(lambda: _validate(flags.artifacts_dir))


def _validate(folder: Path) -> int:
    run = open_folder(folder, None, with_metrics=False)
    if run.passed:
        print(f"Reusable sweep artifacts validated: {run.summary}.")
    else:
        print("Reusable sweep artifact validation failed:", file=sys.stderr)
    report(run.findings)
    return not run.passed
