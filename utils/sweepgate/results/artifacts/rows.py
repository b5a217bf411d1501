"""Result rows of every generation, read as points. Reading never fails: `row_checks` reports bad values."""

import datetime as dt
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import msgspec

from sweepgate.core.findings import Location
from sweepgate.core.scalars import as_boolean, as_moment, as_number, as_text, as_whole, mapping_at
from sweepgate.plan.point import Kind, Point, Worker, backend_name

ROLE_PREFIXES = ("prefill_", "decode_")
RESULT_KEY_FIELD, TIME_FIELD = "config_key", "measured_at"  # only rows of our own jobs have them
CARRIED_FIELD = "carried_from"  # the run that measured a row, if it is not the run that holds it
_OUTCOME_COUNTS = ("requested", "completed")
_LENGTHS_IN_NAME = re.compile(r"_(\d{1,4})k(\d{1,4})k(?![^\W_])")
_USUAL_EVAL_LENGTHS = (8192, 1024)
PER_GPU_METRICS = {
    "tput_per_gpu": "total_tput_tps",
    "output_tput_per_gpu": "output_tput_tps",
    "input_tput_per_gpu": "input_tput_tps",
}


class ResultRow(msgspec.Struct, frozen=True, gc=False):
    point: Point
    data: dict[str, Any]  # as written, unknown fields included
    at: Location

    @property
    def failure(self) -> str | None:
        """What shows that the job failed, although it wrote a row."""
        if as_number(self.data.get("num_requests_successful")) == 0:
            return "`num_requests_successful` is 0"
        outcome = mapping_at(self.data, "benchmark_outcome")
        # With requests that completed it is a measurement, which is held back for those that failed.
        if outcome.get("status") == "failed" and not all(map(as_whole, map(outcome.get, _OUTCOME_COUNTS))):
            return "`benchmark_outcome.status` is `failed`"
        return None

    @property
    def measured_at(self) -> dt.datetime | None:
        """When its job ended, if the row says."""
        text = self.data.get(TIME_FIELD)
        return as_moment(text) if text else None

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
    offloads = offloading.lower() not in ("", "none") and as_boolean(offloading) is not False
    point = Point(
        Kind.AGENTIC if agentic else Kind.FIXED,
        *_names(data),
        isl,
        osl,
        _workers(data),
        as_whole(get("conc") or get("users")) or 0,
        disagg=bool(as_boolean(get("disagg"))),
        kv_offloading=offloading if offloads else "none",
        kv_offload_backend=backend_name(get("kv_offload_backend")) if offloads else "",
        checkpoint=as_text(get("model")),
        image=as_text(get("image")),
        recipe_fingerprint=as_text(get("recipe_fingerprint")),
    )
    return ResultRow(point, data, at)


def eval_row(data: dict[str, Any], at: Location) -> ResultRow:
    """A row of the eval aggregate. Evals record no image, offloading, DWDP or `disagg`."""
    isl, osl = _lengths(data, as_text(data.get("source")))
    if data.get("isl") is None and not isl:
        isl, osl = _USUAL_EVAL_LENGTHS
    point = Point(
        Kind.EVAL,
        *_names(data),
        isl,
        osl,
        tuple(map(without_dwdp, _workers(data))),
        as_whole(data.get("conc")) or 0,
        task=as_text(data.get("task")),
        recipe_fingerprint=as_text(data.get("recipe_fingerprint")),
    )
    return ResultRow(point, data, at)


def _names(data: Mapping[str, Any]) -> tuple[str, str, str, str, str]:
    get = data.get
    return (
        as_text(get("infmax_model_prefix") or get("model_prefix")),
        as_text(get("hw")).lower(),
        as_text(get("framework")).lower(),
        as_text(get("precision")).lower(),
        as_text(get("spec_decoding")) or ("mtp" if as_boolean(get("mtp")) else "none"),
    )


def _workers(data: Mapping[str, Any]) -> tuple[Worker, ...]:
    if not as_boolean(data.get("is_multinode", "prefill_tp" in data and "tp" not in data)):
        return (_worker(data, "", 1),)
    return tuple(_worker(data, role, as_whole(data.get(f"{role}num_workers")) or 0) for role in ROLE_PREFIXES)


def _worker(data: Mapping[str, Any], role: str, count: int) -> Worker:
    return Worker(
        size_in(data, role + "tp", 0),
        size_in(data, role + "pp", 1),
        size_in(data, role + "dcp_size", 1),
        size_in(data, role + "pcp_size", 1),
        size_in(data, role + "ep", 1),
        bool(as_boolean(data.get(role + "dp_attention"))),
        count,
        dwdp_size=size_in(data, "prefill_dwdp_size", 1) if role == ROLE_PREFIXES[0] else 1,
    )


def without_dwdp(worker: Worker) -> Worker:
    return worker if worker.dwdp_size == 1 else msgspec.structs.replace(worker, dwdp_size=1)


def size_in(data: Mapping[str, Any], name: str, unstated: int) -> int:
    """A size that is stated but unreadable makes the row a fault, so the stand-in for it is never used."""
    size = data.get(name, unstated)
    if type(size) is not int:  # rarely, and a large run asks this millions of times
        size = as_whole(size)
    return unstated if size is None else size


def _lengths(data: Mapping[str, Any], name: str) -> tuple[int, int]:
    if data.get("isl") is None:
        return _lengths_in_name(name)
    return size_in(data, "isl", 0), size_in(data, "osl", 0)


@lru_cache(maxsize=64)
def _lengths_in_name(name: str) -> tuple[int, int]:
    """Early rows state no lengths, but their file's name has a part such as `_8k1k`."""
    found = _LENGTHS_IN_NAME.findall(name)
    return (int(found[-1][0]) * 1024, int(found[-1][1]) * 1024) if found else (0, 0)
