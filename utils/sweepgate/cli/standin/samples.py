"""Made-up results for a job. Nothing is measured, and every row says so."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sweepgate.core.findings import Location
from sweepgate.plan.environment import job_environment
from sweepgate.plan.point import Kind, Point
from sweepgate.plan.rows import Row, is_eval, measured_concurrencies, points_of
from sweepgate.results.artifacts.eval_result import eval_metadata
from sweepgate.results.artifacts.json_files import write_json
from sweepgate.results.artifacts.layout import (
    EVAL_METADATA_FILE,
)
from sweepgate.results.artifacts.raw_result import aggregate_row
from sweepgate.results.artifacts.rows import PER_GPU_METRICS
from sweepgate.sweep.job import NodeJob

SAMPLE_MARK = {"sample": True}
_FAST_SECONDS = 1200
_SPREAD = {"mean": 1.05, "median": 1.0, "std": 0.1, "p90": 1.2, "p99": 1.5}


def write_launcher_files(job: NodeJob, folder: Path) -> None:
    """What the job's launcher would leave in its working directory."""
    files = eval_files(job.row) if is_eval(job.row) else _benchmark_files(job)
    for name, content in files:
        write_json(folder / name, content | SAMPLE_MARK)


def _benchmark_files(job: NodeJob) -> Iterator[tuple[str, dict[str, Any]]]:
    for point in points_of(job.row):
        name = f"{job.stem}_conc{point.conc}" if point.is_multinode else job.stem
        if point.kind is Kind.AGENTIC:
            yield f"{name}.json", agentic_result(job.row, point, fast=job.options.fast_agentic)
            yield "results/aiperf_artifacts/profile_export_aiperf.json", {}
        elif point.is_multinode:
            prefill, decode = (worker.gpus for worker in point.workers)
            yield (
                f"{name}_gpus_{prefill + decode}_ctx_{prefill}_gen_{decode}.json",
                _raw_result(job.row, point),
            )
        else:
            yield f"{name}.json", _raw_result(job.row, point)


def _raw_result(row: Row, point: Point) -> dict[str, Any]:
    """A plausible curve: each further user slows every token a little."""
    prompt, reply = point.isl or 16_000, point.osl or 500
    tpot = 6 + 2.5 * point.conc**0.8 / sum(worker.gpus for worker in point.workers)
    ttft = 40 + prompt / 25 * (1 + point.conc / 64)
    output = point.conc * reply / (ttft + reply * tpot) * 1000
    milliseconds = {"ttft": ttft, "tpot": tpot, "itl": tpot, "e2el": ttft + reply * tpot}
    return {
        "model_id": row["model"],
        "max_concurrency": point.conc,
        "output_throughput": output,
        "total_token_throughput": output * (prompt + reply) / reply,
        **{f"{stat}_{name}_ms": ms * by for name, ms in milliseconds.items() for stat, by in _SPREAD.items()},
    }


def fixed_result(row: Row, point: Point) -> dict[str, Any]:
    counts = {"PREFILL_GPUS": str(point.workers[0].gpus), "DECODE_GPUS": str(point.workers[-1].gpus)}
    environment = job_environment(row, "sample_0") | counts
    return aggregate_row(_raw_result(row, point), environment, Location("a sample"))


def agentic_result(row: Row, point: Point, *, fast: bool = False) -> dict[str, Any]:
    seconds = min(row["duration"], _FAST_SECONDS) if fast else row["duration"]
    fixed = fixed_result(row, point)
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
        "scenario_type": row["scenario-type"],
        "kv_offloading": point.kv_offloading,
        "kv_offload_backend": row.get("kv-offload-backend"),
        "num_requests_total": 50 * point.conc,
        "num_requests_successful": 50 * point.conc,
        "request_metrics": {
            "latency": latency,
            "throughput": {"per_gpu": per_gpu, "duration_seconds": seconds},
        },
    }


def eval_files(row: Row, score: float = 0.96) -> Iterator[tuple[str, dict[str, Any]]]:
    metadata = eval_metadata(row)
    yield EVAL_METADATA_FILE, metadata
    filters = ("strict-match", "flexible-extract")
    scores = {f"exact_match{part},{f}": v for f in filters for part, v in (("", score), ("_stderr", 0.005))}
    result = {
        "lm_eval_version": "sample",
        "results": {"gsm8k": scores},
        "configs": {"gsm8k": {"filter_list": [{"name": name} for name in filters]}},
        "n-samples": {"gsm8k": {"original": 1319, "effective": 1319}},
    }
    for conc in measured_concurrencies(row):
        ending = f"_conc{conc}" if "eval_concs" in metadata else ""
        yield f"results_2026-01-01T00-00-00{ending}.json", result
