"""Turns aiperf's summary into the job's <RESULT_FILENAME>.json, and fails the job if requests failed.

It runs beside the server, perhaps in a container, so it uses the standard library alone.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from os import environ
from pathlib import Path
from typing import Any

Summary = Mapping[str, Any]

# aiperf's `inter_token_latency` is a mean for each request, which others call time per output token.
LATENCIES = {
    "ttft": "time_to_first_token",
    "tpot": "inter_token_latency",
    "itl": "inter_chunk_latency",
    "e2el": "request_latency",
}
FIXED_STATISTICS = {"mean": "avg", "median": "p50", "std": "std", "p90": "p90", "p99": "p99"}
AGENTIC_STATISTICS = {"mean": "avg", "p50": "p50", "p75": "p75", "p90": "p90", "p95": "p95"}


def average(summary: Summary, metric: str) -> float:
    return float((summary.get(metric) or {}).get("avg", 0))


def check_requests(summary: Summary, tolerated: float) -> None:
    """aiperf exits 0 as long as one request succeeds."""
    failed = int(average(summary, "error_request_count"))
    total = int(average(summary, "request_count")) + failed
    if failed == total or failed > tolerated * total:
        causes = [str(item["error_details"]["message"]) for item in summary.get("error_summary") or []]
        cause = " ".join(" ".join(causes[:1]).split())[:300]
        sys.exit(f"==> error: {failed} of {total} requests failed. {cause}")


def fixed_result(summary: Summary) -> dict[str, Any]:
    return {
        "model_id": environ["MODEL"],
        "max_concurrency": int(environ["CONC"]),
        "completed": int(average(summary, "request_count")),
        "duration": average(summary, "benchmark_duration"),
        "total_input_tokens": int(average(summary, "total_isl")),
        "total_output_tokens": int(average(summary, "total_osl")),
        "total_token_throughput": average(summary, "total_token_throughput"),
        "output_throughput": average(summary, "output_token_throughput"),
    } | {
        f"{ours}_{name}_ms": summary[metric][theirs]
        for name, metric in LATENCIES.items()
        if metric in summary
        for ours, theirs in FIXED_STATISTICS.items()
    }


def measured_window(folder: str) -> dict[str, float]:
    """From the first measured request's start to the last one's end. Power is integrated over it."""
    with Path(folder, "profile_export.jsonl").open("rb") as lines:
        requests = [json.loads(line)["metadata"] for line in lines if line.strip()]
    measured = [request for request in requests if request["benchmark_phase"] == "profiling"]
    return {
        "benchmark_start_time_unix": min(request["request_start_ns"] for request in measured) / 1e9,
        "benchmark_end_time_unix": max(request["request_end_ns"] for request in measured) / 1e9,
    }


def agentic_result(summary: Summary) -> dict[str, Any]:
    """Unlike a fixed-sequence result, this is the final row."""
    succeeded = int(average(summary, "request_count"))
    return describe_job() | {
        "num_requests_total": succeeded + int(average(summary, "error_request_count")),
        "num_requests_successful": succeeded,
        "request_metrics": {"latency": agentic_latency(summary), "throughput": agentic_throughput(summary)},
    }


def describe_job() -> dict[str, Any]:
    texts = ("image", "model", "framework", "precision", "spec_decoding", "recipe_fingerprint")
    return {
        "hw": environ["RUNNER_TYPE"],
        "infmax_model_prefix": environ["MODEL_PREFIX"],
        **{name: environ[name.upper()] for name in texts},
        **{name: int(environ[name.upper()]) for name in ("conc", "tp", "dcp_size", "pcp_size")},
        "pp": int(environ["PP_SIZE"]),
        "ep": int(environ["EP_SIZE"]),
        "dp_attention": environ["DP_ATTENTION"],
        "disagg": False,
        "is_multinode": False,
        "scenario_type": environ["SCENARIO_TYPE"],
        "kv_offloading": environ["KV_OFFLOADING"],
        "kv_offload_backend": json.loads(environ["KV_OFFLOAD_BACKEND_METADATA"] or "null"),
        "allocated_cpu_dram_gb": int(environ["TOTAL_CPU_DRAM_GB"] or 0),
    }


def agentic_latency(summary: Summary) -> dict[str, dict[str, float]]:
    # Agentic rows give the per-request mean as both `itl` and `tpot`.
    latency = {
        name: {ours: summary[metric][theirs] / 1000 for ours, theirs in AGENTIC_STATISTICS.items()}
        for name, metric in (LATENCIES | {"itl": LATENCIES["tpot"]}).items()
    }
    return latency | {"intvty": {name: 1 / seconds for name, seconds in latency["tpot"].items()}}


def agentic_throughput(summary: Summary) -> dict[str, Any]:
    total, output = average(summary, "total_token_throughput"), average(summary, "output_token_throughput")
    rates = {"total": total, "output": output, "input": total - output}
    return {
        **{name: {"tokens_per_second": rate} for name, rate in rates.items()},
        "duration_seconds": average(summary, "benchmark_duration"),
        "per_gpu": {f"{name}_tput_tps": rate / int(environ["GPU_COUNT"]) for name, rate in rates.items()},
    }


def main(scenario: str, folder: str) -> None:
    summary = json.loads(Path(folder, "profile_export_aiperf.json").read_bytes())
    agentic = scenario == "agentic"
    check_requests(summary, float(environ["AIPERF_FAILED_REQUEST_THRESHOLD"]) if agentic else 0)
    result = agentic_result(summary) if agentic else fixed_result(summary) | measured_window(folder)
    Path(f"{environ['RESULT_FILENAME']}.json").write_text(json.dumps(result, indent=2))


if __name__ == "__main__":
    main(*sys.argv[1:])
