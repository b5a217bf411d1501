"""The fields of a row that describe its job, read from the job's environment.

This file is on every point's execution path, so an edit here has them all measured again. Keep all else out.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from sweepgate.core.errors import Refused
from sweepgate.core.scalars import as_whole, flag_variable
from sweepgate.plan.point import Worker
from sweepgate.results.artifacts.rows import ROLE_PREFIXES

Environment = Mapping[str, str]
_ALWAYS_SET = "RUNNER_TYPE FRAMEWORK PRECISION SPEC_DECODING RESULT_FILENAME DISAGG MODEL_PREFIX IMAGE"
_ROLE_VARIABLES = ("NUM_WORKERS", "TP", "EP", "DP_ATTN")


def require_job_variables(env: Environment, others: Iterable[str]) -> None:
    names = [*_ALWAYS_SET.split(), *others]
    if flag_variable(env, "IS_MULTINODE"):
        names += [role.upper() + name for role in ROLE_PREFIXES for name in _ROLE_VARIABLES]
    else:
        names += ["TP", "EP_SIZE", "DP_ATTENTION"]
    if missing := [name for name in names if name not in env]:
        raise bad_environment(f"Missing required environment variables: {', '.join(missing)}.")


def job_names(env: Environment, model: str, conc: int) -> dict[str, Any]:
    return {
        "hw": env["RUNNER_TYPE"],
        "conc": conc,
        "image": env["IMAGE"],
        "model": model,
        "infmax_model_prefix": env["MODEL_PREFIX"],
        "framework": env["FRAMEWORK"],
        "precision": env["PRECISION"],
        "spec_decoding": env["SPEC_DECODING"],
        "disagg": flag_variable(env, "DISAGG"),
        "recipe_fingerprint": env.get("RECIPE_FINGERPRINT", ""),
    }


def job_components(env: Environment) -> dict[str, Any]:
    components = {"router": _router(env), "kv_p2p_transfer": env.get("KV_P2P_TRANSFER")}
    return {name: value for name, value in components.items() if value}


def single_node_fields(env: Environment) -> dict[str, Any]:
    if flag_variable(env, "DISAGG"):
        raise bad_environment("DISAGG is true, but a disaggregated job needs IS_MULTINODE.")
    return {
        "is_multinode": False,
        "tp": size_variable(env, "TP"),
        **_rare_sizes(env, ""),
        "ep": size_variable(env, "EP_SIZE", least=0),
        "dp_attention": _flag_text(env, "DP_ATTENTION"),
    }


def multi_node_fields(env: Environment, prefill_gpus: int, decode_gpus: int) -> dict[str, Any]:
    fields = {"is_multinode": True, **_role(env, "prefill_"), **_role(env, "decode_")}
    if (ranks := _dwdp_size(env, "prefill_")) > 1:
        fields["prefill_dwdp_size"] = ranks
    if not decode_gpus:  # aggregated: the prefill workers decode too
        fields |= {"decode_tp": 0, "decode_ep": 0, "decode_pp": 1, "decode_dcp_size": 1, "decode_pcp_size": 1}
    return fields | {"num_prefill_gpu": prefill_gpus, "num_decode_gpu": decode_gpus}


def role_gpus(env: Environment, role: str) -> int:
    """As planned, for a job that does not count them."""
    fields = _role(env, role)
    tp, pp, pcp, workers = (fields[role + name] for name in ("tp", "pp", "pcp_size", "num_workers"))
    return Worker(tp, pp, pcp_size=pcp, num_workers=workers, dwdp_size=_dwdp_size(env, role)).gpus


def role_hardware(env: Environment) -> dict[str, str]:
    hardware = {f"{role}hw": name for role in ROLE_PREFIXES if (name := env.get(f"{role.upper()}HARDWARE"))}
    if len(hardware) == 1:
        raise bad_environment("Set both PREFILL_HARDWARE and DECODE_HARDWARE, or neither.")
    return hardware


def size_variable(env: Environment, name: str, least: int = 1) -> int:
    if (value := as_whole(env[name])) is None or value < least:
        raise bad_environment(f"{name} must be a whole number of at least {least}, not `{env[name]}`.")
    return value


def json_variable(env: Environment, name: str) -> Any:
    """None if it is empty, and its text if that is not JSON."""
    text = env.get(name, "").strip() or "null"
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def bad_environment(message: str) -> Refused:
    return Refused(message, rule="job-environment")


def _role(env: Environment, role: str) -> dict[str, Any]:
    prefix = role.upper()
    fields = {
        "tp": size_variable(env, f"{prefix}TP", least=0),
        **_rare_sizes(env, prefix),
        "ep": size_variable(env, f"{prefix}EP", least=0),
        "dp_attention": _flag_text(env, f"{prefix}DP_ATTN"),
        "num_workers": size_variable(env, f"{prefix}NUM_WORKERS", least=0),
    }
    return {role + name: value for name, value in fields.items()}


def _dwdp_size(env: Environment, role: str) -> int:
    name = f"{role.upper()}DWDP_SIZE"
    return size_variable(env, name) if env.get(name) else 1


def _rare_sizes(env: Environment, prefix: str) -> dict[str, int]:
    variables = {"pp": "PP_SIZE", "dcp_size": "DCP_SIZE", "pcp_size": "PCP_SIZE"}
    return {
        field: size_variable(env, prefix + name) if env.get(prefix + name) else 1
        for field, name in variables.items()
    }


def _router(env: Environment) -> dict[str, str] | None:
    router = json_variable(env, "ROUTER_METADATA")
    named = isinstance(router, dict) and router.keys() == {"name", "version"}
    if router is not None and not (named and all(isinstance(v, str) and v for v in router.values())):
        raise bad_environment("ROUTER_METADATA must be JSON with exactly a `name` and a `version`, as text.")
    return dict(router) if router else None


def _flag_text(env: Environment, name: str) -> str:
    """InferenceX's rows hold this boolean as text."""
    return str(flag_variable(env, name)).lower()
