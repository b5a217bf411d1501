"""Check 1: a commit that is still in the PR has a sweep in which every planned lane is green."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.core.findings import error, human
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.records import CheckRun
from sweepgate.core.wording import listing
from sweepgate.plan.rows import Row, lane

_RUN_IN_URL = re.compile(r"/actions/runs/(\d{1,18})")
Lanes = Mapping[str, Sequence[str]]  # a lane's name, and patterns for its jobs' names


class SweepAttempt(NamedTuple):
    """The jobs that one run executed on one commit."""

    sha: str
    run_id: int | None
    jobs: dict[str, list[CheckRun]]  # by lane

    @property
    def green(self) -> bool:
        return all(jobs and all(job.succeeded for job in jobs) for jobs in self.jobs.values())

    def __str__(self) -> str:
        tallies = (
            f"{sum(job.succeeded for job in jobs)}/{len(jobs)} `{name}`" if jobs else f"no `{name}`"
            for name, jobs in self.jobs.items()
        )
        run = f"Run {self.run_id}" if self.run_id else "The sweep"
        return f"{run} on {self.sha[:9]} has {listing(tallies)} jobs green"


def planned_lanes(rows: Sequence[Row], lanes: Lanes) -> Lanes:
    names = dict.fromkeys(map(lane, rows))
    return {name: lanes.get(name, ()) for name in names}


def best_attempt(github: GitHub, commits: Sequence[str], lanes: Lanes) -> SweepAttempt | None:
    """The newest green one, or else the newest that ran any planned job. `commits` come oldest first."""
    newest = None
    for sha in reversed(commits) if lanes else ():
        for attempt in _attempts(sha, github.check_runs(sha), lanes):
            if attempt.green:
                return attempt
            newest = newest or attempt
    return newest


def sweep_evidence(attempt: SweepAttempt | None, lanes: Lanes) -> Iterator[Evidence]:
    if not lanes:
        yield human("green-sweep", "The PR plans no jobs, so no sweep can vouch for it.")
    elif attempt is None:
        message = "No commit that is still in the PR has benchmark or eval jobs that ran."
        yield error(
            "green-sweep", message, fix="Add a sweep label. A rebase drops the commits of earlier sweeps."
        )
    elif not attempt.green:
        yield error("green-sweep", f"{attempt}.", fix="Wait for the sweep, or run its failed jobs again.")
    elif not plans_evals(lanes):
        yield human("green-sweep", f"{attempt}, but the PR plans no evals.")
    else:
        yield Passed(f"{attempt}.")


def plans_evals(lanes: Lanes) -> bool:
    return any(name.endswith("eval") for name in lanes)


def _attempts(sha: str, checks: list[CheckRun], lanes: Lanes) -> Iterator[SweepAttempt]:
    runs: dict[int | None, list[CheckRun]] = defaultdict(list)
    for check in sorted(checks, key=lambda check: -check.id):
        found = _RUN_IN_URL.search(check.html_url or "")
        runs[int(found[1]) if found else None] += [] if check.skipped else [check]
    for run_id, ran in runs.items():
        jobs = {
            name: [job for job in ran if any(fnmatchcase(job.name, pattern) for pattern in patterns)]
            for name, patterns in lanes.items()
        }
        if any(jobs.values()):
            yield SweepAttempt(sha, run_id, jobs)
