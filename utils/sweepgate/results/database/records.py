"""Runs and results as the columns of schema 0001 have them. It has no column for a point's config key."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from msgspec.structs import astuple, replace

from sweepgate.plan.point import NO_WORKERS, Kind, Point, Worker
from sweepgate.results.measurements import Measurement, Score

_TYPES = {Kind.FIXED: "single_turn", Kind.AGENTIC: "agentic_traces"}
_KINDS = {name: kind for kind, name in _TYPES.items()}
_SIZES = ("tp", "pp", "dcp", "pcp", "ep", "dp_attention", "workers", "gpus")  # in the order of `Worker`
_PREFILL, _DECODE = ([f"{role}_{size}" for size in _SIZES] for role in ("prefill", "decode"))


@dataclass(frozen=True)
class RunInfo:
    """Where results came from. What is None is unknown, and leaves a stored value as it is."""

    source_run: str | None = None  # the run that measured them
    attempt: int | None = None
    name: str | None = None
    branch: str | None = None
    commit_sha: str | None = None
    url: str | None = None
    conclusion: str | None = None
    pull_request: int | None = None
    merge_run: str | None = None  # the run that reused them, if another did
    merge_url: str | None = None
    date: dt.date | None = None  # this and the start time are the merge run's
    started_at: dt.datetime | None = None
    append_only: bool | None = None
    sample: bool | None = None  # made-up numbers, which the report labels as such


def config_columns(point: Point) -> dict[str, Any]:
    """An engine that does both roles stands in both, with no workers."""
    prefill, decode = point.workers[0], point.workers[-1]
    if not (point.is_multinode and decode.num_workers):
        prefill = decode = replace(prefill, num_workers=0)
    return {
        **point.family._asdict(),
        "spec_method": point.spec_decoding,
        "disagg": point.disagg,
        "multinode": point.is_multinode,
        **dict(zip(_PREFILL, astuple(prefill), strict=True)),
        **dict(zip(_DECODE, astuple(decode), strict=True)),
    }


def config_point(row: Mapping[Any, Any]) -> Point:
    """A row of `configs`, as a point that has no workload yet."""
    workers = [Worker(*(row[name] for name in role)) for role in (_PREFILL, _DECODE)]
    if not workers[1].num_workers:
        engine = replace(workers[0], num_workers=1)
        workers = [engine, NO_WORKERS] if row["multinode"] else [engine]
    names = row["model"], row["hardware"], row["framework"], row["precision"], row["spec_method"]
    return Point(Kind.FIXED, *names, 0, 0, tuple(workers), 0, row["disagg"])


def result_columns(result: Measurement | Score) -> dict[str, Any]:
    """Of `benchmarks` or `evals`, less the ids."""
    point = result.point
    shared: dict[str, Any] = {
        "isl": point.isl,
        "osl": point.osl,
        "conc": point.conc,
        "fingerprint": point.recipe_fingerprint,
    }
    shared |= {"job": result.job, "metrics": result.metrics}
    if isinstance(result, Score):
        return shared | {"task": point.task, "model_prefix": result.model_prefix}
    return shared | {
        "type": _TYPES[point.kind],
        "offload_mode": "on" if point.offloads else "off",
        "offload_backend": point.kv_offload_backend,
        "image": point.image,
        "dataset": result.dataset,
    }


def with_workload(config: Point, type: str, isl: int, osl: int, offload_mode: str) -> Point:
    offloading = "none" if offload_mode == "off" else "on"
    return replace(config, kind=_KINDS[type], isl=isl, osl=osl, kv_offloading=offloading)


def stored_measurement(config: Point, row: Mapping[Any, Any]) -> Measurement:
    point = replace(
        with_workload(config, row["type"], row["isl"], row["osl"], row["offload_mode"]),
        conc=row["conc"],
        kv_offload_backend=row["offload_backend"],
        image=row["image"],
        recipe_fingerprint=row["fingerprint"],
    )
    return Measurement(point, row["metrics"], row["job"], row["dataset"])


def stored_score(config: Point, row: Mapping[Any, Any]) -> Score:
    workload = {name: row[name] for name in ("isl", "osl", "conc", "task")}
    point = replace(config, kind=Kind.EVAL, recipe_fingerprint=row["fingerprint"], **workload)
    return Score(point, row["metrics"], row["job"], row["model_prefix"])
