"""Turns the benchmark client's raw output and the job's environment into a fixed-sequence row.

This file is on those points' execution path, so an edit here has them all measured again. Keep all else out.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, warning
from sweepgate.core.scalars import as_number, as_whole, flag_variable, mapping_at
from sweepgate.plan.point import Worker
from sweepgate.results.artifacts.job_fields import (
    Environment,
    bad_environment,
    job_components,
    job_names,
    multi_node_fields,
    require_job_variables,
    role_hardware,
    single_node_fields,
    size_variable,
)
from sweepgate.results.artifacts.row_checks import row_fault, shown
from sweepgate.results.artifacts.rows import benchmark_row


def require_variables(env: Environment) -> None:
    counts = ["PREFILL_GPUS", "DECODE_GPUS"] if flag_variable(env, "IS_MULTINODE") else []
    require_job_variables(env, ["ISL", "OSL", *counts])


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
    row |= _request_counts(raw)
    if (fault := row_fault(benchmark_row(row, at))) and fault.rule == "result-metric":
        raise BadFile.of([fault])
    return row


def incomplete_run(raw: Mapping[str, Any], at: Location) -> Iterator[Finding]:
    completed, sent = as_whole(raw.get("completed")), as_whole(raw.get("num_prompts"))
    if completed and sent and completed < sent:
        yield warning("result-metric", f"Only {completed:,} of {sent:,} requests completed.", at)


def _request_counts(raw: Mapping[str, Any]) -> dict[str, int]:
    """Under the names that agentic rows have for them. Without these, a mostly failed run looks sound."""
    completed, sent = as_whole(raw.get("completed")), as_whole(raw.get("num_prompts"))
    if completed is None or sent is None:
        return {}
    return {"num_requests_total": sent, "num_requests_successful": completed}


def _from_sglang(raw: Mapping[str, Any], env: Environment, at: Location) -> dict[str, Any]:
    """A record of `sglang.bench_serving`, under the names that vLLM's client gives the same figures."""
    server = mapping_at(raw, "server_info")
    model = env.get("MODEL") or server.get("served_model_name") or server.get("model_path")
    if not model:
        raise bad_environment("A record of `sglang.bench_serving` names no model, so MODEL must be set.")
    total = _positive(raw, "input_throughput", at) + _positive(raw, "output_throughput", at)
    renamed = {name.replace("_e2e_latency_", "_e2el_"): value for name, value in raw.items()}
    return renamed | {"model_id": model, "total_token_throughput": total}


def _description(raw: Mapping[str, Any], env: Environment, at: Location) -> dict[str, Any]:
    names = job_names(env, raw["model_id"], int(_positive(raw, "max_concurrency", at)))
    lengths = {"isl": size_variable(env, "ISL", least=0), "osl": size_variable(env, "OSL", least=0)}
    mark = {"sample": raw["sample"]} if raw.get("sample") else {}  # made-up numbers must stay marked
    return names | lengths | job_components(env) | mark


def _single_node(env: Environment, total: float, output: float) -> dict[str, Any]:
    fields = single_node_fields(env)
    gpus = Worker(fields["tp"], fields["pp"], pcp_size=fields["pcp_size"]).gpus
    return fields | _per_gpu(total / gpus, output / gpus, (total - output) / gpus)


def _multi_node(env: Environment, total: float, output: float) -> dict[str, Any]:
    prefill, decode = size_variable(env, "PREFILL_GPUS"), size_variable(env, "DECODE_GPUS", least=0)
    rates = _per_gpu(total / (prefill + decode), output / (decode or prefill), (total - output) / prefill)
    return multi_node_fields(env, prefill, decode) | rates | role_hardware(env)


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


def _positive(raw: Mapping[str, Any], key: str, at: Location) -> float:
    if (value := as_number(raw.get(key))) is None or value <= 0:
        raise _bad_result(f"`{key}` must be a positive number, but is {shown(raw, key)}.", at)
    return value


def _bad_result(message: str, at: Location) -> BadFile:
    return BadFile(message, at, fix="Look in the benchmark's log for the cause.", rule="result-metric")
