"""A comparison in words, tables and JSON."""

from collections import Counter, defaultdict
from typing import Any

from sweepgate.core.findings import Finding, Severity, warning
from sweepgate.core.output import Block, Outcome, Table
from sweepgate.core.settings.sections import NameSettings
from sweepgate.core.wording import count, listing
from sweepgate.plan.point import Point
from sweepgate.results.compare.curves import Comparison, CurveComparison, PointComparison
from sweepgate.results.compare.verdict import CurveVerdict, Estimate
from sweepgate.results.measurements import Measurement, place_json
from sweepgate.results.series import Series

# GitHub refuses a comment of more than 65,536 characters.
_MOST_ROWS, _MOST_CURVES, _MOST_REMARKS = 100, 50, 10
_LEAST_WORTH_SAYING = 0.5  # percent
_POINT_RESULTS = ("regression", "improved", "new", "same")  # in the order of their claim to a row
_TALLIES = {
    CurveVerdict.REGRESSION: "worse",
    CurveVerdict.IMPROVEMENT: "better",
    CurveVerdict.UNCHANGED: "unchanged",
    CurveVerdict.UNKNOWN: "unknown",
}


def describe(comparison: Comparison, names: NameSettings, severity: Severity) -> Outcome:
    """`severity` is that of a regression."""
    tolerance = comparison.tolerance
    regressions = [
        severity("regression", f"{curve.series.full_name(names)}: {reason(curve, tolerance)}")
        for curve in comparison.curves
        if curve.verdict is CurveVerdict.REGRESSION
    ]
    points = [_point_json(item, tolerance) for curve in comparison.curves for item in curve.points]
    fields = {
        "tolerance": tolerance,
        "curves": [_curve_json(curve, tolerance) for curve in comparison.curves],
        "regressions": sum(point["result"] == "regression" for point in points),
        "points": points,
        "dropped": [place_json(point) for point in comparison.dropped],
    }
    blocks = [*verdict_blocks(comparison, names), *point_tables(comparison, names)]
    return Outcome([*regressions[:_MOST_CURVES], *remarks(comparison, names)], blocks, fields)


def headline(comparison: Comparison) -> str:
    if not comparison.curves:
        return "It has no benchmark results."
    tally = Counter(curve.verdict for curve in comparison.curves)
    counts = ", ".join(f"{tally[verdict]} {word}" for verdict, word in _TALLIES.items() if tally[verdict])
    curves = count(len(comparison.curves), "curve")
    text = f"{curves} against the published results, at a tolerance of {comparison.tolerance:g}%: {counts}."
    # No verdict speaks for these, so the first line must.
    apart = {
        "far outside the noise": sum(len(curve.outliers) for curve in comparison.curves),
        "held back": sum(curve.held for curve in comparison.curves),
        "that an ingest would drop": len(comparison.dropped),
    }
    notes = ", ".join(f"{count(number, 'point')} {what}" for what, number in apart.items() if number)
    return f"{text} Look also at {notes}." if notes else text


def reason(curve: CurveComparison, tolerance: float) -> str:
    """The verdict's grounds, in a sentence or two."""
    estimate, judgement, held = curve.judgement.estimate, curve.judgement, curve.held
    if estimate is None:
        if held == len(curve.points):
            return "Every point is held back."
        return "No published point or front can be set against it."
    sentences = [
        f"The {estimate.measure} changed by {_signed(estimate.change)} ({_interval(estimate)}) "
        f"over {count(estimate.points, 'point')}, allowing for {_noise(curve)}."
    ]
    if _machines_matter(estimate):
        measured = _signed(estimate.as_measured)
        sentences.append(
            f"As measured it is {measured}; the difference is put down to faster and slower machines."
        )
    if judgement.outliers:
        fell = f"{count(len(judgement.outliers), 'point')} fell far more than the rest"
        if judgement.bad_machine:
            sentences.append(f"Left out as a likely bad machine: {fell}.")
        else:
            sentences.append(f"{fell}, and no one machine explains it.")
    if estimate.verdict is CurveVerdict.UNKNOWN:
        lacks_points = estimate.high < 0 and estimate.change < -tolerance
        doubt = (
            "The run lacks the points that made it higher."
            if lacks_points
            else "That is too uncertain to tell."
        )
        sentences.append(doubt)
    if held:
        most = ", which is most of what was measured" if curve.is_mostly_held else ""
        sentences.append(f"Not judged: {count(held, 'held point')}{most}.")
    return " ".join(sentences)


def verdict_blocks(comparison: Comparison, names: NameSettings) -> list[Block]:
    blocks: list[Block] = [headline(comparison)]
    if rows := [_verdict_row(curve, names) for curve in comparison.curves[:_MOST_CURVES]]:
        blocks.append(Table(["Verdict", "Curve", "Change", "Interval", "In", "Points", "Noise"], rows))
    return blocks + _not_shown(len(comparison.curves) - _MOST_CURVES, "curve")


def point_tables(comparison: Comparison, names: NameSettings) -> list[Block]:
    """One for each curve. If they cannot all fit, the rows that matter most."""
    points = [(curve, item) for curve in comparison.curves for item in curve.points]
    claims = [_POINT_RESULTS.index(item.result(comparison.tolerance)) for _, item in points]
    chosen = sorted(range(len(points)), key=claims.__getitem__)[:_MOST_ROWS]
    rows: dict[Series, list[list[object]]] = defaultdict(list)
    for curve, item in (points[index] for index in sorted(chosen)):
        rows[curve.series].append(_point_row(item, is_outlier=item in curve.outliers))
    headers = ["Setup", "Conc", "tok/s/GPU", "tok/s/user", "Against front", "Note"]
    blocks: list[Block] = [
        Table(headers, members, series.full_name(names)) for series, members in rows.items()
    ]
    return blocks + _not_shown(len(points) - _MOST_ROWS, "point")


def evals_table(scores: list[dict[str, Any]]) -> Table:
    """`scores` are as the page has them."""
    rows = [
        [
            score["verdict"],
            score["task"],
            f"{score['titles']['model']}, {score['sequence']}, {score['name']}",
            f"{score['setup']}, conc {score['conc']}",
            f"{score['score']:.4f}",
            score["threshold"],
        ]
        for score in scores[:_MOST_REMARKS]
    ]
    title = f"{count(len(scores), 'eval')} did not pass"
    return Table(["Result", "Task", "Curve", "Setup", "Score", "Minimum"], rows, title)


def remarks(comparison: Comparison, names: NameSettings) -> list[Finding]:
    """What needs a look, though it is no regression."""
    findings = []
    for curve in comparison.curves:
        name = curve.series.full_name(names)
        if curve.outliers:
            findings.append(_outlier_finding(curve, name))
        if curve.verdict is CurveVerdict.UNKNOWN and curve.judgement.estimate:
            findings.append(warning("inconclusive", f"{name}: {reason(curve, comparison.tolerance)}"))
    findings = findings[:_MOST_REMARKS]
    if dropped := comparison.dropped:
        places = (f"{Series.of_point(point).full_name(names)} ({_place(point)})" for point in dropped)
        message = f"Ingesting this run would drop {count(len(dropped), 'published point')} that it lacks"
        fix = "Sweep the whole curve, or mark the entry `append-only`."
        findings.append(warning("dropped-points", f"{message}: {listing(places, 3)}.", fix=fix))
    return findings


def _outlier_finding(curve: CurveComparison, name: str) -> Finding:
    falls = (
        f"{_place(item.measured.point)} fell by {-min(item.changes):.0f}% on {_runner(item)}"
        for item in curve.outliers
    )
    message = f"{name}: {listing(falls, 4)}, far outside the noise and unlike the rest of the curve."
    if curve.judgement.bad_machine:
        message += " That is likely a bad machine."
    return warning("outlier", message, fix="Measure it again on another runner before it is published.")


def _not_shown(more: int, noun: str) -> list[Block]:
    return [f"Not shown: {count(more, noun)}. `compare --format json` gives them all."] if more > 0 else []


def _signed(percent: float | None) -> str:
    return "" if percent is None else f"{percent:+z,.1f}%"


def _interval(estimate: Estimate) -> str:
    return f"{_signed(estimate.low)} to {_signed(estimate.high)}"


def _machines_matter(estimate: Estimate) -> bool:
    return abs(estimate.change - estimate.as_measured) >= _LEAST_WORTH_SAYING


def _noise(curve: CurveComparison) -> str:
    percent, repeats = curve.noise
    if repeats:
        return f"noise of {percent:.1f}% in {count(repeats, 'repeat')} on this hardware"
    return f"the default noise of {percent:g}%"


def _runner(item: PointComparison) -> str:
    return item.measured.runner or "an unknown runner"


def _place(point: Point) -> str:
    return f"{point.setup}, conc {point.conc}"


def _verdict_row(curve: CurveComparison, names: NameSettings) -> list[object]:
    verdict = "▼ REGRESSION" if curve.verdict is CurveVerdict.REGRESSION else curve.verdict.value
    start, (percent, repeats) = [verdict, curve.series.full_name(names)], curve.noise
    if not (estimate := curve.judgement.estimate):
        why = "all held" if curve.held == len(curve.points) else "nothing published to compare"
        return [*start, "", "", why, len(curve.points), ""]
    noise = f"{percent:.1f}% ({count(repeats, 'repeat') if repeats else 'default'})"
    change = _signed(estimate.change)
    if _machines_matter(estimate):
        change += f" (measured {_signed(estimate.as_measured)})"
    return [*start, change, _interval(estimate), estimate.measure, estimate.points, noise]


def _point_row(item: PointComparison, *, is_outlier: bool) -> list[object]:
    new, old = item.measured, item.before
    notes = {
        "held": item.measured.held,
        "carried": new.carried_from,
        "new": not old,
        f"normalised interactivity {_signed(item.normalised_change)}": item.normalised_change is not None,
        f"outlier on {_runner(item)}": is_outlier,
    }
    return [
        new.point.setup,
        new.point.conc,
        _cell(new.throughput, old and old.throughput, item.throughput_change),
        _cell(new.interactivity, old and old.interactivity, item.interactivity_change),
        "" if old else _signed(item.front_change),  # a twin is the fairer yardstick
        ", ".join(note for note, applies in notes.items() if applies),
    ]


def _cell(value: float | None, old: float | None, change: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.1f}" if change is None else f"{old:,.1f} → {value:,.1f} ({_signed(change)})"


def _point_json(item: PointComparison, tolerance: float) -> dict[str, Any]:
    def figures(measured: Measurement) -> dict[str, float | None]:
        return {"throughput": measured.throughput, "interactivity": measured.interactivity}

    baseline = item.baseline and {**figures(item.baseline.measurement), "run": item.baseline.run.source_run}
    return {
        **place_json(item.measured.point),
        **figures(item.measured),
        "runner": item.measured.runner or None,
        "held": item.measured.held or None,
        "carried_from": item.measured.carried_from,
        "baseline": baseline,
        "change_percent": {
            "throughput": item.throughput_change,
            "interactivity": item.interactivity_change,
            "normalised": item.normalised_change,
            "front": item.front_change,
        },
        "result": item.result(tolerance),
    }


def _curve_json(curve: CurveComparison, tolerance: float) -> dict[str, Any]:
    series, estimate = curve.series, curve.judgement.estimate
    return {
        **series.family._asdict(),
        "sequence": series.workload,
        "speculation": series.speculation,
        "offloading": series.offloads,
        "verdict": curve.verdict.value,
        "change": estimate and estimate.change,
        "as_measured": estimate and estimate.as_measured,
        "interval": estimate and [estimate.low, estimate.high],
        "measure": estimate and estimate.measure,
        "points": estimate.points if estimate else 0,
        "noise": curve.noise._asdict(),
        "outliers": [
            {
                **place_json(item.measured.point),
                "runner": item.measured.runner or None,
                "change": min(item.changes),
            }
            for item in curve.outliers
        ],
        "reason": reason(curve, tolerance),
    }
