"""The one row model. It reads every generation of row, and never fails: `row_checks` judges the values."""

import json
import re
from collections.abc import Mapping
from enum import StrEnum
from functools import lru_cache
from typing import Any

import msgspec

from sweepgate.core.findings import Location
from sweepgate.results.artifacts.values import as_flag, as_number, as_text, as_whole, mapping_at

ROLES = ("prefill_", "decode_")
_LENGTHS_IN_NAME = re.compile(r"_(\d{1,4})k(\d{1,4})k(?![^\W_])")
_USUAL_EVAL_LENGTHS = (8192, 1024)
PER_GPU_METRICS = {
    "tput_per_gpu": "total_tput_tps",
    "output_tput_per_gpu": "output_tput_tps",
    "input_tput_per_gpu": "input_tput_tps",
}


class Kind(StrEnum):
    FIXED = "fixed"
    AGENTIC = "agentic"
    EVAL = "eval"


class Worker(msgspec.Struct, frozen=True, gc=False):
    """How one engine is spread over GPUs, and how many such engines there are."""

    tp: int
    pp: int = 1
    dcp_size: int = 1
    pcp_size: int = 1
    ep: int = 1
    dp_attention: bool = False
    num_workers: int = 1

    @property
    def gpus(self) -> int:
        return self.num_workers * self.tp * self.pp * self.pcp_size

    def __str__(self) -> str:
        sizes = {"pp": self.pp, "dcp": self.dcp_size, "pcp": self.pcp_size, "ep": self.ep}
        parts = [f"tp={self.tp}", *(f"{name}={size}" for name, size in sizes.items() if size != 1)]
        parts += ["dp_attention=true"] * self.dp_attention
        return " ".join(parts + [f"num_workers={self.num_workers}"] * (self.num_workers != 1))


class Point(msgspec.Struct, frozen=True, gc=False):
    """What was measured: a row's identity. Text that a row does not state is empty, a length 0."""

    kind: Kind
    model_prefix: str
    hw: str  # the runner label, in lower case
    framework: str
    precision: str
    spec_decoding: str
    isl: int
    osl: int
    workers: tuple[Worker, ...]  # one for a single node; else prefill and decode
    conc: int
    disagg: bool = False
    kv_offloading: str = "none"
    kv_offload_backend: str = ""
    task: str = ""
    model: str = ""
    image: str = ""
    recipe_fingerprint: str = ""

    @property
    def is_multinode(self) -> bool:
        return len(self.workers) > 1

    def sort_key(self) -> tuple[object, ...]:
        workers = tuple(map(msgspec.structs.astuple, self.workers))
        return tuple(workers if part is self.workers else part for part in msgspec.structs.astuple(self))

    def __str__(self) -> str:
        """Named fields, less those that say nothing."""
        fields = msgspec.structs.asdict(self) | {"recipe_fingerprint": self.recipe_fingerprint[:16]}
        del fields["kind"], fields["model" if self.model_prefix else "model_prefix"]
        topology = "prefill({}) decode({})" if self.is_multinode else "{}"
        return " ".join(
            topology.format(*value) if name == "workers" else f"{name}={value}"
            for name, value in fields.items()
            if value and value != "none"
        )


class ResultRow(msgspec.Struct, frozen=True, gc=False):
    point: Point
    data: dict[str, Any]  # as written, unknown fields included
    at: Location

    @property
    def failure(self) -> str | None:
        """What shows that the job failed, although it wrote a row."""
        if as_number(self.data.get("num_requests_successful")) == 0:
            return "`num_requests_successful` is 0"
        if mapping_at(self.data, "benchmark_outcome").get("status") == "failed":
            return "`benchmark_outcome.status` is `failed`"
        return None

    def measured(self) -> Mapping[str, Any]:
        """The fields as written, with nested agentic metrics under the flat names of fixed-sequence rows."""
        if not (nested := mapping_at(self.data, "request_metrics")):
            return self.data
        latency = mapping_at(nested, "latency")
        flat = {
            f"{'median' if statistic == 'p50' else statistic}_{metric}": value
            for metric in latency
            for statistic, value in mapping_at(latency, metric).items()
        }
        per_gpu = mapping_at(nested, "throughput", "per_gpu")
        flat |= {name: per_gpu[key] for name, key in PER_GPU_METRICS.items() if key in per_gpu}
        return self.data | flat


def benchmark_row(data: dict[str, Any], at: Location) -> ResultRow:
    get = data.get
    agentic = as_text(get("scenario_type")).startswith("agentic")
    isl, osl = (0, 0) if agentic else _lengths(data, at.path)
    offloading = as_text(get("kv_offloading") or get("offloading") or get("offload_mode")) if agentic else ""
    offloads = offloading.lower() not in ("", "none", "off", "false")
    point = Point(
        Kind.AGENTIC if agentic else Kind.FIXED,
        *_names(data),
        isl,
        osl,
        _workers(data),
        as_whole(get("conc") or get("users")),
        disagg=as_flag(get("disagg")),
        kv_offloading=offloading if offloads else "none",
        kv_offload_backend=backend_name(get("kv_offload_backend")) if offloads else "",
        model=as_text(get("model")),
        image=as_text(get("image")),
        recipe_fingerprint=as_text(get("recipe_fingerprint")),
    )
    return ResultRow(point, data, at)


def eval_row(data: dict[str, Any], at: Location) -> ResultRow:
    """A row of the eval aggregate. Evals record no image, offloading or `disagg`."""
    isl, osl = _lengths(data, as_text(data.get("source")))
    if data.get("isl") is None and not isl:
        isl, osl = _USUAL_EVAL_LENGTHS
    point = Point(
        Kind.EVAL,
        *_names(data),
        isl,
        osl,
        _workers(data),
        as_whole(data.get("conc")),
        task=as_text(data.get("task")),
        recipe_fingerprint=as_text(data.get("recipe_fingerprint")),
    )
    return ResultRow(point, data, at)


def backend_name(backend: object) -> str:
    """A KV offload backend, whether written as a name or as an object, in any key order."""
    if not isinstance(backend, dict):
        return as_text(backend)
    if backend.keys() <= {"name", "version"}:
        return "@".join(str(backend[key]) for key in ("name", "version") if backend.get(key))
    return json.dumps(backend, sort_keys=True)


def _names(data: Mapping[str, Any]) -> tuple[str, str, str, str, str]:
    get = data.get
    return (
        as_text(get("infmax_model_prefix") or get("model_prefix")),
        as_text(get("hw")).lower(),
        as_text(get("framework")).lower(),
        as_text(get("precision")).lower(),
        as_text(get("spec_decoding")) or ("mtp" if get("mtp") == "on" else "none"),
    )


def _workers(data: Mapping[str, Any]) -> tuple[Worker, ...]:
    if not as_flag(data.get("is_multinode", "prefill_tp" in data and "tp" not in data)):
        return (_worker(data, "", 1),)
    return tuple(_worker(data, role, as_whole(data.get(f"{role}num_workers"))) for role in ROLES)


def _worker(data: Mapping[str, Any], role: str, count: int) -> Worker:
    get = data.get
    return Worker(
        as_whole(get(role + "tp")),
        as_whole(get(role + "pp", 1), 1),
        as_whole(get(role + "dcp_size", 1), 1),
        as_whole(get(role + "pcp_size", 1), 1),
        as_whole(get(role + "ep", 1)),
        as_flag(get(role + "dp_attention")),
        count,
    )


def _lengths(data: Mapping[str, Any], name: str) -> tuple[int, int]:
    if data.get("isl") is None:
        return _lengths_in_name(name)
    return as_whole(data["isl"]), as_whole(data.get("osl"))


@lru_cache(maxsize=64)
def _lengths_in_name(name: str) -> tuple[int, int]:
    """Early rows state no lengths, but their file's name has a part such as `_8k1k`."""
    found = _LENGTHS_IN_NAME.findall(name)
    return (int(found[-1][0]) * 1024, int(found[-1][1]) * 1024) if found else (0, 0)
