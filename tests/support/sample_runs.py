"""The artifacts of a whole sweep, made up without running its workflow."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sweepgate.cli.standin.samples import SAMPLE_MARK, agentic_result, eval_files, fixed_result
from sweepgate.plan.environment import result_filename
from sweepgate.plan.model import rows_in
from sweepgate.plan.point import Kind
from sweepgate.plan.rows import is_eval, points_of
from sweepgate.results.artifacts.collect import collect_benchmarks, collect_evals
from sweepgate.results.artifacts.json_files import write_json
from sweepgate.results.artifacts.layout import (
    BENCHMARK_AGGREGATE,
    CHANGELOG,
    EVAL_AGGREGATE,
    RUN_STATS,
    result_artifact,
)
from sweepgate.results.artifacts.run_stats import count_jobs


def write_samples(plan: Mapping[str, Any], folder: Path, score: float = 0.96) -> None:
    """Everything that a green sweep of the plan would upload."""
    jobs = rows_in(plan)
    for job in jobs:
        for path, content in _files(job, score):
            write_json(folder / path, content | SAMPLE_MARK)
    write_json(folder / CHANGELOG / "changelog_metadata.json", plan.get("changelog_metadata", {}))
    if any(points_of(job)[0].kind is Kind.FIXED for job in jobs):
        write_json(folder / BENCHMARK_AGGREGATE / "agg_bmk.json", collect_benchmarks(folder).rows)
        labels = [job["runner"] for job in jobs]
        stats = count_jobs(labels, ((label, "success") for label in labels))
        write_json(folder / RUN_STATS / "run_stats.json", stats)
    if evals := collect_evals(folder).rows:
        rows = [row | {"source": str(Path(row["source"]).relative_to(folder))} | SAMPLE_MARK for row in evals]
        write_json(folder / EVAL_AGGREGATE / "agg_eval_all.json", rows)


def sample_artifacts(plan: Mapping[str, Any], score: float = 0.96) -> dict[str, dict[str, bytes]]:
    """The same in memory: each artifact's files, by name."""
    with TemporaryDirectory() as folder:
        write_samples(plan, Path(folder), score)
        return {
            artifact.name: {str(f.relative_to(artifact)): f.read_bytes() for f in artifact.rglob("*.json")}
            for artifact in sorted(Path(folder).iterdir())
        }


def _files(row, score):
    stem = result_filename(row, f"{row['runner'].rpartition(':')[2]}-sample_0")
    artifact = result_artifact(row, stem)
    if is_eval(row):
        yield from ((f"{artifact}/{name}", content) for name, content in eval_files(row, score))
        return
    for point in points_of(row):
        name = f"{stem}_conc{point.conc}" if point.is_multinode else stem
        if point.kind is Kind.FIXED:
            yield f"{artifact}/agg_{name}.json", fixed_result(row, point)
        else:
            yield f"{artifact}/{name}.json", agentic_result(row, point)
            yield f"agentic_{stem}/aiperf_artifacts/profile_export_aiperf.json", {}
