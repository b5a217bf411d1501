"""The environment in which a launcher runs one row of the matrix.

This file is on every point's execution path, so an edit here has them all measured again. Keep all else out.
"""

import json
import math
import os
from pathlib import Path

from sweepgate.core.scalars import flag_variable
from sweepgate.plan.configs.schema import AGENTIC, COMPARABLE, EVAL_RECIPE, FIXED, RECIPE, ROLES
from sweepgate.plan.point import Worker
from sweepgate.plan.rows import Row, concurrencies, is_agentic, is_multinode, own_fields

_SIZES = ("tp", "pp", "dcp-size", "pcp-size", "ep")
_WORKER = (*_SIZES, "dp-attn", "num-worker", "hardware", "additional-settings")


def job_environment(row: Row, node: str) -> dict[str, str]:
    """Every variable of a job on the machine `node`, but for secrets and the workspace."""
    kind = _multi_node(row) if is_multinode(row) else _single_node(row)
    names = {"RUNNER_NAME": node, "RESULT_FILENAME": result_filename(row, node)}
    declared = {"AGENTX_COMPARABLE": "false"} if row.get(COMPARABLE) is False else {}
    recipes = {field: row[field] for field in (RECIPE, EVAL_RECIPE) if field in row}
    own = {_variable(field): _text(held) for field, held in (own_fields(row) | recipes).items()}
    return own | _every_job(row) | names | kind | declared | additional_settings(row)


def launcher_environment(
    row: Row,
    node: str,
    *,
    workspace: Path,
    cache: Path,
    minutes: float,
    fast_agentic: bool,
    model_path: Path | None,
    tools: Path | None,
) -> dict[str, str]:
    """What a launcher gets on top of the user's own environment: the job's variables, and this machine's."""
    variables = job_environment(row, node)
    if fast_agentic:
        variables["AIPERF_EXPERIMENTAL_FAST"] = "1"
    if flag_variable(os.environ, "REQUIRE_POWER"):
        variables["REQUIRE_POWER"] = "1"
    host = {
        "JOB_VARIABLES": " ".join(variables),
        "JOB_TIMEOUT_MINUTES": math.ceil(minutes),
        "GITHUB_WORKSPACE": workspace,
        "SWEEPGATE_CACHE_DIR": cache,
        # The job's HF_HUB_CACHE is where a container sees this folder.
        "HF_HUB_CACHE_MOUNT": os.environ.get("HF_HUB_CACHE_MOUNT") or os.environ.get("HF_HUB_CACHE"),
        "MODEL_PATH": model_path,
        "PATH": tools and f"{tools}:{tools}/bin:{os.environ.get('PATH', '')}",
    }
    return variables | {name: str(value) for name, value in host.items() if value}


def launcher_path(node: str) -> str:
    return f"runners/launch_{node.partition('_')[0]}.sh"


def result_filename(row: Row, node: str) -> str:
    """The stem of a job's result files and artifacts."""
    if is_multinode(row):
        topology = "_".join(
            f"{role}-{_topology(row[role], 'dp')}-nw{row[role].get('num-worker', 1)}" for role in ROLES
        )
    else:
        topology = _topology(row, "dpa")
    fingerprint = row.get("recipe-fingerprint")
    parts = (
        f"{row['exp-name']}_{row['precision']}_{row['framework']}_{topology}",
        f"disagg-{_text(row.get('disagg', False))}_spec-{row.get('spec-decoding', 'none')}",
        f"conc{'x'.join(_concurrencies(row))}_{node}",
    )
    return "_".join(parts) + (f"_recipe-{fingerprint[:16]}" if fingerprint else "")


def additional_settings(row: Row) -> dict[str, str]:
    """The `NAME=value` settings of both roles; decode's win."""
    listed = (item for role in ROLES for item in row.get(role, {}).get("additional-settings") or ())
    return {name: value for name, _, value in (str(item).partition("=") for item in listed)}


def _every_job(row: Row) -> dict[str, str]:
    agentic, backend = is_agentic(row), row.get("kv-offload-backend")
    copied = ("exp-name", "model", "model-prefix", "image", "framework", "precision", "recipe-fingerprint")
    optional = ("duration", "kv-offloading", "kv-p2p-transfer", "total-cpu-dram-gb")
    return {
        **{_variable(field): _text(row.get(field)) for field in (*copied, *optional)},
        **{_variable(field): _text(row.get(field, 0)) for field in ("isl", "osl", "max-model-len")},
        **{_variable(field): _text(row.get(field, False)) for field in ("disagg", "run-eval", "eval-only")},
        "SPEC_DECODING": _text(row.get("spec-decoding", "none")),
        "RUNNER_TYPE": _text(row["runner"]),
        "SCENARIO_TYPE": AGENTIC if agentic else FIXED,
        "SCENARIO_SUBDIR": "agentic/" if agentic else "fixed_seq_len/",
        "IS_AGENTIC": "1" if agentic else "0",
        "KV_OFFLOAD_BACKEND": _text(backend.get("name") if isinstance(backend, dict) else backend),
        "KV_OFFLOAD_BACKEND_METADATA": json.dumps(backend) if backend else "",
        "ROUTER_METADATA": json.dumps(row["router"]) if row.get("router") else "",
        "EVAL_LIMIT": "",
        "SWEBENCH_GEN_MODE": "",
        "REQUIRE_POWER": "1" if row.get("require-power") else "0",
        "AIPERF_EXPERIMENTAL_FAST": "0",
        "RANDOM_RANGE_RATIO": "0.8",
        "SWEBENCH_USE_MODAL": "true",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONPYCACHEPREFIX": "/tmp/sweepgate-pycache",
    }


def _single_node(row: Row) -> dict[str, str]:
    return {
        **_parallelism(row, ""),
        "CONC": _text(row["conc"]),
        "EP_SIZE": _text(row.get("ep", 1)),
        "DP_ATTENTION": _text(row.get("dp-attn", False)),
        "GPU_COUNT": _text(Worker.from_config(row).gpus_each),
        "RESULT_DIR": "/workspace/results",
        "HF_HUB_CACHE": "/mnt/hf_hub_cache/",
        "AIPERF_FAILED_REQUEST_THRESHOLD": "0.10",
        "SALLOC_EXCLUDE": "",
    }


def _multi_node(row: Row) -> dict[str, str]:
    listed = " ".join(_concurrencies(row))
    environment = {
        "IS_MULTINODE": "true",
        "CONC": _concurrencies(row)[0] if is_agentic(row) else "",
        "CONC_LIST": listed,
        "EVAL_CONC": listed if row.get("eval-all-concs") else _text(row.get("eval-conc")),
        "POWER_PRODUCER_SHA": "",
    }
    for role in ROLES:
        worker, prefix = row[role], f"{role.upper()}_"
        for name in worker.keys() - _WORKER:
            environment.setdefault(prefix + _variable(name), _text(worker[name]))
        environment |= _parallelism(worker, prefix) | {
            f"{prefix}NUM_WORKERS": _text(worker.get("num-worker", 1)),
            f"{prefix}EP": _text(worker.get("ep", 1)),
            f"{prefix}DP_ATTN": _text(worker.get("dp-attn", False)),
            f"{prefix}HARDWARE": _text(worker.get("hardware")),
        }
    return environment


def _parallelism(worker: Row, prefix: str) -> dict[str, str]:
    fields = {"TP": "tp", "PP_SIZE": "pp", "DCP_SIZE": "dcp-size", "PCP_SIZE": "pcp-size"}
    return {prefix + name: _text(worker.get(field, 1)) for name, field in fields.items()}


def _topology(worker: Row, attention: str) -> str:
    sizes = (f"{field.removesuffix('-size')}{worker.get(field, 1)}" for field in _SIZES)
    return "-".join((*sizes, attention + _text(worker.get("dp-attn", False))))


def _concurrencies(row: Row) -> list[str]:
    return [str(conc) for conc in concurrencies(row)]


def _variable(field: str) -> str:
    return field.upper().replace("-", "_")


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dict | list):
        return json.dumps(value)
    return "" if value is None else str(value)
