"""Sets a run against the published curves."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, Severity, warning
from sweepgate.core.output import Block, Outcome, Table
from sweepgate.core.wording import count, listing
from sweepgate.plan.point import CurveKey, Point
from sweepgate.results.database.connection import Database
from sweepgate.results.database.latest import would_drop
from sweepgate.results.database.reading import published_points
from sweepgate.results.database.records import RunInfo
from sweepgate.results.measurements import Measurement
from sweepgate.results.pareto import front, throughput_at
from sweepgate.results.run import Run

Published = tuple[Measurement, RunInfo]
_MOST_ROWS = 100  # GitHub refuses a comment of more than 65,536 characters
_HEADERS = ["Setup", "Conc", "tok/s/GPU", "tok/s/user", "Against front", "Result"]
_VERDICTS = ("regression", "improved", "new", "same")  # in the order of their claim to a row


@dataclass(frozen=True)
class PointComparison:
    measured: Measurement
    baseline: Published | None
    front_throughput: float | None  # of the published front, at this point's interactivity

    @property
    def throughput_change(self) -> float | None:
        return _percent(self.measured.throughput, self.baseline and self.baseline[0].throughput)

    @property
    def interactivity_change(self) -> float | None:
        return _percent(self.measured.interactivity, self.baseline and self.baseline[0].interactivity)

    @property
    def front_change(self) -> float | None:
        return _percent(self.measured.throughput, self.front_throughput)

    def verdict(self, tolerance: float) -> str:
        changes = [
            change for change in (self.throughput_change, self.interactivity_change) if change is not None
        ]
        if not changes:
            return "new"
        if min(changes) < -tolerance:
            return "regression"
        return "improved" if max(changes) > tolerance else "same"


def compare_points(measured: Iterable[Measurement], published: Sequence[Published]) -> list[PointComparison]:
    """The image and the recipe may differ: changing them is what a PR is for."""
    by_place: dict[Point, list[Published]] = defaultdict(list)
    by_curve: dict[CurveKey, list[Measurement]] = defaultdict(list)
    for old, run in published:
        by_place[old.point.place].append((old, run))
        by_curve[old.point.curve].append(old)
    fronts = {curve: _front(members) for curve, members in by_curve.items()}
    return [
        PointComparison(
            new,
            _closest(new, by_place[new.point.place]),
            throughput_at(fronts.get(new.point.curve, []), new.interactivity or 0),
        )
        for new in sorted(measured, key=lambda new: (new.point.curve, new.point))
    ]


def _closest(new: Measurement, candidates: list[Published]) -> Published | None:
    """Of several recipes at one place, the same one, or else the best."""
    return max(
        candidates,
        key=lambda old: (old[0].point.identity == new.point.identity, old[0].throughput),
        default=None,
    )


def _front(points: list[Measurement]) -> list[tuple[float, float]]:
    pairs = [(point.interactivity or 0, point.throughput) for point in points]
    return [pairs[index] for index in front(pairs)]


def _percent(value: float | None, baseline: float | None) -> float | None:
    # Rounded, so that a fall of exactly the tolerance is not beyond it.
    return round(100 * (value / baseline - 1), 6) if value and baseline else None


def describe(
    comparisons: list[PointComparison], dropped: list[Point], tolerance: float, severity: Severity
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
        "dropped": [_point_json(point) for point in dropped],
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
        rows[_title(item.measured.point)].append(_row(item, tolerance))
    blocks: list[Block] = [Table(_HEADERS, members, title) for title, members in rows.items()]
    if (more := len(comparisons) - _MOST_ROWS) > 0:
        blocks.append(f"Not shown: {count(more, 'point')}. `--format json` gives them all.")
    return blocks


def _row(item: PointComparison, tolerance: float) -> list[object]:
    new, verdict = item.measured, item.verdict(tolerance)
    old = item.baseline[0] if item.baseline else None
    return [
        new.point.setup,
        new.point.conc,
        _cell(new.throughput, old and old.throughput, item.throughput_change),
        _cell(new.interactivity, old and old.interactivity, item.interactivity_change),
        "" if item.front_change is None else f"{item.front_change:+z.1f}%",
        "▼ REGRESSION" if verdict == "regression" else verdict,
    ]


def _cell(value: float | None, old: float | None, change: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.1f}" if change is None else f"{old:,.1f} → {value:,.1f} ({change:+z.1f}%)"


def _title(point: Point) -> str:
    return f"{point.model_prefix} {point.precision} on {point.hw} with {point.framework}, {point.sequence}"


def _dropped_findings(dropped: list[Point]) -> list[Finding]:
    if not dropped:
        return []
    examples = listing((f"{_title(point)} ({point.setup}, conc {point.conc})" for point in dropped), 3)
    message = (
        f"Ingesting this run would drop {count(len(dropped), 'published point')} that it lacks: {examples}."
    )
    fix = "Sweep the whole curve, or keep its image and mark the entry `append-only`."
    return [warning("dropped-points", message, fix=fix)]


def _point_json(point: Point) -> dict[str, Any]:
    place = {"sequence": point.sequence, "setup": point.setup, "conc": point.conc}
    return {"key": point.key or None, **point.family._asdict(), **place}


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
    return _point_json(item.measured.point) | measured(item.measured) | judged


def compare_run(run: Run, database: Database, tolerance: float, severity: Severity) -> Outcome:
    """`tolerance` is in percent, and `severity` is that of a regression."""
    if expired := [finding for finding in run.findings if finding.rule == "artifacts-expired"]:
        raise Refused.of(expired)
    warnings = run.require_usable()
    if not run.measurements:
        raise Refused("The run has no benchmark rows.", fix="`artifacts` judges evals.", rule="no-results")
    with database.reading() as connection:
        published = [item for item in published_points(connection) if not item[1].sample]
        dropped = [point for point, _ in would_drop(connection, run)]
    outcome = describe(compare_points(run.measurements, published), dropped, tolerance, severity)
    return replace(outcome, findings=[*outcome.findings, *warnings])
