"""Integrates each GPU's power over a benchmark's window, and judges whether the result may be published."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from sweepgate.core.scalars import as_number, as_positive

LONGEST_GAP_SECONDS = 3.0
_COUNTS = {
    "completed": "successful_query",
    "total_input_tokens": "input_token",
    "total_output_tokens": "output_token",
}


class Reading(NamedTuple):
    time: float  # epoch seconds
    watts: float


PowerSeries = list[Reading]  # one GPU's, in order of time and one for each time


class Window(NamedTuple):
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def is_near(self, time: float) -> bool:
        return self.start - LONGEST_GAP_SECONDS <= time <= self.end + LONGEST_GAP_SECONDS


@dataclass(frozen=True)
class Telemetry:
    """What a sampler's files say of one window."""

    gpus: Mapping[str, PowerSeries] = field(default_factory=dict)
    reasons: tuple[str, ...] = ()  # why it is invalid; none if it is valid so far
    roles: Mapping[str, str] = field(default_factory=dict)  # by GPU, if prefill and decode are apart
    notes: Mapping[str, Any] = field(default_factory=dict)  # for the audit


@dataclass(frozen=True)
class PowerAudit:
    reasons: list[str]
    metrics: dict[str, float]
    details: dict[str, Any]

    def row_fields(self) -> dict[str, Any]:
        return {"power_metric_schema_version": 2, "power_valid": int(not self.reasons), **self.metrics}

    def to_json(self) -> dict[str, Any]:
        verdict = {"schema_version": 1, "power_valid": not self.reasons, "reasons": self.reasons}
        return {**verdict, **self.details, "metrics": self.metrics}


def window_of(result: Mapping[str, Any]) -> Window | None:
    start = as_number(result.get("benchmark_start_time_unix"))
    end = as_number(result.get("benchmark_end_time_unix"))
    return Window(start, end) if start is not None and end is not None and start < end else None


def series_of(watts_by_time: Mapping[float, list[float]]) -> PowerSeries:
    """amd-smi stamps whole seconds, so two of a GPU's readings can share a time."""
    return [Reading(time, sum(watts) / len(watts)) for time, watts in sorted(watts_by_time.items())]


def audit_power(result: Mapping[str, Any], telemetry: Telemetry, expected_gpus: int) -> PowerAudit:
    """`result` has the window and the counts, under the names of a fixed-sequence raw result."""
    window, gpus = window_of(result), telemetry.gpus
    reasons = [*_result_faults(result, window), *telemetry.reasons]
    if gpus and len(gpus) != expected_gpus:
        reasons.append("expected_gpu_count_mismatch")
    issues, gaps, energy = {}, {}, {}
    if window is not None:
        for gpu, series in gpus.items():
            gaps[gpu] = round(_longest_gap(series, window), 6)
            if fault := coverage_fault(series, window):
                issues[gpu] = [fault]
                reasons.append(fault)
            else:
                energy[gpu] = joules(series, window)
    details = {
        "benchmark_window": window and {"start_time_unix": window.start, "end_time_unix": window.end},
        "expected_gpu_count": expected_gpus,
        "observed_gpu_count": len(gpus),
        "per_gpu_sample_counts": {gpu: len(series) for gpu, series in gpus.items()},
        "per_gpu_max_sample_gap_s": gaps,
        "per_gpu_energy_j": {gpu: round(value, 3) for gpu, value in energy.items()},
        "device_issues": issues,
        "accumulator_check": None,
        **telemetry.notes,
    }
    if reasons or window is None:
        return PowerAudit(list(dict.fromkeys(reasons)), {}, details)
    return PowerAudit([], _metrics(result, window, energy, telemetry.roles), details)


def coverage_fault(series: PowerSeries, window: Window) -> str | None:
    """Energy is only ever interpolated between close readings, never extrapolated."""
    if len(series) < 2:
        return "insufficient_power_samples"
    if series[0].time > window.start or series[-1].time < window.end:
        return "benchmark_window_not_bracketed"
    return "sampling_gap_exceeded" if _longest_gap(series, window) > LONGEST_GAP_SECONDS else None


def joules(series: PowerSeries, window: Window) -> float:
    """By trapezoids. The series must reach both ends of the window."""
    total = 0.0
    for before, after in pairwise(_spanning(series, window)):
        start, end = max(before.time, window.start), min(after.time, window.end)
        slope = (after.watts - before.watts) / (after.time - before.time)
        middle = (start - before.time) + (end - start) / 2
        total += (before.watts + slope * middle) * (end - start)
    return total


def _spanning(series: PowerSeries, window: Window) -> PowerSeries:
    """The readings inside the window, and the nearest on each side."""
    first = bisect_right(series, window.start, key=lambda reading: reading.time) - 1
    last = bisect_left(series, window.end, key=lambda reading: reading.time)
    return series[max(first, 0) : last + 1]


def _longest_gap(series: PowerSeries, window: Window) -> float:
    return max((after.time - before.time for before, after in pairwise(_spanning(series, window))), default=0)


def _result_faults(result: Mapping[str, Any], window: Window | None) -> Iterator[str]:
    duration = as_number(result.get("duration"))
    if window is None or duration is None:
        yield "invalid_benchmark_window"
    elif abs(duration - window.seconds) > max(0.5, duration / 100):
        yield "benchmark_duration_mismatch"  # the clock was set while the benchmark ran
    for name, unit in _COUNTS.items():
        if as_positive(result.get(name)) is None:
            yield f"invalid_{unit}_count"


def _metrics(
    result: Mapping[str, Any], window: Window, energy: Mapping[str, float], roles: Mapping[str, str]
) -> dict[str, float]:
    counts = {unit: as_positive(result[name]) or 0 for name, unit in _COUNTS.items()}
    counts["total_token"] = counts["input_token"] + counts["output_token"]
    total = sum(energy.values())
    metrics = {
        "avg_power_w": total / window.seconds / len(energy),
        "avg_total_gpu_power_w": total / window.seconds,
        "total_gpu_energy_j": total,
        **{f"joules_per_{unit}": total / count for unit, count in counts.items()},
    }
    for role, unit in (("prefill", "input_token"), ("decode", "output_token")):
        if own := [value for gpu, value in energy.items() if roles.get(gpu) == role]:
            metrics[f"{role}_gpu_energy_j"] = sum(own)
            metrics[f"{role}_avg_power_w"] = sum(own) / window.seconds / len(own)
            metrics[f"{role}_joules_per_{unit}"] = sum(own) / counts[unit]
    return {name: round(value, 3 if name.endswith(("_w", "_j")) else 6) for name, value in metrics.items()}
