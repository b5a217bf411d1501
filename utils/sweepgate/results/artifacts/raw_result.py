"""Turns the benchmark client's raw output and the job's environment into a fixed-sequence row.

This file is on those points' execution path, so an edit here has them all measured again. Keep all else out.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from sweepgate.core.errors import BadFile, Refused
from sweepgate.core.findings import Finding, Location, warning
from sweepgate.core.scalars import as_number, as_whole, flag_variable, mapping_at
from sweepgate.plan.point import Worker
from sweepgate.results.artifacts.row_checks import row_fault, shown
from sweepgate.results.artifacts.rows import ROLES, benchmark_row

Environment = Mapping[str, str]
_ALWAYS_SET = (
    "RUNNER_TYPE FRAMEWORK PRECISION SPEC_DECODING RESULT_FILENAME ISL OSL DISAGG MODEL_PREFIX IMAGE"
)
_ROLE_VARIABLES = ("GPUS", "NUM_WORKERS", "TP", "EP", "DP_ATTN")


def require_variables(env: Environment) -> None:
    names = _ALWAYS_SET.split()
    if flag_variable(env, "IS_MULTINODE"):
        names += [role.upper() + name for role in ROLES for name in _ROLE_VARIABLES]
    else:
        names += ["TP", "EP_SIZE", "DP_ATTENTION"]
    if missing := [name for name in names if name not in env]:
        raise _bad_environment(f"Missing required environment variables: {', '.join(missing)}.")


def aggregate_row(raw: Mapping[str, Any], env: Environment, at: Location) -> dict[str, Any]:
    """The row, with its fields in InferenceX's order. `at` is the raw file, for messages."""
    require_variables(env)
    if "mean_e2e_latency_ms" in raw and "model_id" not in raw:
        raw = _from_sglang(raw, env, at)
    if as_number(raw.get("completed")) == 0:
        raise _bad_result("No request completed, so the benchmark measured nothing.", at)
    if not raw.get("model_id"):
        raise _bad_result(f"`model_id` is {shown(raw, 'model_id')}.", at)
    total, output = (_positive(raw, key, at) for key in ("total_token_throughput", "output_throughput"))
    topology = _multi_node if flag_variable(env, "IS_MULTINODE") else _single_node
    row = _description(raw, env, at) | topology(env, total, output) | dict(_latencies(raw, at))
    if (fault := row_fault(benchmark_row(row, at))) and fault.rule == "result-metric":
        raise BadFile.of([fault])
    return row


def incomplete_run(raw: Mapping[str, Any], at: Location) -> Iterator[Finding]:
    completed, sent = as_whole(raw.get("completed")), as_whole(raw.get("num_prompts"))
    if completed and sent and completed < sent:
        yield warning("result-metric", f"Only {completed:,} of {sent:,} requests completed.", at)


def _from_sglang(raw: Mapping[str, Any], env: Environment, at: Location) -> dict[str, Any]:
    """A record of `sglang.bench_serving`, under the names that vLLM's client gives the same figures."""
    server = mapping_at(raw, "server_info")
    model = env.get("MODEL") or server.get("served_model_name") or server.get("model_path")
    if not model:
        raise _bad_environment("A record of `sglang.bench_serving` names no model, so MODEL must be set.")
    total = _positive(raw, "input_throughput", at) + _positive(raw, "output_throughput", at)
    renamed = {name.replace("_e2e_latency_", "_e2el_"): value for name, value in raw.items()}
    return renamed | {"model_id": model, "total_token_throughput": total}


def _description(raw: Mapping[str, Any], env: Environment, at: Location) -> dict[str, Any]:
    optional = {
        "router": _router(env),
        "kv_p2p_transfer": env.get("KV_P2P_TRANSFER"),
        "sample": raw.get("sample"),  # made-up numbers must stay marked
    }
    return {
        "hw": env["RUNNER_TYPE"],
        "conc": int(_positive(raw, "max_concurrency", at)),
        "image": env["IMAGE"],
        "model": raw["model_id"],
        "infmax_model_prefix": env["MODEL_PREFIX"],
        "framework": env["FRAMEWORK"],
        "precision": env["PRECISION"],
        "spec_decoding": env["SPEC_DECODING"],
        "disagg": flag_variable(env, "DISAGG"),
        "recipe_fingerprint": env.get("RECIPE_FINGERPRINT", ""),
        "isl": _size(env, "ISL", least=0),
        "osl": _size(env, "OSL", least=0),
    } | {name: value for name, value in optional.items() if value}


def _single_node(env: Environment, total: float, output: float) -> dict[str, Any]:
    if flag_variable(env, "DISAGG"):
        raise _bad_environment("DISAGG is true, but a disaggregated job needs IS_MULTINODE.")
    sizes = {"tp": _size(env, "TP"), **_rare_sizes(env, ""), "ep": _size(env, "EP_SIZE", least=0)}
    gpus = Worker(sizes["tp"], sizes["pp"], pcp_size=sizes["pcp_size"]).gpus
    topology = {"is_multinode": False, **sizes, "dp_attention": _flag_text(env, "DP_ATTENTION")}
    return topology | _per_gpu(total / gpus, output / gpus, (total - output) / gpus)


def _multi_node(env: Environment, total: float, output: float) -> dict[str, Any]:
    prefill, decode = _size(env, "PREFILL_GPUS"), _size(env, "DECODE_GPUS", least=0)
    fields = {"is_multinode": True, **_role(env, "prefill_"), **_role(env, "decode_")}
    if not decode:  # aggregated: the prefill workers decode too
        fields |= {"decode_tp": 0, "decode_ep": 0, "decode_pp": 1, "decode_dcp_size": 1, "decode_pcp_size": 1}
    fields |= {"num_prefill_gpu": prefill, "num_decode_gpu": decode}
    fields |= _per_gpu(total / (prefill + decode), output / (decode or prefill), (total - output) / prefill)
    hardware = {f"{role}hw": name for role in ROLES if (name := env.get(f"{role.upper()}HARDWARE"))}
    if len(hardware) == 1:
        raise _bad_environment("Set both PREFILL_HARDWARE and DECODE_HARDWARE, or neither.")
    return fields | hardware


def _role(env: Environment, role: str) -> dict[str, Any]:
    prefix = role.upper()
    fields = {
        "tp": _size(env, f"{prefix}TP", least=0),
        **_rare_sizes(env, prefix),
        "ep": _size(env, f"{prefix}EP", least=0),
        "dp_attention": _flag_text(env, f"{prefix}DP_ATTN"),
        "num_workers": _size(env, f"{prefix}NUM_WORKERS", least=0),
    }
    return {role + name: value for name, value in fields.items()}


def _rare_sizes(env: Environment, prefix: str) -> dict[str, int]:
    variables = {"pp": "PP_SIZE", "dcp_size": "DCP_SIZE", "pcp_size": "PCP_SIZE"}
    return {
        field: _size(env, prefix + name) if env.get(prefix + name) else 1 for field, name in variables.items()
    }


def _per_gpu(total: float, output: float, prompt: float) -> dict[str, float]:
    return {"tput_per_gpu": total, "output_tput_per_gpu": output, "input_tput_per_gpu": prompt}


def _latencies(raw: Mapping[str, Any], at: Location) -> Iterator[tuple[str, float]]:
    for key in (key for key in raw if key.endswith("_ms")):
        milliseconds, name = as_number(raw[key]), key.removesuffix("_ms")
        if milliseconds is None:
            raise _bad_result(f"`{key}` must be a finite number, but is {shown(raw, key)}.", at)
        yield name, milliseconds / 1000
        if "tpot" in name and milliseconds:  # the spread of a single request is 0
            yield name.replace("tpot", "intvty"), 1000 / milliseconds


def _router(env: Environment) -> dict[str, str] | None:
    text = env.get("ROUTER_METADATA", "").strip() or "null"
    try:
        router = json.loads(text)
    except (ValueError, RecursionError):
        router = text
    named = isinstance(router, dict) and router.keys() == {"name", "version"}
    if router is not None and not (named and all(isinstance(v, str) and v for v in router.values())):
        raise _bad_environment("ROUTER_METADATA must be JSON with exactly a `name` and a `version`, as text.")
    return dict(router) if router else None


def _size(env: Environment, name: str, least: int = 1) -> int:
    if (value := as_whole(env[name])) is None or value < least:
        raise _bad_environment(f"{name} must be a whole number of at least {least}, not `{env[name]}`.")
    return value


def _flag_text(env: Environment, name: str) -> str:
    """InferenceX's rows hold this boolean as text."""
    return str(flag_variable(env, name)).lower()


def _positive(raw: Mapping[str, Any], key: str, at: Location) -> float:
    if (value := as_number(raw.get(key))) is None or value <= 0:
        raise _bad_result(f"`{key}` must be a positive number, but is {shown(raw, key)}.", at)
    return value


def _bad_result(message: str, at: Location) -> BadFile:
    return BadFile(message, at, fix="Look in the benchmark's log for the cause.", rule="result-metric")


def _bad_environment(message: str) -> Refused:
    return Refused(message, rule="job-environment")
