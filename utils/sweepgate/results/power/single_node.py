"""Reads what nvidia-smi or amd-smi sampled on one node."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from sweepgate.core.scalars import as_number
from sweepgate.core.text import decode_leniently, open_lines
from sweepgate.results.power.energy import PowerSeries, Telemetry, Window, joules, series_of

SAMPLES_FILE = "gpu_metrics.csv"
REPLAY_ZONE_NOTE = "agentic_power_timezone_offset.txt"
_ZONE_NOTES = ("gpu_metrics_timezone_offset.txt", REPLAY_ZONE_NOTE)
_GPU_COLUMNS = ("index", "gpu", "gpu_id", "gpu_index", "card", "device")
_LOAD_COLUMNS = ("utilization.gpu", "gfx_activity")
_NOT_A_DRAW = ("limit", "cap", "max", "min")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_COUNTER_TOLERANCE = 0.05


class Sample(NamedTuple):
    """One line. What cannot be read is None."""

    time: float | datetime | None  # a datetime has no zone
    gpu: str
    watts: float | None
    load: float | None


class _UnusableFile(Exception):
    """Its argument is the reason."""


def read_node(folder: Path, window: Window | None, expected_gpus: int) -> Telemetry:
    try:
        samples = list(_samples(folder / SAMPLES_FILE))
        if window is None:
            return Telemetry()
        zone = _zone(folder, samples, window)
    except _UnusableFile as fault:
        return Telemetry(reasons=fault.args)

    reasons, may_be_busy = [], set()
    near: dict[str, dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
    for sample in samples:
        if sample.time is None:
            reasons.append("invalid_timestamp_sample")
        elif not window.is_near(time := _epoch(sample.time, zone)):
            continue
        elif sample.watts is None or sample.watts < 0:
            reasons.append("invalid_power_sample")
        elif not sample.gpu:
            reasons.append("gpu_identity_missing")
        else:
            near[sample.gpu][time].append(sample.watts)
            if sample.load != 0:
                may_be_busy.add(sample.gpu)
    if not near:
        reasons.append("no_usable_power_samples")

    # A job on part of a node sees the other GPUs too. They are left out only if each is known to have been
    # idle throughout, and just the job's count remains.
    idle = sorted(near.keys() - may_be_busy) if len(may_be_busy) == expected_gpus else []
    return Telemetry(
        {gpu: series_of(readings) for gpu, readings in near.items() if gpu not in idle},
        tuple(dict.fromkeys(reasons)),
        notes={"idle_gpus": idle, "accumulator_check": _counter_check(folder, samples, zone)},
    )


def _samples(path: Path) -> Iterator[Sample]:
    if not path.exists():
        raise _UnusableFile("telemetry_file_missing")
    rows = _rows(path)
    if (header := next(rows, None)) is None:
        raise _UnusableFile("telemetry_file_empty")
    names = [name.lower() for name in header]
    columns = {
        "timestamp": [name for name in names if "time" in name],
        "power": [n for n in names if "power" in n and not any(word in n for word in _NOT_A_DRAW)],
        "gpu_identity": [name for name in names if name in _GPU_COLUMNS],
    }
    if absent := [f"{column}_column_missing" for column, found in columns.items() if not found]:
        raise _UnusableFile(*absent)
    time, power, gpu = (names.index(found[0]) for found in columns.values())
    load = next((index for index, name in enumerate(names) if name.startswith(_LOAD_COLUMNS)), None)
    for row in rows:
        if row != header:  # amd-smi repeats it
            row += [""] * len(header)
            busy = None if load is None else _first_number(row[load])
            yield Sample(_time(row[time]), row[gpu], _first_number(row[power]), busy)


def _rows(path: Path) -> Iterator[list[str]]:
    try:
        with open_lines(path) as lines:
            # A last line without its end was cut short when the sampler was stopped.
            whole = (line for line in lines if line.endswith(("\n", "\r")))
            for row in csv.reader(whole, skipinitialspace=True):
                if any(cells := [cell.strip() for cell in row]):
                    yield cells
    except (OSError, UnicodeError, csv.Error):
        raise _UnusableFile("telemetry_file_unreadable") from None


def _first_number(cell: str) -> float | None:
    found = _NUMBER.search(cell)
    return as_number(found[0]) if found else None


@lru_cache(maxsize=64)
def _time(cell: str) -> float | datetime | None:
    if (number := as_number(cell)) is not None:
        return number / 1000 if number > 1e12 else number
    try:
        moment = datetime.fromisoformat(cell.replace("/", "-"))
    except ValueError:
        return None
    return moment.timestamp() if moment.tzinfo else moment


def _epoch(time: float | datetime, zone: tzinfo | None) -> float:
    return time.replace(tzinfo=zone).timestamp() if isinstance(time, datetime) else time


def _zone(folder: Path, samples: list[Sample], window: Window) -> tzinfo | None:
    """nvidia-smi writes local times, and the machine that reads them may be in another zone."""
    times = [sample.time for sample in samples if isinstance(sample.time, datetime)]
    if not times:
        return UTC
    zones = possible_zones(folder, _ZONE_NOTES, window.start)
    first, last = min(times), max(times)
    fitting = [z for z in zones if _epoch(first, z) <= window.start and window.end <= _epoch(last, z)]
    if not zones or len(fitting) > 1:
        raise _UnusableFile("timestamp_zone_unknown")
    return (fitting or zones)[0]


def possible_zones(folder: Path, notes: Iterable[str], time: float) -> list[tzinfo | None]:
    """Those in which a job may have written a local time. There is none if the note or `time` is unusable."""
    try:
        for note in (folder / name for name in notes):
            if note.exists():
                return [datetime.strptime(decode_leniently(note.read_bytes()).strip(), "%z").tzinfo]
        # With no note, the job ran in a container, which keeps UTC, or in this machine's zone.
        return list(dict.fromkeys([UTC, datetime.fromtimestamp(time).astimezone().tzinfo]))
    except (OSError, ValueError, OverflowError):
        return []


def _counter_check(folder: Path, samples: list[Sample], zone: tzinfo | None) -> dict[str, Any] | None:
    """AMD's energy counters against the integral of the whole file. It advises, and decides nothing."""
    try:
        start, end = (_counters(folder / f"gpu_metrics_energy_{side}.csv") for side in ("start", "end"))
    except _UnusableFile:
        return None
    counted = {gpu: end[gpu] - start[gpu] for gpu in start if gpu in end}
    readings: dict[str, dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
    for time, gpu, watts, _ in samples:
        if time is not None and watts is not None and gpu in counted:
            readings[gpu][_epoch(time, zone)].append(watts)
    integral = sum(_whole_integral(series_of(own)) for own in readings.values())
    fallen = [gpu for gpu, difference in counted.items() if difference < 0]
    total = sum(counted.values())
    return {
        "counter_energy_j": round(total, 3),
        "integrated_energy_j": round(integral, 3),
        "fallen_counters": fallen,
        "agrees": integral > 0 and not fallen and abs(total - integral) <= _COUNTER_TOLERANCE * integral,
    }


def _counters(path: Path) -> dict[str, float]:
    values = ((row[0], as_number(row[-1])) for row in _rows(path))
    return {gpu: value for gpu, value in values if value is not None}


def _whole_integral(series: PowerSeries) -> float:
    return joules(series, Window(series[0].time, series[-1].time))
