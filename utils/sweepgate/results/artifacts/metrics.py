"""A row's numbers as one flat mapping."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from math import isfinite
from typing import Any

from sweepgate.core.scalars import as_number, mapping_at
from sweepgate.plan.point import Kind
from sweepgate.results.artifacts.row_checks import FLAG_FIELDS, NAME_FIELDS, SIZE_FIELDS
from sweepgate.results.artifacts.rows import ResultRow

Metrics = dict[str, float]
_NOT_METRICS = {
    *NAME_FIELDS,
    *SIZE_FIELDS,
    *FLAG_FIELDS,
    "source",
    "std_intvty",  # the inverse of a spread means nothing
}
# Nested agentic blocks, under the names that the first agentic rows gave them.
_STATISTICS = {
    "qps": ("qps",),
    "input_tokens": ("tokens", "input"),
    "output_tokens_actual": ("tokens", "output_actual"),
    "output_tokens_expected": ("tokens", "output_expected"),
}


def metrics_of(row: ResultRow) -> Metrics:
    agentic = row.point.kind is Kind.AGENTIC
    fields = {**row.measured(), **dict(_nested(row.data))} if agentic else row.data
    metrics = {}
    for name in _metric_names(tuple(fields)):
        value = fields[name]
        if (type(value) is float and isfinite(value)) or (value := as_number(value)) is not None:
            metrics[name] = value
    return _with_interactivity_from_itl(metrics) if agentic else metrics


@lru_cache(maxsize=64)
def _metric_names(fields: tuple[str, ...]) -> list[str]:
    return [name for name in fields if name not in _NOT_METRICS]


def _nested(data: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for metric, keys in _STATISTICS.items():
        for statistic, value in mapping_at(data, "request_metrics", *keys).items():
            if statistic in ("mean", "std") or statistic.startswith("p"):
                yield f"{'median' if statistic == 'p50' else statistic}_{metric}", value
    yield from mapping_at(data, "request_metrics", "cache").items()
    for name, value in mapping_at(data, "server_metrics", "cache").items():
        if name.endswith("_rate"):
            yield f"server_{name}", value


def _with_interactivity_from_itl(metrics: Metrics) -> Metrics:
    """Each statistic of interactivity is the inverse of the same one of ITL, so p90 is the slow tail."""
    full = {
        name.replace("_full_response", ""): metrics[name] for name in metrics if "_full_response_itl" in name
    }
    kept = {name: value for name, value in (metrics | full).items() if name.partition("_")[2] != "intvty"}
    for name, seconds in list(kept.items()):
        statistic, _, metric = name.partition("_")
        if metric == "itl" and statistic != "std" and seconds > 0 and isfinite(1 / seconds):
            kept[f"{statistic}_intvty"] = 1 / seconds
    return kept
