"""How many jobs succeeded on each cluster: counting them, and checking the count."""

import re
from collections.abc import Iterable, Iterator

from sweepgate.core.findings import Finding, Location, error, warning
from sweepgate.core.scalars import mapping_at
from sweepgate.plan.configs.runners import CLUSTER
from sweepgate.results.artifacts.folder import ArtifactFolder
from sweepgate.results.artifacts.layout import RUN_STATS, ArtifactKind
from sweepgate.results.artifacts.rows import size_in

RunStats = dict[str, dict[str, int]]
_MOST_JOBS = 1_000_000


def count_jobs(labels: Iterable[str], jobs: Iterable[tuple[str, str | None]]) -> RunStats:
    """Count (name, conclusion) pairs by the runner label in the name.

    Every cluster is listed. A plain label is listed only if a job ran on it and names no cluster.
    """
    labels = sorted({label.lower() for label in labels})
    clusters = [label.removeprefix(CLUSTER) for label in labels if label.startswith(CLUSTER)]
    plain = sorted((label for label in labels if not label.startswith(CLUSTER)), key=len, reverse=True)
    patterns = {key: re.compile(rf"(?<![a-z0-9]){re.escape(key)}(?![a-z0-9])") for key in clusters + plain}
    stats = {key: {"n_success": 0, "total": 0} for key in clusters}
    for name, conclusion in jobs:
        key = next((key for key, pattern in patterns.items() if pattern.search(name.lower())), None)
        if key and conclusion != "skipped":
            counts = stats.setdefault(key, {"n_success": 0, "total": 0})
            counts["total"] += 1
            counts["n_success"] += conclusion == "success"
    return stats


def run_stats_findings(folder: ArtifactFolder, *, required: bool, planned: bool) -> Iterator[Finding]:
    """With a plan, coverage decides what failed jobs mean: they may all have been run again."""
    faults_before = len(folder.findings)
    files = folder.run_stats()
    if required and not files and len(folder.findings) == faults_before:
        cause = "holds no JSON file" if RUN_STATS in folder.names(ArtifactKind.METADATA) else "is missing"
        message = f"The run has fixed-sequence rows, but its `{RUN_STATS}` artifact {cause}."
        fix = "Download the whole run, or run the job that counts successes again."
        yield error("missing-artifact", message, Location(str(folder.path)), fix=fix)
    for stats, at in files:
        counts = {key: _job_counts(stats, key) for key in stats}
        bad = [key for key, (succeeded, total) in counts.items() if not _possible(succeeded, total)]
        for key in bad:
            yield error("run-stats", f"`{key}` needs `n_success` and `total`, the first no larger.", at)
        if not stats:
            yield error("run-stats", "The run statistics are empty.", at)
        elif not bad and not planned:
            yield from _failed_jobs(*map(sum, zip(*counts.values(), strict=True)), at=at)


def sound_counts(folder: ArtifactFolder) -> Iterator[tuple[str, int, int]]:
    """Each label with its jobs that succeeded, and all of its jobs."""
    for stats, _ in folder.run_stats():
        for label in stats:
            if _possible(*(counts := _job_counts(stats, label))):
                yield label, *counts


def _possible(succeeded: int, total: int) -> bool:
    return 0 <= succeeded <= total <= _MOST_JOBS


def _job_counts(stats: object, key: str) -> tuple[int, int]:
    counts = mapping_at(stats, key)
    return size_in(counts, "n_success", -1), size_in(counts, "total", -1)


def _failed_jobs(succeeded: int, total: int, *, at: Location) -> Iterator[Finding]:
    # Every attempt is counted, so some failures are usual in a run that is complete.
    if succeeded < total:
        severity = error if 2 * succeeded < total else warning
        fix = "Name the plan (`artifacts --plan`, or `--base` and `--head`) to see if points are missing."
        yield severity("run-stats", f"Only {succeeded:,} of {total:,} jobs succeeded.", at, fix=fix)
