"""A comparison as tables that fit in a PR comment, and as JSON."""

from collections import Counter, defaultdict
from typing import Any

from sweepgate.core.findings import Finding, Severity, warning
from sweepgate.core.output import Block, Outcome, Table
from sweepgate.core.wording import count, listing
from sweepgate.results.compare.matching import Comparison
from sweepgate.results.database.records import Point

_MOST_ROWS = 100  # GitHub refuses a comment of more than 65,536 characters
_HEADERS = ["Setup", "Conc", "tok/s/GPU", "tok/s/user", "Against front", "Result"]
_VERDICTS = ("regression", "improved", "new", "same")  # in the order of their claim to a row


def describe(
    comparisons: list[Comparison], dropped: list[Point], tolerance: float, severity: Severity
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


def _summary(comparisons: list[Comparison], tally: Counter[str], tolerance: float) -> str:
    runs = sorted({str(item.baseline[1].source_run) for item in comparisons if item.baseline})
    if not runs:
        return f"No published point matches any of the run's {count(len(comparisons), 'point')}."
    return (
        f"{count(len(comparisons), 'point')} against run {listing(runs)}: {tally['regression']} worse, "
        f"{tally['improved']} better, {tally['same']} within {tolerance:g}%, {tally['new']} new."
    )


def _tables(comparisons: list[Comparison], tolerance: float) -> list[Block]:
    """One for each curve. If they cannot all fit, the rows that matter most."""
    by_claim = sorted(enumerate(comparisons), key=lambda item: _VERDICTS.index(item[1].verdict(tolerance)))
    rows: dict[str, list[list[object]]] = defaultdict(list)
    for _, item in sorted(by_claim[:_MOST_ROWS], key=lambda item: item[0]):
        rows[_curve(item.point)].append(_row(item, tolerance))
    blocks: list[Block] = [Table(_HEADERS, members, title) for title, members in rows.items()]
    if (more := len(comparisons) - _MOST_ROWS) > 0:
        blocks.append(f"Not shown: {count(more, 'point')}. `--format json` gives them all.")
    return blocks


def _row(item: Comparison, tolerance: float) -> list[object]:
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


def _curve(point: Point) -> str:
    config = point.config
    return f"{config.model} {config.precision} on {config.hardware} with {config.framework}, {point.sequence}"


def _dropped_findings(dropped: list[Point]) -> list[Finding]:
    if not dropped:
        return []
    examples = listing((f"{_curve(point)} ({point.setup}, conc {point.conc})" for point in dropped), 3)
    message = (
        f"Ingesting this run would drop {count(len(dropped), 'published point')} that it lacks: {examples}."
    )
    fix = "Sweep the whole curve, or keep its image and mark the entry `append-only`."
    return [warning("dropped-points", message, fix=fix)]


def _identity(point: Point) -> dict[str, Any]:
    names = {name: getattr(point.config, name) for name in ("model", "hardware", "framework", "precision")}
    return names | {"sequence": point.sequence, "setup": point.setup, "conc": point.conc}


def _as_json(item: Comparison, tolerance: float) -> dict[str, Any]:
    def measured(point: Point) -> dict[str, float | None]:
        return {"throughput": point.throughput, "interactivity": point.interactivity}

    change = {
        "throughput": item.throughput_change,
        "interactivity": item.interactivity_change,
        "front": item.front_change,
    }
    baseline = item.baseline and {**measured(item.baseline[0]), "run": item.baseline[1].source_run}
    judged = {"baseline": baseline, "change_percent": change, "result": item.verdict(tolerance)}
    return _identity(item.point) | measured(item.point) | judged
