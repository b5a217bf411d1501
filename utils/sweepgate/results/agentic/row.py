"""Turns a replay's raw output and the job's environment into an agentic row.

This file is on agentic points' execution path, so an edit here has them all measured again.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Location
from sweepgate.core.scalars import as_boolean, as_text, flag_variable, mapping_at
from sweepgate.plan.configs.schema import AGENTIC
from sweepgate.results.agentic.records import CONCURRENCY_FOLDER, Replay
from sweepgate.results.agentic.request_metrics import request_counts, request_metrics
from sweepgate.results.agentic.server_export import EXPORT_FILE, ServerExport, pool_tokens, read_export
from sweepgate.results.agentic.server_metrics import UNKNOWN_ENGINE, server_metrics
from sweepgate.results.artifacts.job_fields import (
    Environment,
    bad_environment,
    job_components,
    job_names,
    json_variable,
    multi_node_fields,
    require_job_variables,
    role_gpus,
    role_hardware,
    single_node_fields,
    size_variable,
)
from sweepgate.results.artifacts.rows import ROLE_PREFIXES, ResultRow, benchmark_row, size_in

COMPARABLE_FIELD = "agentx_comparable"
PLACES = 5


def agentic_row(replay: Replay, env: Environment, stated: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """`stated` is a row that the launcher wrote. Its word holds, but for all that the replay measured."""
    stated = stated or {}
    row = _description(env) | dict(stated) | _comparability(env)
    row |= request_counts(replay)
    if dataset := mapping_at(replay.summary, "metadata", "dataset"):
        row["dataset"] = dataset
    gpus = gpus_of(benchmark_row(row, Location(str(replay.file))))
    if not gpus:
        raise bad_environment("The job has no GPU to divide its throughput by.")
    row["request_metrics"] = _rounded(request_metrics(replay, replay.summary, gpus))
    # The launcher may have read logs that are gone.
    if not mapping_at(stated, "server_metrics").get("present"):
        row |= _rounded(_server_fields(replay, as_text(row["framework"])))
    return row


def gpus_of(row: ResultRow) -> int:
    """All of them. Unlike a fixed-sequence row, an agentic one divides no rate by one role's GPUs."""
    counted = (
        sum(size_in(row.data, f"num_{role}gpu", 0) for role in ROLE_PREFIXES) if row.point.is_multinode else 0
    )
    return counted or sum(worker.gpus for worker in row.point.workers)


def is_comparable(row: Mapping[str, Any]) -> bool:
    """Whether the row stands as an AgentX result."""
    return as_boolean(row.get(COMPARABLE_FIELD)) is not False


def _description(env: Environment) -> dict[str, Any]:
    require_job_variables(env, ("MODEL", "CONC"))
    topology = _multi_node(env) if flag_variable(env, "IS_MULTINODE") else single_node_fields(env)
    memory = size_variable(env, "TOTAL_CPU_DRAM_GB", least=0) if env.get("TOTAL_CPU_DRAM_GB") else 0
    return {
        **job_names(env, env["MODEL"], size_variable(env, "CONC")),
        "scenario_type": AGENTIC,
        **topology,
        **job_components(env),
        "kv_offloading": as_text(env.get("KV_OFFLOADING")) or "none",
        "kv_offload_backend": _offload_backend(env),
        "allocated_cpu_dram_gb": memory,
    }


def _multi_node(env: Environment) -> dict[str, Any]:
    fields = multi_node_fields(env, *(role_gpus(env, role) for role in ROLE_PREFIXES))
    both = {
        "tp": sum(fields[f"{role}tp"] for role in ROLE_PREFIXES),
        "ep": max(fields[f"{role}ep"] for role in ROLE_PREFIXES),
        "dp_attention": str(any(as_boolean(fields[f"{role}dp_attention"]) for role in ROLE_PREFIXES)).lower(),
    }
    return fields | both | role_hardware(env)


def _offload_backend(env: Environment) -> dict[str, Any] | None:
    backend = json_variable(env, "KV_OFFLOAD_BACKEND_METADATA")
    if backend is None:
        name = as_text(env.get("KV_OFFLOAD_BACKEND"))
        return {"name": name} if name else None
    if not (isinstance(backend, dict) and backend.get("name")):
        raise bad_environment("KV_OFFLOAD_BACKEND_METADATA must be JSON with a `name`.")
    return backend


def _comparability(env: Environment) -> dict[str, Any]:
    if not env.get("AGENTX_COMPARABLE") or flag_variable(env, "AGENTX_COMPARABLE"):
        return {}
    planned = {"planned_duration_seconds": size_variable(env, "DURATION")} if env.get("DURATION") else {}
    return {COMPARABLE_FIELD: False} | planned


def _server_fields(replay: Replay, framework: str) -> dict[str, Any]:
    """Nothing that is wrong with these files costs the replay: the row says what it lacks."""
    file, export, warning = replay.file.with_name(EXPORT_FILE), ServerExport({}), ""
    try:
        if file.exists():
            export = read_export(file)
    except BadFile as fault:
        warning = f"{EXPORT_FILE} was left out. {fault.findings[0].message}"
    metrics = server_metrics(export, framework, replay, pool_tokens(_server_logs(replay.result_dir)))
    if not metrics["present"]:
        warning = warning or f"{EXPORT_FILE} is missing or empty."
    elif metrics["adapter"] == UNKNOWN_ENGINE:
        warning = f"{EXPORT_FILE} has no metric of vLLM, SGLang, ATOM or Dynamo."
    fields = {"server_metrics": metrics, "kv_cache_pool_tokens": metrics["kv_cache"]["gpu_total_tokens"]}
    return fields | {"warnings": [warning]} if warning else fields


def _server_logs(result_dir: Path) -> list[Path]:
    """They lie beside aiperf's folder. A multi-node job's lie above its `agentic/conc_<N>` folders."""
    above = result_dir.parents[:2] if CONCURRENCY_FOLDER.fullmatch(result_dir.name) else ()
    for folder in (result_dir, *above):
        named = [folder / "server.log", *sorted(folder.glob("watchtower-*.out"))]
        if logs := [log for log in named if log.is_file()]:
            return logs
    return []


def _rounded(value: Any) -> Any:
    """As InferenceX writes its numbers."""
    if isinstance(value, dict):
        return {name: _rounded(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    if not isinstance(value, float):
        return value
    number = round(value, PLACES)
    return int(number) if number.is_integer() and number >= 1 else number
