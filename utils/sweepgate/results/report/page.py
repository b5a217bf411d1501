"""Results as the page's script reads them: the published ones, or those of one run under review."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import sqlalchemy as sa

from sweepgate.core.findings import errors_in
from sweepgate.core.settings.sections import NameSettings
from sweepgate.core.wording import count
from sweepgate.plan.point import Kind, Point
from sweepgate.results.artifacts.thresholds import Thresholds
from sweepgate.results.changelog import ChangelogEntry
from sweepgate.results.compare.curves import Comparison, CurveComparison, PointComparison
from sweepgate.results.compare.wording import headline, reason
from sweepgate.results.database import reading
from sweepgate.results.database.doubts import doubts
from sweepgate.results.database.reading import LedgerEntry
from sweepgate.results.database.records import RunInfo
from sweepgate.results.holds import HOLD_RULES
from sweepgate.results.measurements import Measurement, Score
from sweepgate.results.run import Run
from sweepgate.results.series import Series

Fields = dict[str, Any]
# Links in old comments carry data in this form. Raise it if the page would misread them.
_FORMAT = 1
_POWER_SCHEMA = 2  # in earlier rows, the joules may be those of one role


class PageData:
    def __init__(self, names: NameSettings, thresholds: Thresholds) -> None:
        self.standing: list[Measurement] = []  # published now, or of the run under review
        self.sources: set[RunInfo] = set()  # the runs behind those, and behind the evals
        self.evals: list[Fields] = []
        self._names, self._thresholds = names, thresholds
        self._runs: dict[RunInfo, int] = {}  # their places in the page's list
        self._entries: dict[str | None, list[ChangelogEntry]] = defaultdict(list)  # by source run
        self._series: list[Fields] = []
        self._summary = ""

    @property
    def hardware(self) -> list[str]:
        return sorted({series["hardware"] for series in self._series})

    def add_ledger(self, connection: sa.Connection) -> None:
        """Each point comes with the days on which it was published, so the page needs no rule of its own."""
        entries = reading.ledger(connection)
        changelog = reading.changelog_entries(connection)
        scores = reading.published_scores(connection)
        runs = {run for entry in entries for run in (entry.run, entry.left) if run}
        runs |= {run for _, run in [*changelog, *scores]}
        for run in sorted(runs, key=_recency, reverse=True):
            self._place_of(run)
        for entry, run in changelog:
            self._entries[run.source_run].append(entry)

        doubted = {(run, item.identity): why for item, run, _, why in doubts(connection, self._thresholds)}
        points: dict[Series, list[Fields]] = defaultdict(list)
        for (measured, run, published, _, _), end in _shown_until(entries):
            life = {
                "since": str(run.date),
                "until": end and str(end.date),
                "left": end and self._place_of(end),
                "doubt": doubted.get((run, measured.identity)),
            }
            points[Series.of(measured)].append(self._point(measured, run) | life)
            if published and not end:
                self.standing.append(measured)
                self.sources.add(run)
        self._add_series((series, points[series], {}) for series in sorted(points, key=_reading_order))
        self._add_evals(scores)

    def add_review(self, run: Run, info: RunInfo, comparison: Comparison) -> None:
        """Each curve comes twice, as it is published and as the run measured it, under one id."""
        self._place_of(info)
        self._entries[info.source_run] = list(run.changelog.entries)
        self._summary = headline(comparison)
        if faults := [fault for fault in errors_in(run.findings) if fault.rule not in HOLD_RULES]:
            self._summary += f" The run is not sound as a whole: it has {count(len(faults), 'error')}."
            self._summary += f" {'The first: ' if faults[1:] else ''}{faults[0].message}"
        self.standing += run.measurements
        self.sources.add(info)
        lines: list[tuple[Series, list[Fields], Fields]] = []
        for curve in comparison.curves:
            if before := [self._point(entry.measurement, entry.run) for entry in curve.published]:
                lines.append((curve.series, before, {}))
            estimate = curve.judgement.estimate
            verdict = {
                "verdict": curve.verdict,
                "change": estimate and estimate.change,
                "reason": reason(curve, comparison.tolerance),
            }
            points = [
                self._point(item.measured, info, "review") | _difference(item, curve) for item in curve.points
            ]
            lines.append((curve.series, points, verdict))
        self._add_series(lines)
        self._add_evals((score, info) for score in run.scores)

    def as_json(self) -> Fields:
        runs = [_run(run, self._entries[run.source_run]) for run in self._runs]
        parts = {"runs": runs, "series": self._series, "evals": self.evals}
        return {"format": _FORMAT, "summary": self._summary, **parts}

    def _place_of(self, run: RunInfo) -> int:
        return self._runs.setdefault(run, len(self._runs))

    def _add_series(self, lines: Iterable[tuple[Series, list[Fields], Fields]]) -> None:
        lines = list(lines)
        alike = Counter(series._replace(dataset="") for series in {series for series, _, _ in lines})
        for series, points, more in lines:
            fields: Fields = (
                self._named(series) | {"id": _short_id(*series), "columns": _columns(points)} | more
            )
            if alike[series._replace(dataset="")] > 1:
                fields["name"] += f" · {series.dataset or 'unnamed traces'}"
            self._series.append(fields)

    def _named(self, series: Series) -> Fields:
        return {
            **series.family._asdict(),
            "sequence": series.workload,
            "speculation": series.speculation,
            "offloading": "on" if series.offloads else "off",
            "name": series.name(self._names),
            "titles": series.titles(self._names),
        }

    def _point(self, measured: Measurement, run: RunInfo, role: str = "") -> Fields:
        point, metrics, carried = measured.point, measured.metrics, measured.carried_from
        has_power = metrics.get("power_valid") and metrics.get("power_metric_schema_version") == _POWER_SCHEMA
        figures = {
            "total": measured.throughput,
            "output": _output_per_gpu(measured),
            "interactivity": measured.interactivity,
            "normalised": measured.normalised,
            "ttft": metrics.get("median_ttft"),
            "e2el": metrics.get("median_e2el") or metrics.get("median_ttlt"),  # its earliest name
            "joules": metrics.get("joules_per_total_token") if has_power else None,
            "output_joules": metrics.get("joules_per_output_token") if has_power else None,
        }
        return {name: _rounded(value) for name, value in figures.items()} | {
            "id": _point_id(measured, run, role),
            "run": self._place_of(run),
            "setup": point.setup,
            "conc": point.conc,
            "key": point.key,
            "image": point.image,
            "runner": measured.runner,
            "held": measured.held,
            "carried": carried
            and " ".join(str(carried.get(name) or "") for name in ("run", "attempt", "commit")),
        }

    def _add_evals(self, scores: Iterable[tuple[Score, RunInfo]]) -> None:
        for score, run in scores:
            point, verdict = score.point, score.verdict(self._thresholds)
            result = "partial" if score.shortfall else "pass"
            fields = {
                "verdict": result if verdict.passed else "fail",
                "task": point.task,
                "sequence": point.sequence if point.isl else "agentic",
                "setup": point.setup,
                "conc": point.conc,
                "score": verdict.score or 0,
                "threshold": verdict.minimum.value,
                "samples": score.shortfall,
                "carried": bool(score.carried_from),
                "run": self._place_of(run),
            }
            self.evals.append(self._named(Series.of_point(point)) | fields)
            self.sources.add(run)
        order = "verdict", "model", "task", "name", "sequence", "setup", "conc"
        self.evals.sort(key=lambda shown: [shown[name] for name in order])


def _shown_until(entries: list[LedgerEntry]) -> Iterator[tuple[LedgerEntry, RunInfo | None]]:
    """The points that the page has, each with the run that ends its time there.

    A held point is of interest until its place is measured again.
    """
    next_run: dict[tuple[Point, bool], RunInfo] = {}
    for entry in reversed(entries):
        measured, run = entry.measurement, entry.run
        if measured.repeat or not (entry.published or measured.held):
            continue
        place = measured.point.place, measured.comparable
        later = next_run.get(place)
        end = later if measured.held and later != run else entry.left
        if not run.sample:
            next_run[place] = run
        if not (end and end.date == run.date):
            yield entry, end


def _output_per_gpu(measured: Measurement) -> float | None:
    """Over all GPUs. A disaggregated fixed-sequence row counts only those that decode."""
    point, output = measured.point, measured.metrics.get("output_tput_per_gpu")
    decode = point.workers[-1]
    if output and point.kind is Kind.FIXED and point.is_multinode and decode.num_workers and decode.gpus:
        return output * decode.gpus / point.gpus
    return output


def _difference(item: PointComparison, curve: CurveComparison) -> Fields:
    old = item.before
    figures = {
        "total_before": old and old.throughput,
        "interactivity_before": old and old.interactivity,
        "normalised_before": old and old.normalised,
        "normalised_change": item.normalised_change,
        "total_change": item.throughput_change,
        "interactivity_change": item.interactivity_change,
        "front_change": None if old else item.front_change,
    }
    return {name: _rounded(value) for name, value in figures.items()} | {
        "twin": item.baseline and _point_id(item.baseline.measurement, item.baseline.run),
        "outlier": item in curve.outliers or None,
    }


def _columns(points: list[Fields]) -> Fields:
    """A column that is empty throughout is left out, and one of text names each value once."""
    columns: Fields = {}
    for name in dict.fromkeys(name for point in points for name in point):
        values = [point.get(name) for point in points]
        distinct = {value: place for place, value in enumerate(dict.fromkeys(values))}
        if distinct.keys() <= {None, ""}:
            continue
        if name != "id" and any(isinstance(value, str) for value in distinct):
            columns[name] = {"texts": list(distinct), "places": [distinct[value] for value in values]}
        else:
            columns[name] = values
    return columns


def _run(run: RunInfo, entries: list[ChangelogEntry]) -> Fields:
    return {
        "id": run.source_run,
        "url": run.url,
        "repository": (run.url or "").rpartition("/actions/runs/")[0],
        "attempt": run.attempt,
        "conclusion": run.conclusion,
        "commit": run.commit_sha,
        "branch": run.branch,
        "pull": run.pull_request,
        "merge_run": run.merge_run,
        "merge_url": run.merge_url,
        "date": run.date and str(run.date),
        "sample": run.sample,
        "entries": [
            {"keys": entry.config_keys, "description": entry.description, "link": entry.pr_link}
            for entry in entries
            if entry.description or entry.config_keys
        ],
    }


def _point_id(measured: Measurement, run: RunInfo, role: str = "") -> str:
    """It stays the same when the site is written again, so a link to a point lasts."""
    return _short_id(measured.point, measured.variant, measured.held, run.source_run, run.attempt, role)


def _short_id(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=5).hexdigest()


def _rounded(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.6g}")


def _recency(run: RunInfo) -> tuple[str, str, str, int]:
    return str(run.date), str(run.started_at), str(run.source_run), run.attempt or 0


def _reading_order(series: Series) -> tuple[object, ...]:
    """Shorter inputs come first, and agentic workloads last."""
    return series.family.model, series.sequence == "agentic", len(series.sequence), series.workload, series
