"""The artifacts that describe a whole run. In a workflow, later jobs make them."""

import shutil
from collections.abc import Sequence
from typing import Any

from sweepgate.core.findings import Finding
from sweepgate.results.artifacts.collect import collect_benchmarks, collect_evals
from sweepgate.results.artifacts.json_files import write_json
from sweepgate.results.artifacts.layout import BENCHMARK_AGGREGATE, CHANGELOG, EVAL_AGGREGATE, RUN_STATS
from sweepgate.results.artifacts.run_stats import count_jobs
from sweepgate.sweep.attempt import Ending, State
from sweepgate.sweep.folder import OutputFolder


def collect(folder: OutputFolder, endings: Sequence[Ending], changelog: Any) -> list[Finding]:
    """Everything in the folder counts, so one folder can gather several sweeps."""
    jobs = [(receipt.label, "success") for receipt in folder.receipts().values()]
    jobs += [(ending.job.row["runner"], "failure") for ending in endings if ending.state is State.FAILED]
    if not jobs:
        return []
    write_json(folder.path / RUN_STATS / "run_stats.json", count_jobs((label for label, _ in jobs), jobs))
    write_json(folder.path / CHANGELOG / "changelog_metadata.json", changelog)
    aggregates = {
        folder.path / BENCHMARK_AGGREGATE / "agg_bmk.json": collect_benchmarks(folder.path),
        folder.path / EVAL_AGGREGATE / "agg_eval_all.json": collect_evals(folder.path),
    }
    for file, collected in aggregates.items():
        shutil.rmtree(file.parent, ignore_errors=True)
        if collected.rows:
            write_json(file, collected.rows)
    return [finding for collected in aggregates.values() for finding in collected.findings]
