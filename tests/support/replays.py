"""Raw output of agentic replays, as aiperf writes it."""

import json

from sweepgate.results.agentic.records import read_replay
from sweepgate.results.agentic.row import agentic_row

EPOCH_NS = 1_780_000_000 * 10**9
JOB = {
    "RUNNER_TYPE": "cluster:h200-lab",
    "FRAMEWORK": "vllm",
    "PRECISION": "fp8",
    "SPEC_DECODING": "none",
    "RESULT_FILENAME": "job",
    "DISAGG": "false",
    "MODEL_PREFIX": "dsr1",
    "MODEL": "deepseek-ai/DeepSeek-R1-0528",
    "IMAGE": "vllm/vllm-openai:v0.27.1",
    "CONC": "4",
    "TP": "2",
    "EP_SIZE": "1",
    "DP_ATTENTION": "false",
}
VALID = {"metadata": {"submission_valid": True}}


def record(start=0.0, ttft=1.0, itl=0.1, prompt=1000, output=11, phase="profiling", error=None, **metrics):
    """Times are in seconds."""
    latency = ttft + itl * (output - 1)
    times = {"request_start_ns": start, "request_end_ns": start + latency}
    milliseconds = {"time_to_first_token": ttft, "inter_token_latency": itl, "request_latency": latency}
    tokens = {"input_sequence_length": prompt, "output_sequence_length": output}
    return {
        "metadata": {name: EPOCH_NS + round(at * 1e9) for name, at in times.items()}
        | {"benchmark_phase": phase},
        "metrics": {name: {"value": seconds * 1000, "unit": "ms"} for name, seconds in milliseconds.items()}
        | {name: {"value": length, "unit": "tokens"} for name, length in tokens.items()}
        | metrics,
        **({"error": error} if error else {}),
    }


# A warm-up, then an hour in which 14,400 prompt tokens and 3,600 output tokens are served.
HOUR = [
    record(-50, output=1, phase="warmup"),
    record(0, ttft=1, itl=0.01, prompt=2400, output=1001),
    record(1000, ttft=2, itl=0.02, prompt=4000, output=1598),
    record(3556, ttft=4, itl=0.04, prompt=8000, output=1001),
]


def series(labels=None, url="http://server/metrics", **stats):
    slices = [{"start_ns": EPOCH_NS, "total": 1e9, "max": 1e9}]
    return {"endpoint_url": url, "labels": labels, "stats": stats, "timeslices": slices}


def write_replay(folder, records=HOUR, summary=VALID, metrics=None, log=None):
    """Returns the record file. `metrics` maps a name to its series."""
    output = folder / "aiperf_artifacts"
    output.mkdir(parents=True, exist_ok=True)
    if summary is not None:
        (output / "profile_export_aiperf.json").write_text(json.dumps(summary))
    if metrics is not None:
        export = {"metrics": {name: {"series": listed} for name, listed in metrics.items()}}
        (output / "server_metrics_export.json").write_text(json.dumps(export))
    if log is not None:
        (folder / "server.log").write_text(log)
    file = output / "profile_export.jsonl"
    file.write_text("".join(json.dumps(line) + "\n" for line in records))
    return file


def row_of(folder, env=None, **output):
    return agentic_row(read_replay(write_replay(folder, **output)), JOB | (env or {}))
