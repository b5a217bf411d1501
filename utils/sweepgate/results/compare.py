"""Sets a run against the published curves."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, Severity, errors_in, warning
from sweepgate.core.github.client import GitHub
from sweepgate.core.output import Block, Outcome, Table
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import NameSettings, ResultSettings
from sweepgate.core.wording import count, listing
from sweepgate.results.artifacts.download import download_run
from sweepgate.results.artifacts.folder import ArtifactFolder
from sweepgate.results.artifacts.layout import ArtifactKind
from sweepgate.results.artifacts.validator import relative_to
from sweepgate.results.database.connection import Database
from sweepgate.results.database.latest import Line, can_extend
from sweepgate.results.database.reading import published_points
from sweepgate.results.database.records import Measurement, RunInfo
from sweepgate.results.ingest.results import RunResults
from sweepgate.results.pareto import front, throughput_at

Published = tuple[Measurement, RunInfo]
_MOST_ROWS = 100  # GitHub refuses a comment of more than 65,536 characters
_HEADERS = ["Setup", "Conc", "tok/s/GPU", "tok/s/user", "Against front", "Result"]
_VERDICTS = ("regression", "improved", "new", "same")  # in the order of their claim to a row
_NEEDED = (ArtifactKind.AGGREGATED_ROWS, ArtifactKind.JOB_ROWS, ArtifactKind.METADATA)


@dataclass(frozen=True)
class PointComparison:
    point: Measurement
    baseline: Published | None
    front_throughput: float | None  # of the published front, at this point's interactivity

    @property
    def throughput_change(self) -> float | None:
        return _percent(self.point.throughput, self.baseline and self.baseline[0].throughput)

    @property
    def interactivity_change(self) -> float | None:
        return _percent(self.point.interactivity, self.baseline and self.baseline[0].interactivity)

    @property
    def front_change(self) -> float | None:
        return _percent(self.point.throughput, self.front_throughput)

    def verdict(self, tolerance: float) -> str:
        changes = [
            change for change in (self.throughput_change, self.interactivity_change) if change is not None
        ]
        if not changes:
            return "new"
        if min(changes) < -tolerance:
            return "regression"
        return "improved" if max(changes) > tolerance else "same"


def compare_points(points: Iterable[Measurement], published: Sequence[Published]) -> list[PointComparison]:
    """The image and the recipe may differ: changing them is what a PR is for."""
    by_place: dict[tuple[Any, ...], list[Published]] = defaultdict(list)
    by_line: dict[Line, list[Measurement]] = defaultdict(list)
    for point, run in published:
        by_place[_place(point)].append((point, run))
        by_line[point.line].append(point)
    fronts = {line: _front(members) for line, members in by_line.items()}
    return [
        PointComparison(
            point,
            _closest(point, by_place[_place(point)]),
            throughput_at(fronts.get(point.line, []), point.interactivity or 0),
        )
        for point in sorted(points, key=lambda point: (point.line, point.key))
    ]


def dropped_points(
    points: Sequence[Measurement], published: Sequence[Measurement], *, append_only: bool
) -> list[Measurement]:
    """Published points that an ingest of these would take off their curves, with nothing in their place."""
    new, old = _images_by_line(points), _images_by_line(published)
    replaced = {line for line in new if not (append_only and can_extend(new[line], old[line]))}
    places = set(map(_place, points))
    return [point for point in published if point.line in replaced and _place(point) not in places]


def _images_by_line(points: Iterable[Measurement]) -> dict[Line, set[str]]:
    images: dict[Line, set[str]] = defaultdict(set)
    for point in points:
        images[point.line].add(point.image)
    return images


def _place(point: Measurement) -> tuple[Any, ...]:
    backend = point.offload_backend.partition("@")[0]  # without its version
    return point.config, point.type, point.isl, point.osl, point.conc, point.offload_mode, backend


def _closest(point: Measurement, candidates: list[Published]) -> Published | None:
    """Of several recipes at one place, the same one, or else the best."""
    return max(candidates, key=lambda found: (found[0].key == point.key, found[0].throughput), default=None)


def _front(points: list[Measurement]) -> list[tuple[float, float]]:
    pairs = [(point.interactivity or 0, point.throughput) for point in points]
    return [pairs[index] for index in front(pairs)]


def _percent(value: float | None, baseline: float | None) -> float | None:
    # Rounded, so that a fall of exactly the tolerance is not beyond it.
    return round(100 * (value / baseline - 1), 6) if value and baseline else None


def describe(
    comparisons: list[PointComparison], dropped: list[Measurement], tolerance: float, severity: Severity
) -> Outcome:
    """`severity` is that of a regression."""
    tally, findings = Counter(item.verdict(tolerance) for item in comparisons), _dropped_findings(dropped)
    if regressions := tally["regression"]:
        message = (
            f"{count(regressions, 'point')} fell by more than {tolerance:g}% in throughput or interactivity."
        )
        findings.append(severity("regression", message))
    fields = {
        "tolerance": tolerance,
        "regressions": regressions,
        "points": [_as_json(item, tolerance) for item in comparisons],
        "dropped": [_identity(point) for point in dropped],
    }
    return Outcome(
        findings, [_summary(comparisons, tally, tolerance), *_tables(comparisons, tolerance)], fields
    )


def _summary(comparisons: list[PointComparison], tally: Counter[str], tolerance: float) -> str:
    runs = sorted({str(item.baseline[1].source_run) for item in comparisons if item.baseline})
    if not runs:
        return f"No published point matches any of the run's {count(len(comparisons), 'point')}."
    return (
        f"{count(len(comparisons), 'point')} against run {listing(runs)}: {tally['regression']} worse, "
        f"{tally['improved']} better, {tally['same']} within {tolerance:g}%, {tally['new']} new."
    )


def _tables(comparisons: list[PointComparison], tolerance: float) -> list[Block]:
    """One for each curve. If they cannot all fit, the rows that matter most."""
    by_claim = sorted(enumerate(comparisons), key=lambda item: _VERDICTS.index(item[1].verdict(tolerance)))
    rows: dict[str, list[list[object]]] = defaultdict(list)
    for _, item in sorted(by_claim[:_MOST_ROWS], key=lambda item: item[0]):
        rows[_curve(item.point)].append(_row(item, tolerance))
    blocks: list[Block] = [Table(_HEADERS, members, title) for title, members in rows.items()]
    if (more := len(comparisons) - _MOST_ROWS) > 0:
        blocks.append(f"Not shown: {count(more, 'point')}. `--format json` gives them all.")
    return blocks


def _row(item: PointComparison, tolerance: float) -> list[object]:
    point, verdict = item.point, item.verdict(tolerance)
    old = item.baseline[0] if item.baseline else None
    return [
        point.setup,
        point.conc,
        _cell(point.throughput, old and old.throughput, item.throughput_change),
        _cell(point.interactivity, old and old.interactivity, item.interactivity_change),
        "" if item.front_change is None else f"{item.front_change:+z.1f}%",
        "▼ REGRESSION" if verdict == "regression" else verdict,
    ]


def _cell(value: float | None, old: float | None, change: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.1f}" if change is None else f"{old:,.1f} → {value:,.1f} ({change:+z.1f}%)"


def _curve(point: Measurement) -> str:
    config = point.config
    return f"{config.model} {config.precision} on {config.hardware} with {config.framework}, {point.sequence}"


def _dropped_findings(dropped: list[Measurement]) -> list[Finding]:
    if not dropped:
        return []
    examples = listing((f"{_curve(point)} ({point.setup}, conc {point.conc})" for point in dropped), 3)
    message = (
        f"Ingesting this run would drop {count(len(dropped), 'published point')} that it lacks: {examples}."
    )
    fix = "Sweep the whole curve, or keep its image and mark the entry `append-only`."
    return [warning("dropped-points", message, fix=fix)]


def _identity(point: Measurement) -> dict[str, Any]:
    names = {name: getattr(point.config, name) for name in ("model", "hardware", "framework", "precision")}
    return names | {"sequence": point.sequence, "setup": point.setup, "conc": point.conc}


def _as_json(item: PointComparison, tolerance: float) -> dict[str, Any]:
    def measured(point: Measurement) -> dict[str, float | None]:
        return {"throughput": point.throughput, "interactivity": point.interactivity}

    change = {
        "throughput": item.throughput_change,
        "interactivity": item.interactivity_change,
        "front": item.front_change,
    }
    baseline = item.baseline and {**measured(item.baseline[0]), "run": item.baseline[1].source_run}
    judged = {"baseline": baseline, "change_percent": change, "result": item.verdict(tolerance)}
    return _identity(item.point) | measured(item.point) | judged


@dataclass(frozen=True)
class Comparer:
    database: Database
    tree: Revision | None
    tolerance: float | None  # in percent; None for the setting
    severity: Severity  # of a regression

    def folder(self, path: Path) -> Outcome:
        settings = load_settings(self.tree)
        results = RunResults(ArtifactFolder(path), settings[NameSettings])
        warnings, points = results.usable(), list(results.points.values())
        if not points:
            raise Refused(
                "The run has no benchmark rows.", fix="`artifacts` judges evals.", rule="no-results"
            )
        with self.database.reading() as connection:
            published = published_points(connection)
        append_only = bool(results.changelog.append_only)
        dropped = dropped_points(points, [point for point, _ in published], append_only=append_only)
        tolerance = settings[ResultSettings].tolerance_percent if self.tolerance is None else self.tolerance
        outcome = describe(compare_points(points, published), dropped, tolerance, self.severity)
        outcome.findings += warnings
        return outcome

    def run(self, github: GitHub, run_id: int) -> Outcome:
        with tempfile.TemporaryDirectory(prefix=f"run-{run_id}-") as scratch:
            if expired := errors_in(download_run(github, run_id, Path(scratch), _NEEDED).findings):
                raise Refused.of(expired)
            outcome = self.folder(Path(scratch))
        return replace(outcome, findings=relative_to(Path(scratch), outcome.findings))
