"""Works out each agentic row again from the raw records that its run holds, and reports what differs."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import isclose
from pathlib import Path
from typing import Any

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error
from sweepgate.core.scalars import as_number
from sweepgate.core.wording import count, listing
from sweepgate.plan.point import Kind, Point
from sweepgate.results.agentic.records import (
    RECORDS_FILE,
    SUMMARY_FILE,
    Replay,
    Request,
    find_output,
    read_replay,
)
from sweepgate.results.agentic.request_metrics import PERCENTILES, request_counts, request_metrics, statistics
from sweepgate.results.agentic.row import PLACES, gpus_of
from sweepgate.results.agentic.verdict import invalid_submission
from sweepgate.results.artifacts.folder import ArtifactFolder, json_files
from sweepgate.results.artifacts.json_files import read_items
from sweepgate.results.artifacts.layout import ArtifactKind
from sweepgate.results.artifacts.row_checks import unusable_fields
from sweepgate.results.artifacts.rows import PER_GPU_METRICS, ResultRow, benchmark_row

TakeRow = Callable[[ResultRow, Finding | None], None]
RAW_FILES = (RECORDS_FILE, SUMMARY_FILE)  # all that the check reads
_ROUNDING = 0.51 * 10**-PLACES
_LATENCY, _TOKENS, _THROUGHPUT = (f"request_metrics.{part}" for part in ("latency", "tokens", "throughput"))
_STATISTIC = re.compile(r"mean|std|p(100|\d\d?(?:\.\d{1,4})?)")
_PERCENTILE = re.compile(r"\.p([\d.]+)$")
# The figures that are checked, by the names that the older, flat rows give them.
_FLAT_FIGURES = {
    **{flat: f"{_THROUGHPUT}.per_gpu.{nested}" for flat, nested in PER_GPU_METRICS.items()},
    **{
        f"{kind}_tput_tps": f"{_THROUGHPUT}.{kind}.tokens_per_second" for kind in ("input", "output", "total")
    },
    "duration_seconds": f"{_THROUGHPUT}.duration_seconds",
    "mean_qps": "request_metrics.qps.mean",
}
_INTERACTIVITY = ("intvty", "e2e_norm_intvty", "full_response_intvty")
_FLAT_GROUPS = {
    **{name: f"{_LATENCY}.{name}" for name in ("ttft", "e2el", "itl", "tpot", "full_response_itl")},
    **{name: f"{_LATENCY}.{name}" for name in _INTERACTIVITY},
    "ttlt": f"{_LATENCY}.e2el",
    "input_tokens": f"{_TOKENS}.input",
    "output_tokens_actual": f"{_TOKENS}.output_actual",
}

_COUNTS = {
    "num_requests_total",
    "num_requests_successful",
    *(
        f"request_accounting.records_{kind}"
        for kind in ("total", "profiled", "dropped_total", "warmup_dropped", "error_dropped")
    ),
}


@dataclass
class RawCheck:
    faults: dict[Point, list[Finding]] = field(default_factory=dict)  # these points must not be published
    checked: set[Point] = field(default_factory=set)  # against their records, whatever the result
    # How many requests were measured, by a row's point and its count of successes, which tells retries apart.
    measured: dict[tuple[Point, float | None], int] = field(default_factory=dict)

    def counting_for(self, take: TakeRow) -> TakeRow:
        """A flat row's total may leave its failed requests out. `take` gets the row with the true total."""

        def take_counted(row: ResultRow, fault: Finding | None) -> None:
            total = self.measured.get((row.point, _successes(row)))
            if total is not None and "request_accounting" not in row.data:
                row = ResultRow(row.point, row.data | {"num_requests_total": total}, row.at)
            take(row, fault)

        return take_counted if self.measured else take


def _successes(row: ResultRow) -> float | None:
    return as_number(row.data.get("num_requests_successful"))


def check_raw_output(folder: ArtifactFolder) -> RawCheck:
    found = RawCheck()
    for artifact in folder.names(ArtifactKind.AGENTIC_TRACES):
        output = folder.path / artifact
        for row in _rows_in(folder.path / f"bmk_{artifact}"):
            faults: list[Finding] = []
            try:
                if records := find_output(output, row.point.conc):
                    replay = read_replay(records)
                    faults += _mismatch(row, replay)
                    found.measured[row.point, _successes(row)] = replay.total - replay.warm_ups
                    found.checked.add(row.point)
                if summary := find_output(output, row.point.conc, SUMMARY_FILE):
                    faults += invalid_submission(summary, row.data)
            except BadFile as fault:
                faults += fault.findings
            if faults:
                found.faults.setdefault(row.point, []).extend(faults)
    return found


def checked_in_words(checked: int, unchecked: int) -> str:
    said = f"Raw records were checked for {checked:,} of {count(checked + unchecked, 'agentic row')}."
    if not checked:
        said = f"Raw records were not checked for {count(unchecked, 'agentic row')}."
    return f"{said} A download holds records only with `--raw`." if unchecked else said


def _rows_in(artifact: Path) -> Iterator[ResultRow]:
    """What is unreadable or names no point is reported where the rows are checked."""
    if not artifact.is_dir():
        return
    for file in json_files(str(artifact)):
        try:
            rows = [benchmark_row(item, at) for item, at in read_items(file) if isinstance(item, dict)]
        except BadFile:
            continue
        for row in rows:
            if row.point.kind is Kind.AGENTIC and not unusable_fields(row) and not row.failure:
                yield row


def _mismatch(row: ResultRow, replay: Replay) -> Iterator[Finding]:
    """Only the figures that the row states are compared."""
    stated = list(_stated(row.data))
    percentiles = {float(found[1]) for _, figure, _ in stated if (found := _PERCENTILE.search(figure))}
    figures = _figures(row, replay, {*PERCENTILES, *percentiles})
    earlier = {} if "request_metrics" in row.data else _as_flat_rows_had_it(replay, percentiles)
    differences = [
        f"`{name}` is {value:.10g}, not {_shown(figures.get(figure))}"
        for name, figure, value in sorted(stated, key=lambda item: not item[1].endswith("total_tput_tps"))
        if not (_agree(value, figures.get(figure)) or _agree(value, earlier.get(figure)))
    ]
    if differences:
        message = f"The row of {row.point} disagrees with its raw records: {listing(differences, 3)}."
        fix = "Make the row again with utils/agentic/aggregation/process_agentic_result.py, or rerun the job."
        yield error("raw-mismatch", message, row.at, fix=fix, related=[Location(str(replay.file))])


def _stated(data: Mapping[str, Any]) -> Iterator[tuple[str, str, float]]:
    """Each field that the records can confirm, with the name that we give its figure, and its value."""
    for name, value in _leaves(data):
        if (figure := _figure_named(name)) and (number := as_number(value)) is not None:
            yield name, figure, number


def _figure_named(name: str) -> str | None:
    """None for a field that rests on more than the records, or that a later InferenceX added."""
    if name in _COUNTS or name in _FLAT_FIGURES.values():
        return name
    flat_statistic, _, flat_group = name.partition("_")
    candidates = [(group, name.removeprefix(f"{group}.")) for group in _FLAT_GROUPS.values()]
    if flat_group in _FLAT_GROUPS:
        candidates = [(_FLAT_GROUPS[flat_group], flat_statistic)]
    for group, statistic in candidates:
        if statistic != name and (found := _STATISTIC.fullmatch(statistic.replace("median", "p50"))):
            return f"{group}.p{float(found[1]):g}" if found[1] else f"{group}.{statistic}"
    return _FLAT_FIGURES.get(name)


def _figures(row: ResultRow, replay: Replay, percentiles: set[float]) -> dict[str, float | None]:
    if not replay.values("full_response_itl"):
        replay = replace(replay, requests=list(map(_with_full_response, replay.requests)))
    metrics = request_metrics(replay, {}, gpus_of(row) or 1, percentiles)
    return dict(_leaves(request_counts(replay) | {"request_metrics": metrics}))


def _with_full_response(request: Request) -> Request:
    """By its definition, for records that lack the metric."""
    start, end, tokens = request.start_ns, request.end_ns, request.output_tokens or 0
    if start is None or end is None or request.ttft is None or tokens <= 1:
        return request
    decoding = (end - start) / 1e9 - request.ttft
    return request._replace(full_response_itl=decoding / (tokens - 1)) if decoding > 0 else request


def _as_flat_rows_had_it(replay: Replay, percentiles: set[float]) -> dict[str, float]:
    """Some left dropped requests out of the total, and took statistics of each request's own speed."""
    speeds = statistics((1 / seconds for seconds in replay.values("itl")), percentiles)
    return {"num_requests_total": len(replay.requests), **dict(_leaves(speeds, f"{_LATENCY}.intvty."))}


def _leaves(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _agree(stated: float, found: float | None) -> bool:
    return found is not None and isclose(stated, found, rel_tol=1e-6, abs_tol=_ROUNDING)


def _shown(figure: float | None) -> str:
    return "absent" if figure is None else f"{round(figure, PLACES):.10g}"
