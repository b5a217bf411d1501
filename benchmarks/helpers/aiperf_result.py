"""Turns aiperf's summary into a fixed-sequence job's <RESULT_FILENAME>.json, unless a request failed.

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


def average(summary: Summary, metric: str) -> float:
    return float((summary.get(metric) or {}).get("avg", 0))


def check_requests(summary: Summary) -> None:
    """aiperf exits 0 as long as one request succeeds."""
    failed = int(average(summary, "error_request_count"))
    total = int(average(summary, "request_count")) + failed
    if failed or not total:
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


def main(folder: str) -> None:
    summary = json.loads(Path(folder, "profile_export_aiperf.json").read_bytes())
    check_requests(summary)
    result = fixed_result(summary) | measured_window(folder)
    Path(f"{environ['RESULT_FILENAME']}.json").write_text(json.dumps(result, indent=2))


if __name__ == "__main__":
    main(*sys.argv[1:])
