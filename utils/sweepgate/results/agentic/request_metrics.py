"""The counts and statistics of a replay's requests, under the names that a row gives them.

This file is on agentic points' execution path, so an edit here has them all measured again.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import accumulate
from math import fsum, sqrt
from typing import Any

from sweepgate.core.scalars import as_number, mapping_at
from sweepgate.results.agentic.records import Replay

Statistics = dict[str, float]
PERCENTILES = (50, 75, 90, 95)
_SECOND_NS = 10**9


def request_counts(replay: Replay) -> dict[str, Any]:
    kept = len(replay.requests)
    return {
        "num_requests_total": replay.total,
        "num_requests_successful": kept,
        "request_accounting": {
            "records_total": replay.total,
            "records_profiled": kept,
            "records_dropped_total": replay.total - kept,
            "records_warmup_dropped": replay.warm_ups,
            "records_error_dropped": replay.errors.total(),
            "error_categories": dict(replay.errors.most_common()),
        },
    }


def request_metrics(
    replay: Replay, summary: Mapping[str, Any], gpus: int, percentiles: Iterable[float] = PERCENTILES
) -> dict[str, Any]:
    ranks = tuple(percentiles)
    lengths = {
        "input": "input_tokens",
        "output_actual": "output_tokens",
        "output_expected": "expected_tokens",
    }
    return {
        "qps": _completions_per_second(replay.values("end_ns")),
        "latency": _latency(replay, ranks),
        "tokens": {name: statistics(replay.values(field), ranks) for name, field in lengths.items()},
        "throughput": _throughput(replay, gpus),
        "cache": {"theoretical_cache_hit_rate": _theoretical_hit_rate(summary)},
    }


def statistics(values: Iterable[float], percentiles: Iterable[float] = PERCENTILES) -> Statistics:
    return _statistics_of_counts(Counter(values), percentiles)


def _statistics_of_counts(counts: Counter[float], percentiles: Iterable[float]) -> Statistics:
    """Percentiles interpolate between neighbours, and the deviation is that of the population."""
    values = sorted(value for value, times in counts.items() if times)
    if not values:
        return {}
    ends = list(accumulate(counts[value] for value in values))
    size = ends[-1]
    mean = fsum(value * counts[value] for value in values) / size
    found = {"mean": mean}
    for percent in percentiles:
        rank, part = divmod((size - 1) * percent / 100, 1)
        below, above = (values[bisect_right(ends, min(index, size - 1))] for index in (rank, rank + 1))
        found[f"p{percent:g}"] = below + (above - below) * part
    return found | {"std": sqrt(fsum((value - mean) ** 2 * counts[value] for value in values) / size)}


def _rates(seconds_per_token: list[float], percentiles: tuple[float, ...]) -> Statistics:
    """Tokens per second, as the inverse of each statistic, so that p90 is the slow tail as in a latency."""
    if not seconds_per_token:
        return {}
    times = statistics(seconds_per_token, percentiles)
    spread = statistics((1 / seconds for seconds in seconds_per_token), ())["std"]
    return {name: 1 / seconds for name, seconds in times.items() if name != "std"} | {"std": spread}


def _latency(replay: Replay, percentiles: tuple[float, ...]) -> dict[str, Statistics]:
    itl, full_itl = replay.values("itl"), replay.values("full_response_itl")
    normalised = [r.e2el / r.output_tokens for r in replay.requests if r.e2el and r.output_tokens]
    per_token = statistics(itl, percentiles)
    return {
        "ttft": statistics(replay.values("ttft"), percentiles),
        "e2el": statistics(replay.values("e2el"), percentiles),
        "itl": per_token,
        "tpot": per_token,
        "intvty": _rates(itl, percentiles),
        "e2e_norm_intvty": _rates(normalised, percentiles),
        "full_response_itl": statistics(full_itl, percentiles),
        "full_response_intvty": _rates(full_itl, percentiles),
    }


def _throughput(replay: Replay, gpus: int) -> dict[str, Any]:
    if not (seconds := replay.seconds):
        return {}
    prompt, output = fsum(replay.values("input_tokens")), fsum(replay.values("output_tokens"))
    rates = {"input": prompt / seconds, "output": output / seconds, "total": (prompt + output) / seconds}
    return {
        **{name: {"tokens_per_second": rate} for name, rate in rates.items()},
        "duration_seconds": seconds,
        "per_gpu": {f"{name}_tput_tps": rates[name] / gpus for name in ("total", "output", "input")},
    }


def _completions_per_second(ends_ns: list[int]) -> Statistics:
    """Over each whole second from the first completion."""
    first = min(ends_ns, default=0)
    span = max(ends_ns, default=0) - first
    if not span:
        return {}
    windows = span // _SECOND_NS
    heading: Statistics = {"window_seconds": 1, "samples": windows}
    if not windows:
        return heading | {"mean": len(ends_ns) * _SECOND_NS / span}
    busy = Counter((end - first) // _SECOND_NS for end in ends_ns)
    busy.pop(windows)  # the part of a second at the end
    # Idle seconds are counted and not listed, so that one wrong clock reading cannot fill the memory.
    seconds_with = Counter[float](busy.values())
    seconds_with[0] = windows - len(busy)
    return heading | _statistics_of_counts(seconds_with, PERCENTILES)


def _theoretical_hit_rate(summary: Mapping[str, Any]) -> float | None:
    metric = mapping_at(summary, "theoretical_prefix_cache_hit")
    hits, blocks, mean = (as_number(metric.get(name)) for name in ("sum", "count", "avg"))
    if hits is not None and blocks:
        return hits / blocks
    return mean / 100 if mean is not None and metric.get("unit") == "%" else mean
