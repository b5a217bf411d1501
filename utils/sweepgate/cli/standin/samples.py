"""Made-up artifacts for a plan, for the demo and for tests. Nothing is measured, and every row says so."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sweepgate.core.findings import Location
from sweepgate.plan.environment import job_environment, result_filename
from sweepgate.plan.model import rows_in
from sweepgate.plan.point import Kind, Point
from sweepgate.plan.rows import Row, is_eval, measured_concurrencies, points_of
from sweepgate.results.artifacts.collect import collect_benchmarks, collect_evals
from sweepgate.results.artifacts.eval_result import eval_metadata
from sweepgate.results.artifacts.json_files import write_json
from sweepgate.results.artifacts.layout import (
    BENCHMARK_AGGREGATE,
    CHANGELOG,
    EVAL_AGGREGATE,
    EVAL_METADATA_FILE,
    RUN_STATS,
    result_artifact,
)
from sweepgate.results.artifacts.raw_result import aggregate_row
from sweepgate.results.artifacts.rows import PER_GPU_METRICS
from sweepgate.results.artifacts.run_stats import count_jobs
from sweepgate.sweep.job import NodeJob

_LABEL = {"sample": True}
_SPREAD = {"mean": 1.05, "median": 1.0, "std": 0.1, "p90": 1.2, "p99": 1.5}


def write_samples(plan: Mapping[str, Any], folder: Path, score: float = 0.96) -> None:
    """Everything that a green sweep of the plan would upload."""
    jobs = rows_in(plan)
    for job in jobs:
        for path, content in _eval_files(job, score) if is_eval(job) else _benchmark_files(job):
            write_json(folder / path, content | _LABEL)
    write_json(folder / CHANGELOG / "changelog_metadata.json", plan.get("changelog_metadata", {}))
    if any(points_of(job)[0].kind is Kind.FIXED for job in jobs):
        write_json(folder / BENCHMARK_AGGREGATE / "agg_bmk.json", collect_benchmarks(folder).rows)
        labels = [job["runner"] for job in jobs]
        stats = count_jobs(labels, ((label, "success") for label in labels))
        write_json(folder / RUN_STATS / "run_stats.json", stats)
    if evals := collect_evals(folder).rows:
        rows = [row | {"source": str(Path(row["source"]).relative_to(folder))} | _LABEL for row in evals]
        write_json(folder / EVAL_AGGREGATE / "agg_eval_all.json", rows)


def sample_artifacts(plan: Mapping[str, Any], score: float = 0.96) -> dict[str, dict[str, bytes]]:
    """The same in memory: each artifact's files, by name."""
    with TemporaryDirectory() as folder:
        write_samples(plan, Path(folder), score)
        return {
            artifact.name: {str(f.relative_to(artifact)): f.read_bytes() for f in artifact.rglob("*.json")}
            for artifact in sorted(Path(folder).iterdir())
        }


def write_launcher_files(node_job: NodeJob, folder: Path, score: float = 0.96) -> None:
    """What the job's launcher would leave in its working directory."""
    job = node_job.row
    if is_eval(job):
        for path, content in _eval_files(job, score):
            write_json(folder / Path(path).name, content | _LABEL)
        return
    for point in points_of(job):
        name = f"{node_job.stem}_conc{point.conc}" if point.is_multinode else node_job.stem
        if point.kind is Kind.AGENTIC:
            write_json(folder / f"{name}.json", _agentic_row(job, point, _fixed_row(job, point)) | _LABEL)
            write_json(folder / "results/aiperf_artifacts/profile_export_aiperf.json", _LABEL)
            continue
        if point.is_multinode:
            prefill, decode = (worker.gpus for worker in point.workers)
            name += f"_gpus_{prefill + decode}_ctx_{prefill}_gen_{decode}"
        write_json(folder / f"{name}.json", _raw_result(job, point) | _LABEL)


def _machine(job: Row) -> str:
    return f"{job['runner'].rpartition(':')[2]}-sample_0"


def _benchmark_files(job: Row) -> Iterator[tuple[str, dict[str, Any]]]:
    stem = result_filename(job, _machine(job))
    for point in points_of(job):
        row, ending = _fixed_row(job, point), f"_conc{point.conc}" * point.is_multinode
        if point.kind is Kind.FIXED:
            yield f"{result_artifact(job, stem)}/agg_{stem}{ending}.json", row
        else:
            yield f"{result_artifact(job, stem)}/{stem}{ending}.json", _agentic_row(job, point, row)
            yield f"agentic_{stem}/aiperf_artifacts/profile_export_aiperf.json", {}


def _raw_result(job: Row, point: Point) -> dict[str, Any]:
    """A plausible curve: each further user slows every token a little."""
    prompt, reply = point.isl or 16_000, point.osl or 500
    tpot = 6 + 2.5 * point.conc**0.8 / sum(worker.gpus for worker in point.workers)
    ttft = 40 + prompt / 25 * (1 + point.conc / 64)
    output = point.conc * reply / (ttft + reply * tpot) * 1000
    milliseconds = {"ttft": ttft, "tpot": tpot, "itl": tpot, "e2el": ttft + reply * tpot}
    return {
        "model_id": job["model"],
        "max_concurrency": point.conc,
        "output_throughput": output,
        "total_token_throughput": output * (prompt + reply) / reply,
        **{f"{stat}_{name}_ms": ms * by for name, ms in milliseconds.items() for stat, by in _SPREAD.items()},
    }


def _fixed_row(job: Row, point: Point) -> dict[str, Any]:
    counts = {"PREFILL_GPUS": str(point.workers[0].gpus), "DECODE_GPUS": str(point.workers[-1].gpus)}
    environment = job_environment(job, _machine(job)) | counts
    return aggregate_row(_raw_result(job, point), environment, Location("a sample"))


def _agentic_row(job: Row, point: Point, fixed: dict[str, Any]) -> dict[str, Any]:
    statistics = {"mean": "mean", "p50": "median", "p90": "p90", "std": "std"}
    latency = {
        metric: {name: fixed[f"{flat}_{metric}"] for name, flat in statistics.items()}
        for metric in ("ttft", "e2el", "itl", "tpot", "intvty")
    }
    per_gpu = {nested: fixed[flat] for flat, nested in PER_GPU_METRICS.items()}
    dropped = {
        "isl",
        "osl",
        *PER_GPU_METRICS,
        *(f"{stat}_{metric}" for stat in _SPREAD for metric in latency),
    }
    return {name: value for name, value in fixed.items() if name not in dropped} | {
        "scenario_type": job["scenario-type"],
        "kv_offloading": point.kv_offloading,
        "kv_offload_backend": job.get("kv-offload-backend"),
        "num_requests_total": 50 * point.conc,
        "num_requests_successful": 50 * point.conc,
        "request_metrics": {"latency": latency, "throughput": {"per_gpu": per_gpu}},
    }


def _eval_files(job: Row, score: float) -> Iterator[tuple[str, dict[str, Any]]]:
    stem, metadata = result_filename(job, _machine(job)), eval_metadata(job)
    name = result_artifact(job, stem)
    yield f"{name}/{EVAL_METADATA_FILE}", metadata
    filters = ("strict-match", "flexible-extract")
    scores = {f"exact_match{part},{f}": v for f in filters for part, v in (("", score), ("_stderr", 0.005))}
    result = {
        "lm_eval_version": "sample",
        "results": {"gsm8k": scores},
        "configs": {"gsm8k": {"filter_list": [{"name": name} for name in filters]}},
        "n-samples": {"gsm8k": {"original": 1319, "effective": 1319}},
    }
    for conc in measured_concurrencies(job):
        ending = f"_conc{conc}" * ("eval_concs" in metadata)
        yield f"{name}/results_2026-01-01T00-00-00{ending}.json", result
