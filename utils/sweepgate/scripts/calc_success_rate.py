"""`utils/calc_success_rate.py`: how many of a run's jobs succeeded on each cluster."""

import argparse
import os
from pathlib import Path

from sweepgate.core.errors import CannotCheck
from sweepgate.core.github.client import connect
from sweepgate.core.github.links import parse_run
from sweepgate.core.layout import RUNNERS_PATH
from sweepgate.core.output import Outcome, Table, console
from sweepgate.core.repository_name import repository_name
from sweepgate.core.yaml import read_yaml_file
from sweepgate.plan.configs.runners import Runners
from sweepgate.results.artifacts.json_files import write_json
from sweepgate.results.artifacts.run_stats import count_jobs
from sweepgate.scripts.runner import run_script

_RUNNERS = Path(RUNNERS_PATH)
_OWN_REPOSITORY = Path(__file__).parents[3]


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description="Count the jobs of the run GITHUB_RUN_ID of GITHUB_REPOSITORY into <name>.json."
    )
    parser.add_argument("name", help="the sweep workflow passes `run_stats`")
    flags = parser.parse_args(argv)
    return run_script(lambda: _count(Path(f"{flags.name}.json")))


def _count(output: Path) -> None:
    if missing := [name for name in ("GITHUB_REPOSITORY", "GITHUB_RUN_ID") if not os.environ.get(name)]:
        raise CannotCheck(f"Set {' and '.join(missing)}, as GitHub Actions does.")
    runners = Runners(read_yaml_file(_RUNNERS if _RUNNERS.exists() else _OWN_REPOSITORY / _RUNNERS))
    github = connect(repository_name(None))
    jobs = github.jobs_of_all_attempts(parse_run(os.environ["GITHUB_RUN_ID"], github.repository))
    stats = count_jobs(runners.labels, ((job.name, job.conclusion) for job in jobs))
    write_json(output, stats)
    rows = [
        (key, counts["n_success"], counts["total"], f"{counts['n_success'] / counts['total']:.1%}")
        for key, counts in stats.items()
        if counts["total"]
    ]
    console.show(Outcome(blocks=[Table(["Hardware", "Succeeded", "Jobs", "Rate"], rows)]), "text")
