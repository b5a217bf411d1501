"""`runners/inject_synthetic_acceptance.py`: what a launcher calls before it submits a recipe."""

import argparse
import os
from pathlib import Path

from sweepgate.checks.golden.inject import inject_file
from sweepgate.scripts.runner import run_script


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description="Pin SYNTHETIC_ACCEPTANCE_LENGTH in a recipe if SYNTHETIC_ACCEPTANCE is true, "
        "except for evals."
    )
    parser.add_argument("recipe", type=Path, help="the job's copy of the recipe; it is rewritten in place")
    parser.add_argument("framework", help="the config's framework")
    flags = parser.parse_args(argv)
    return run_script(lambda: print(inject_file(flags.recipe, flags.framework, os.environ)))
