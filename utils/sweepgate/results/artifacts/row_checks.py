"""What a row must hold to count as a measurement, and what two rows of one point must share."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from math import inf
from typing import Any

from sweepgate.core.findings import Finding, Location, error, warning
from sweepgate.core.scalars import as_boolean, as_number, as_text, as_whole
from sweepgate.core.wording import listing, quoted
from sweepgate.plan.point import Kind, Point
from sweepgate.results.artifacts.rows import ROLE_PREFIXES, ResultRow

LARGEST_SIZE = 2**31 - 1  # that an integer column holds
_WORKER_SIZES = ("tp", "pp", "dcp_size", "pcp_size", "ep", "num_workers")
SIZE_FIELDS = frozenset(
    {"conc", "users", "isl", "osl", "num_prefill_gpu", "num_decode_gpu", "num_aggregate_gpu"}
    | {"prefill_dwdp_size", "run_attempt"}
    | {role + name for role in ("", *ROLE_PREFIXES) for name in _WORKER_SIZES}
)
_WHOLE_FIELDS = SIZE_FIELDS | {"num_requests_total", "num_requests_successful"}  # these two are metrics too
NAME_FIELDS = frozenset(
    {"hw", "model", "model_prefix", "infmax_model_prefix", "framework", "precision", "spec_decoding"}
    | {"image", "recipe_fingerprint", "task", "config_key", "runner"}
)
FLAG_FIELDS = frozenset(
    {"is_multinode", "disagg", "sample", *(f"{r}dp_attention" for r in ("", *ROLE_PREFIXES))}
)
_METRIC = re.compile(r"(?:\w+_)?tput_per_gpu|(?:mean|median|std|p[\d.]+)_(?:ttft|tpot|itl|e2el|ttlt|intvty)")
_NEVER_ZERO = re.compile(r"(?:output_)?tput_per_gpu|(?:mean|median)_(?:ttft|tpot|e2el|intvty)")
_RUN_AGAIN = "Run the job again; its log should show what went wrong."
_CONC_LIST = re.compile(r"_conc([\dx]+)_[^/]*/")  # in the name of a job's artifact


def row_fault(row: ResultRow) -> Finding | None:
    """One finding that names each field at fault. `thresholds` judges an eval's scores."""
    if unusable := unusable_fields(row):
        return error("result-row", f"The row has no usable {quoted(unusable)}.", row.at)
    if row.point.workers[0].gpus > LARGEST_SIZE or row.point.workers[-1].gpus > LARGEST_SIZE:
        return error("result-row", f"The GPU count is out of range: {row.point}.", row.at)
    if row.point.kind is Kind.EVAL:
        return None
    if row.failure:
        return error("result-metric", f"{row.failure} for {row.point}.", row.at, fix=_RUN_AGAIN)
    if bad := list(_bad_metrics(row.measured())):
        message = f"Metrics must be finite and positive, but {listing(bad)} for {row.point}."
        return error("result-metric", message, row.at, fix=_RUN_AGAIN)
    return None


def unusable_fields(row: ResultRow) -> list[str]:
    """Those that say what was measured, and are absent or malformed."""
    point = row.point
    present = {
        "hw": point.hw,
        "framework": point.framework,
        "precision": point.precision,
        "conc": point.conc > 0,
        ROLE_PREFIXES[0] + "tp" if point.is_multinode else "tp": point.workers[0].tp > 0,
    }
    if point.kind is Kind.EVAL:
        present["task"] = point.task
    else:
        present["model"] = point.checkpoint or point.model_prefix
    if point.kind is Kind.FIXED:
        present |= {"isl": point.isl > 0, "osl": point.osl > 0}
    present.update(dict.fromkeys(_malformed(row), False))
    return [name for name, value in present.items() if not value]


def shown(fields: Mapping[str, Any], name: str) -> str:
    """A field's value for a message."""
    return json.dumps(fields[name], ensure_ascii=False)[:80] if name in fields else "absent"


def _malformed(row: ResultRow) -> Iterator[str]:
    """A name, size or boolean that is stated but is none, and whatever a database would refuse."""
    names, sizes, flags = _described_by(tuple(row.data))
    for name in names:
        value = row.data[name]
        if "\0" in value if type(value) is str else isinstance(value, list | dict):
            yield name
    for name in sizes:
        value = row.data[name]
        size = value if type(value) is int else as_whole(value)
        unreadable = size is None and as_text(value)
        if unreadable or not 0 <= (size or 0) <= LARGEST_SIZE:
            yield name
    for name in flags:
        if (
            type(row.data[name]) is not bool
            and as_boolean(row.data[name]) is None
            and _states_flag(row, name)
        ):
            yield name
    if "\0" in row.point.kv_offload_backend:
        yield "kv_offload_backend"


def _states_flag(row: ResultRow, name: str) -> bool:
    """InferenceX's evals write `none` for no value, and sum up both roles in words under the bare name."""
    if name == "dp_attention" and row.point.is_multinode:
        return False
    return as_text(row.data[name]).lower() not in ("", "none")


@lru_cache(maxsize=64)
def _described_by(fields: tuple[str, ...]) -> list[list[str]]:
    return [sorted(kind.intersection(fields)) for kind in (NAME_FIELDS, _WHOLE_FIELDS, FLAG_FIELDS)]


def _bad_metrics(fields: Mapping[str, Any]) -> Iterator[str]:
    metrics = _metrics_among(tuple(fields))
    values: list[Any] = list(map(fields.get, metrics))
    if set(map(type, values)) == {float} and min(values) > 0 and sum(values) < inf:  # nearly every row
        return
    for name, may_be_zero in metrics.items():
        value = fields.get(name)
        if may_be_zero and value is None:
            continue
        number = as_number(value)
        if number is None or number < 0 or (number == 0 and not may_be_zero):
            yield f"`{name}` is {shown(fields, name)}"


@lru_cache(maxsize=64)
def _metrics_among(names: tuple[str, ...]) -> dict[str, bool]:
    """Each metric, and whether it may be zero or null, as a spread or a tail may. Throughput is required."""
    metrics = ["tput_per_gpu", *filter(_METRIC.fullmatch, names)]
    return {name: not _NEVER_ZERO.fullmatch(name) for name in metrics}


def duplicate(point: Point, at: Location, first: Location) -> Finding:
    message = f"This {point.kind} row is a duplicate of the one in {first}: {point}."
    concs, first_concs = (_CONC_LIST.findall(place.path)[-1:] for place in (at, first))
    if point.is_multinode and concs and first_concs and concs != first_concs:
        fix = "Two arms of the config list this concurrency, and only one row is kept. Take it out of one."
        return warning("duplicate-row", message, at, fix=fix, related=[first])
    fix = "Keep one: a job that was run again on another machine leaves a second artifact."
    return error("duplicate-row", message, at, fix=fix, related=[first])


def disagreement(aggregated: ResultRow, original: ResultRow, names: Iterable[str]) -> Finding:
    here, there = aggregated.measured(), original.measured()
    pairs = (f"`{name}` is {shown(here, name)}, not {shown(there, name)}" for name in names)
    message = f"The aggregate disagrees with {original.at}: {listing(pairs, 4)}."
    fix = "Run the collecting job again."
    return error("aggregate-mismatch", message, aggregated.at, fix=fix, related=[original.at])
