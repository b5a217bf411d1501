"""Reads what srt-slurm's `dcgm-power` telemetry left in `LOGS/power/`.

The producer gives its own verdict, but each of its claims is checked again from the samples.
"""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from sweepgate.core.errors import BadFile
from sweepgate.core.scalars import as_number, as_whole
from sweepgate.core.text import open_lines
from sweepgate.results.artifacts.json_files import read_object
from sweepgate.results.power.energy import PowerSeries, Telemetry, coverage_fault, series_of, window_of

POWER_FOLDER = "LOGS/power"
_HEADER = ["schema_version", "timestamp_unix", "scrape_seq", "hostname", "gpu_index", "gpu_uuid", "power_w"]
_WINDOW_FIELDS = ("benchmark_start_time_unix", "benchmark_end_time_unix", "duration")


class _Assignment(msgspec.Struct):
    worker_role: str


class _Device(msgspec.Struct):
    hostname: str
    gpu_index: int
    assignments: list[_Assignment]


class _ExpectedWindow(msgspec.Struct):
    concurrency: int


class _Manifest(msgspec.Struct):
    status: str
    expected_devices: list[_Device]
    producer_git_commit: str | None = None
    publication_valid: bool | None = None
    expected_windows: list[_ExpectedWindow] = []


def read_cluster(
    workspace: Path, result: Mapping[str, Any], producer: str, role_gpus: Mapping[str, int]
) -> Telemetry:
    """`producer` is the commit that must have sampled. `role_gpus` uses srt-slurm's names for roles."""
    folder = workspace / POWER_FOLDER
    if not (folder / "manifest.json").exists() or not (folder / "samples.csv").exists():
        return Telemetry(reasons=("telemetry_file_missing",))
    try:
        manifest = msgspec.convert(read_object(str(folder / "manifest.json")), _Manifest)
        windows = [read_object(str(file)) for file in sorted(folder.glob("windows/*.json"))]
        gpus, sample_faults = _samples(folder / "samples.csv")
    except (BadFile, msgspec.ValidationError, OSError, UnicodeError, csv.Error):
        return Telemetry(reasons=("telemetry_file_unreadable",))

    roles = {
        f"{device.hostname}:{device.gpu_index}": "+".join(sorted({a.worker_role for a in device.assignments}))
        for device in manifest.expected_devices
    }
    conditions = {
        "collection_incomplete": manifest.status == "complete",
        "producer_mismatch": bool(producer) and manifest.producer_git_commit == producer,
        "producer_rejected": manifest.publication_valid is True,
        "device_mismatch": roles.keys() == gpus.keys(),
        "role_gpu_count_mismatch": Counter(roles.values()) == Counter(role_gpus),
        "window_mismatch": _has_one_window(windows, result, folder.parent),
    }
    reasons = [reason for reason, holds in conditions.items() if not holds]
    reasons += [*sample_faults, *_window_faults(manifest, windows, gpus)]
    return Telemetry(gpus, tuple(dict.fromkeys(reasons)), roles)


def _samples(path: Path) -> tuple[dict[str, PowerSeries], list[str]]:
    readings: dict[str, dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
    identities, faults = set(), set()
    with open_lines(path) as lines:
        rows = filter(None, csv.reader(lines))
        if next(rows, None) != _HEADER:
            return {}, ["samples_header_mismatch"]
        for row in rows:
            version, stamp, _, host, index, uuid, power = row if len(row) == len(_HEADER) else [""] * 7
            time, watts = as_number(stamp), as_number(power)
            if version != "1" or time is None:
                faults.add("invalid_timestamp_sample")
            elif watts is None or watts < 0:
                faults.add("invalid_power_sample")
            elif not (host and index and uuid):
                faults.add("gpu_identity_missing")
            else:
                readings[f"{host}:{index}"][time].append(watts)
                identities.add((f"{host}:{index}", uuid))
    if not len(readings) == len(identities) == len({uuid for _, uuid in identities}):
        faults.add("gpu_uuid_mismatch")
    if not readings:
        faults.add("no_usable_power_samples")
    return {gpu: series_of(own) for gpu, own in readings.items()}, sorted(faults)


def _has_one_window(windows: list[dict[str, Any]], result: Mapping[str, Any], logs: Path) -> bool:
    """The launcher renames a result, so it is tied to its window by its times and by what it holds."""
    conc = as_whole(result.get("max_concurrency"))
    own = [window for window in windows if as_whole(window.get("concurrency")) == conc]
    if len(own) != 1 or any(own[0].get(name) != result.get(name) for name in _WINDOW_FIELDS):
        return False
    original = (logs / str(own[0].get("result_path"))).resolve()
    try:
        return original.is_relative_to(logs.resolve()) and read_object(str(original)) == result
    except BadFile:
        return False


def _window_faults(
    manifest: _Manifest, windows: list[dict[str, Any]], gpus: Mapping[str, PowerSeries]
) -> Iterator[str]:
    """The producer publishes all of a job's windows or none, so each must hold, not just this result's."""
    recorded = [as_whole(window.get("concurrency")) for window in windows]
    if any(expected.concurrency not in recorded for expected in manifest.expected_windows):
        yield "window_incomplete"
    for recording in windows:
        window = window_of(recording)
        if recording.get("status") != "completed" or window is None:
            yield "window_incomplete"
        else:
            yield from filter(None, (coverage_fault(series, window) for series in gpus.values()))
