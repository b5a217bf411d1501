"""Runs and results as the database's columns have them."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from msgspec.structs import astuple, replace

from sweepgate.plan.point import NO_WORKERS, Kind, Point, Worker
from sweepgate.results.holds import Requests
from sweepgate.results.measurements import Measurement, Score

TYPES = {Kind.FIXED: "single_turn", Kind.AGENTIC: "agentic_traces"}
KINDS = {name: kind for kind, name in TYPES.items()}
ASKED, INHERITED = "asked", "inherited"  # by `--replace`; from schema 0001, in which every full sweep did
_SIZES = ("tp", "pp", "dcp", "pcp", "ep", "dp_attention", "workers", "gpus")  # as `Worker` begins
_AS_NAMED = ("runner", "variant", "carried_from", "comparable", "shares_place", "repeat", "held", "released")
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
    dated: bool | None = None  # false if nothing told its date, so that it has the time of its ingest
    replaces: str | None = None  # ASKED or INHERITED if it may take whole lines

    def takes_line_from(self, older: "RunInfo") -> bool:
        """Whether that run's points leave each line on which this one has points."""
        inherited = self.replaces == older.replaces == INHERITED and not self.append_only
        return inherited or self.replaces == ASKED

    @property
    def number(self) -> int:
        """GitHub's id of the run that published it, or 0 for a folder without one."""
        name = self.merge_run or self.source_run or ""
        return int(name) if name.isdecimal() else 0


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
        **dict(zip(_PREFILL, astuple(prefill), strict=False)),
        **dict(zip(_DECODE, astuple(decode), strict=False)),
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
        "config_key": point.key,
    }
    shared |= {"job": result.job, "metrics": result.metrics, "carried_from": result.carried_from}
    if isinstance(result, Score):
        return shared | {
            "task": point.task,
            "model_prefix": result.model_prefix,
            "shortfall": result.shortfall,
        }
    return shared | {
        "type": TYPES[point.kind],
        "offload_mode": "on" if point.offloads else "off",
        "offload_backend": point.kv_offload_backend,
        "image": point.image,
        "dataset": result.dataset,
        "prefill_dwdp": point.workers[0].dwdp_size,
        "duration_seconds": result.seconds,
        "requests_total": result.requests.total,
        "requests_successful": result.requests.successful,
        **{name: getattr(result, name) for name in _AS_NAMED},
    }


def stored_point(config: Point, row: Mapping[Any, Any]) -> Point:
    """Of a row of `benchmarks`."""
    if row["prefill_dwdp"] != 1:
        prefill = replace(config.workers[0], dwdp_size=row["prefill_dwdp"])
        config = replace(config, workers=(prefill, *config.workers[1:]))
    return replace(
        config,
        kind=KINDS[row["type"]],
        isl=row["isl"],
        osl=row["osl"],
        conc=row["conc"],
        kv_offloading="none" if row["offload_mode"] == "off" else "on",
        kv_offload_backend=row["offload_backend"],
        image=row["image"],
        recipe_fingerprint=row["fingerprint"],
        key=row["config_key"],
    )


def stored_measurement(config: Point, row: Mapping[Any, Any]) -> Measurement:
    return Measurement(
        stored_point(config, row),
        row["metrics"],
        row["job"],
        row["dataset"],
        seconds=row["duration_seconds"],
        requests=Requests(row["requests_total"], row["requests_successful"]),
        **{name: row[name] for name in _AS_NAMED},
    )


def stored_score(config: Point, row: Mapping[Any, Any]) -> Score:
    workload = {name: row[name] for name in ("isl", "osl", "conc", "task")}
    point = replace(
        config, kind=Kind.EVAL, recipe_fingerprint=row["fingerprint"], key=row["config_key"], **workload
    )
    return Score(
        point, row["metrics"], row["job"], row["model_prefix"], row["shortfall"], row["carried_from"]
    )
