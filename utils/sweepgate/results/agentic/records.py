"""A replay's raw output, as aiperf leaves it: a line for each request, and a summary.

This file is on agentic points' execution path, so an edit here has them all measured again.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Location
from sweepgate.core.scalars import as_number, as_text, as_whole, mapping_at
from sweepgate.results.artifacts.json_files import read_lines, read_object

RECORDS_FILE = "profile_export.jsonl"
SUMMARY_FILE = "profile_export_aiperf.json"
CONCURRENCY_FOLDER = re.compile(r"conc_(\d+)")  # a multi-node job has one for each replay
_ERROR_NAMES = ("type", "error_type", "code", "class", "status")
_LONGEST_ERROR_NAME = 120
_LARGEST_VALUE = 1e15  # far above any real length or latency, and low enough to add up and square
_MILLISECONDS_IN = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3, "sec": 1e3}


class Request(NamedTuple):
    """One that was measured and succeeded. Latencies are in seconds, and None stands for no usable value."""

    start_ns: int | None
    end_ns: int | None
    input_tokens: float | None
    output_tokens: float | None
    expected_tokens: float | None
    ttft: float | None
    e2el: float | None
    itl: float | None
    full_response_itl: float | None


@dataclass
class Replay:
    """A failed warm-up request counts in both `warm_ups` and `errors`."""

    file: Path
    requests: list[Request] = field(default_factory=list)
    total: int = 0
    warm_ups: int = 0
    errors: Counter[str] = field(default_factory=Counter)

    @property
    def summary_file(self) -> Path:
        """aiperf writes none if it is killed, or if every request fails."""
        return self.file.with_name(SUMMARY_FILE)

    @cached_property
    def summary(self) -> dict[str, Any]:
        return read_object(str(self.summary_file)) if self.summary_file.exists() else {}

    @property
    def result_dir(self) -> Path:
        """The folder that holds aiperf's, and the job's other files."""
        return next((p.parent for p in self.file.parents if p.name == "aiperf_artifacts"), self.file.parent)

    @property
    def failed(self) -> int:
        """Of the measured requests."""
        return self.total - self.warm_ups - len(self.requests)

    @property
    def start_ns(self) -> int | None:
        return min(self.values("start_ns"), default=None)

    @property
    def end_ns(self) -> int | None:
        return max(self.values("end_ns"), default=None)

    @property
    def seconds(self) -> float:
        """From the first request's start to the last one's end. aiperf's own duration counts idling too."""
        start, end = self.start_ns, self.end_ns
        return 0.0 if start is None or end is None else max(0.0, (end - start) / 1e9)

    def values(self, name: str) -> list[Any]:
        """One field of every request that has it."""
        index = Request._fields.index(name)
        return [request[index] for request in self.requests if request[index] is not None]


def find_output(folder: Path, conc: int, name: str = RECORDS_FILE) -> Path | None:
    """A file of the replay at one concurrency, anywhere under a job's raw output."""
    found = [
        file for file in sorted(folder.rglob(name)) if _concurrencies_in(file.relative_to(folder)) <= {conc}
    ]
    least = min((len(file.parts) for file in found), default=0)
    nearest = [file for file in found if len(file.parts) == least]
    if len(nearest) > 1:
        message = f"Two replays could be that of concurrency {conc}: this one and {nearest[1]}."
        raise BadFile(message, Location(str(nearest[0])), fix="Remove the one that is not the job's.")
    return nearest[0] if nearest else None


def _concurrencies_in(path: Path) -> set[int]:
    return {int(found[1]) for found in map(CONCURRENCY_FOLDER.fullmatch, path.parts) if found}


def read_replay(file: Path) -> Replay:
    """The file is read line by line, and nine numbers are kept of each request."""
    replay = Replay(file)
    for record in _records(file):
        phase = mapping_at(record, "metadata").get("benchmark_phase")
        warm_up = phase is not None and phase != "profiling"
        replay.total += 1
        replay.warm_ups += warm_up
        if error := record.get("error"):
            replay.errors[_error_name(error)] += 1
        elif not warm_up:
            replay.requests.append(_request(record))
    return replay


def _records(file: Path) -> Iterator[dict[str, Any]]:
    for record, at in read_lines(file):
        if not isinstance(record, dict) or not record.keys() & {"metadata", "metrics", "error"}:
            raise BadFile("This line is not an aiperf record, which has `metadata` and `metrics`.", at)
        yield record


def _error_name(error: object) -> str:
    details = error if isinstance(error, dict) else {"message": error}
    for name in _ERROR_NAMES:
        if text := as_text(details.get(name)):
            return text
    first_line = as_text(details.get("message")).partition("\n")[0]
    return first_line.partition(":")[0].strip()[:_LONGEST_ERROR_NAME] or "unknown"


def _request(record: Mapping[str, Any]) -> Request:
    metadata, metrics = mapping_at(record, "metadata"), mapping_at(record, "metrics")
    output = _length(metrics, "output_sequence_length")
    return Request(
        _instant(metadata.get("request_start_ns")),
        _instant(metadata.get("request_end_ns")),
        _length(metrics, "input_sequence_length"),
        output,
        _expected_length(metrics, output),
        _latency(metrics, "time_to_first_token"),
        _latency(metrics, "request_latency"),
        _latency(metrics, "inter_token_latency"),
        _latency(metrics, "full_response_inter_token_latency"),
    )


def _instant(value: object) -> int | None:
    # A quoted time has 19 digits, and a float would lose the last three.
    digits = isinstance(value, str) and value.isascii() and value.isdecimal() and len(value) == 19
    instant = int(str(value)) if digits else as_whole(value)
    return instant if instant is not None and 0 <= instant < 2**63 else None


def _expected_length(metrics: Mapping[str, Any], output: float | None) -> float | None:
    """What this very request asked for, so a subagent has its own lengths and no trace file is needed."""
    excess_percent = _number(metrics, "osl_mismatch_diff_pct")
    if output is None or excess_percent is None or excess_percent <= -100:
        return None
    return round(output / (1 + excess_percent / 100))


def _length(metrics: Mapping[str, Any], name: str) -> float | None:
    tokens = _number(metrics, name)
    return tokens if tokens is not None and tokens >= 0 else None


def _latency(metrics: Mapping[str, Any], name: str) -> float | None:
    unit = as_text(mapping_at(metrics, name).get("unit"))
    seconds = (_number(metrics, name) or 0) * _MILLISECONDS_IN.get(unit, 1.0) / 1000
    return seconds if seconds > 1 / _LARGEST_VALUE else None


def _number(metrics: Mapping[str, Any], name: str) -> float | None:
    metric = metrics.get(name)
    number = as_number(metric.get("value") if isinstance(metric, dict) else metric)
    return number if number is not None and abs(number) < _LARGEST_VALUE else None
