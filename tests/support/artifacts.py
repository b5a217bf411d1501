"""Artifact folders as a sweep leaves them. Every figure is made up."""

import json
from itertools import product
from pathlib import Path

import msgspec

_MILLISECONDS = {"ttft": 317.08631606, "tpot": 17.29412856, "itl": 18.69889880, "e2el": 16175.88243483}
_STATISTICS = {"mean": 1.03, "median": 1.0, "std": 0.11, "p90": 1.21, "p99": 1.47, "p99.9": 1.63}
_NAMES = {
    "hw": "h200",
    "conc": 4,
    "image": "vllm/vllm-openai:v0.10.0",
    "model": "deepseek-ai/DeepSeek-R1-0528",
    "infmax_model_prefix": "dsr1",
    "framework": "vllm",
    "precision": "fp8",
    "spec_decoding": "none",
    "disagg": False,
    "recipe_fingerprint": "",
    "is_multinode": False,
    "tp": 8,
    "pp": 1,
    "dcp_size": 1,
    "pcp_size": 1,
    "ep": 1,
    "dp_attention": "false",
}
_LATENCIES = {
    f"{statistic}_{name}": ms * factor / 1000
    for (name, ms), (statistic, factor) in product(_MILLISECONDS.items(), _STATISTICS.items())
}
_INTERACTIVITY = {name.replace("tpot", "intvty"): 1 / s for name, s in _LATENCIES.items() if "tpot" in name}
_THROUGHPUT = {
    "tput_per_gpu": 55.626703365,
    "output_tput_per_gpu": 27.678011491,
    "input_tput_per_gpu": 27.94869,
}

JOB = {
    "RUNNER_TYPE": "cluster:h200-lab",
    "FRAMEWORK": "vllm",
    "PRECISION": "fp8",
    "SPEC_DECODING": "none",
    "RESULT_FILENAME": "job",
    "ISL": "8192",
    "OSL": "1024",
    "DISAGG": "false",
    "MODEL_PREFIX": "tiny",
    "IMAGE": "",
}
SINGLE_NODE_JOB = JOB | {
    "TP": "2",
    "PP_SIZE": "2",
    "DCP_SIZE": "2",
    "PCP_SIZE": "",
    "EP_SIZE": "2",
    "DP_ATTENTION": "true",
}
_ROLE = {"GPUS": "4", "NUM_WORKERS": "1", "TP": "4", "EP": "4", "DP_ATTN": "false"}
MULTI_NODE_JOB = JOB | {
    f"{role}_{name}": value for role in ("PREFILL", "DECODE") for name, value in _ROLE.items()
}
MULTI_NODE_JOB |= {"IS_MULTINODE": "TRUE", "DISAGG": "true", "DECODE_GPUS": "16"}


def raw_result(**changes):
    """What the benchmark client writes."""
    counts = {"model_id": "acme/Tiny", "num_prompts": 40, "completed": 40, "max_concurrency": 4}
    rates = {"request_rate": "inf", "output_throughput": 200.0, "total_token_throughput": 1800.0}
    return counts | rates | {f"{name}_ms": seconds * 1000 for name, seconds in _LATENCIES.items()} | changes


def fixed_row(**changes):
    return _NAMES | {"isl": 8192, "osl": 1024} | _THROUGHPUT | _LATENCIES | _INTERACTIVITY | changes


def agentic_row(throughput=4000.0, **changes):
    latency = {name: {"mean": ms / 1000, "p50": ms / 1100, "std": 0} for name, ms in _MILLISECONDS.items()}
    per_gpu = {"total_tput_tps": throughput, "output_tput_tps": 40.0, "input_tput_tps": 3960.0}
    fields = {
        "hw": "cluster:h200-lab",
        "scenario_type": "agentic-coding",
        "kv_offloading": "none",
        "kv_offload_backend": None,
        "num_requests_total": 110,
        "num_requests_successful": 100,
        "request_metrics": {"latency": latency, "throughput": {"per_gpu": per_gpu}},
    }
    return _NAMES | fields | changes


def eval_metadata(**changes):
    names = {name: value for name, value in _NAMES.items() if name not in ("image", "disagg")}
    return names | {"conc": 32, "dp_attention": False, "isl": "8192", "osl": "1024"} | changes


def batch(*concs, failed=()):
    """The further metadata of a batched eval."""
    completed = [conc for conc in concs if conc not in failed]
    lists = {"eval_concs": list(concs), "completed_eval_concs": completed, "failed_eval_concs": list(failed)}
    return {"conc": concs[0], **lists}


def eval_result(score=0.95, task="gsm8k", filters=None, samples=1319):
    """What lm-eval writes. `filters` maps each filter's name to its score."""
    filters = filters or {"strict-match": score, "flexible-extract": score}
    scores = {f"exact_match,{name}": value for name, value in filters.items()}
    scores |= {f"exact_match_stderr,{name}": 0.006 for name in filters}
    config = {"metric_list": [{"metric": "exact_match"}], "filter_list": [{"name": name} for name in filters]}
    return {
        "lm_eval_version": "0.4.9",
        "results": {task: {"alias": task, **scores}},
        "configs": {task: config},
        "n-samples": {task: {"original": 1319, "effective": samples}},
    }


def eval_files(name, result=None, day=1, **metadata):
    """One eval job's artifact, for `write_files`."""
    return {
        f"{name}/meta_env.json": eval_metadata(**metadata),
        f"{name}/results_2026-01-{day:02}T00-00-00.json": result or eval_result(),
    }


def collected_eval(score=0.95, samples=1319, **metadata):
    """One eval job's artifact, and the aggregate that is made from it."""
    files = eval_files("eval_a", eval_result(score, samples=samples), **metadata)
    source = next(name for name in files if "results" in name)
    row = eval_metadata(**metadata) | {"task": "gsm8k", "score": score, "em_strict": score, "source": source}
    return files | {"eval_results_all/agg_eval_all.json": [row]}


def write_files(folder, files):
    """Write bytes and text as they are, and anything else as JSON."""
    for name, content in files.items():
        file = Path(folder, name)
        file.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
        file.write_bytes(text.encode() if isinstance(text, str) else text)
    return Path(folder)


def run_files(fixed=(), agentic=()):
    """The artifacts of a green run with these rows."""
    files = {f"bmk_job{index}/agg_job{index}.json": row for index, row in enumerate(fixed)}
    for index, row in enumerate(agentic):
        files[f"bmk_agentic_job{index}/job{index}.json"] = row
        files[f"agentic_job{index}/aiperf_artifacts/profile_export_aiperf.json"] = {}
    if fixed:
        files["results_bmk/agg_bmk.json"] = [*fixed, *agentic]
        files["run-stats/run_stats.json"] = {"h200": {"n_success": len(fixed), "total": len(fixed)}}
    return files


def write_run(folder, fixed=(), agentic=(), files=None):
    return write_files(folder, run_files(fixed, agentic) | (files or {}))


def write_large_run(folder, count, job_files=False):
    """A sound run of `count` distinct fixed-sequence rows. `job_files` adds a `bmk_*` for each."""
    write_files(folder, {"run-stats/run_stats.json": {"h200": {"n_success": count, "total": count}}})
    aggregate = write_files(folder, {"results_bmk/agg_bmk.json": ""}) / "results_bmk/agg_bmk.json"
    setups = list(product(("h100", "h200", "b200", "mi355x"), ("vllm", "sglang"), (1, 2, 4, 8), (1024, 8192)))
    with aggregate.open("wb") as stream:
        for index in range(count):
            conc, (hw, framework, tp, isl) = index // len(setups) + 1, setups[index % len(setups)]
            row = fixed_row(
                hw=hw, framework=framework, tp=tp, isl=isl, conc=conc, tput_per_gpu=50 + index / 7
            )
            text = msgspec.json.format(msgspec.json.encode(row))
            stream.write((b",\n" if index else b"[\n") + text)
            if job_files:
                write_files(folder, {f"bmk_job{index}/agg_job{index}.json": text})
        stream.write(b"\n]")
    return Path(folder)
