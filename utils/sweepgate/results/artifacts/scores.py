"""Holds eval rows to their thresholds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from sweepgate.core.findings import Finding, Location, error, note, warning
from sweepgate.core.layout import THRESHOLDS_PATH
from sweepgate.core.scalars import as_fraction
from sweepgate.plan.point import Point
from sweepgate.results.artifacts.evals import Scored
from sweepgate.results.artifacts.row_checks import shown
from sweepgate.results.artifacts.thresholds import Minimum, Thresholds


class EvalVerdict(NamedTuple):
    point: Point
    score: float | None  # the lowest of those that must pass; None if one of them is no score
    minimum: Minimum
    faults: list[str]  # why it does not pass
    shortfall: str | None = None  # such as `5 of 1,319 samples`
    at: Location | None = None

    @property
    def passed(self) -> bool:
        return not self.faults


def judge_eval(point: Point, fields: Mapping[str, Any], thresholds: Thresholds) -> EvalVerdict:
    """`fields` are a row's, or a stored eval's metrics. The model prefix must be as the config writes it."""
    minimum, faults = thresholds.minimum(point.model_prefix, point.task), []
    scores = {name: as_fraction(fields.get(name)) for name in _score_names(fields)}
    for name, score in scores.items():
        if score is None:
            faults.append(f"`{name}` must be a number from 0 to 1, but is {shown(fields, name)}.")
        elif score < minimum.value:
            faults.append(
                f"`{name}` is {score:.4f}, below the minimum of {minimum.value:g} ({minimum.origin})."
            )
    readable = [score for score in scores.values() if score is not None]
    return EvalVerdict(point, min(readable) if len(readable) == len(scores) else None, minimum, faults)


def _score_names(fields: Mapping[str, Any]) -> list[str]:
    """Each score that must pass: the strict and the flexible one alike."""
    names = [name for name in ("em_strict", "em_flexible") if fields.get(name) is not None]
    only_flexible = names == ["em_flexible"] and fields.get("score_name") != "em_strict"
    repeats = any(fields[name] == fields.get("score", fields[name]) for name in names)
    return names if only_flexible or repeats else ["score", *names]


def judge_scored(scored: Scored, thresholds: Thresholds) -> EvalVerdict:
    row = scored.row
    return judge_eval(row.point, row.data, thresholds)._replace(shortfall=scored.shortfall, at=row.at)


def verdict_findings(verdict: EvalVerdict, thresholds: Thresholds) -> Iterator[Finding]:
    point = verdict.point
    if verdict.faults:
        yield error("eval-score", f"{' '.join(verdict.faults)} The eval is {point}.", verdict.at)
    yield from task_findings(thresholds, point.model_prefix, point.task, verdict.at)
    if verdict.shortfall:
        yield partial_run(point.task, verdict.shortfall, verdict.at)


def superseded_finding(verdict: EvalVerdict) -> Finding:
    """A rerun may be luckier than the first try, so a low score is not dropped in silence."""
    message = " ".join(["A later run of this eval replaces it.", *verdict.faults])
    return (warning if verdict.faults else note)("eval-rerun", message, verdict.at)


def score_ranges(verdicts: Iterable[EvalVerdict]) -> Iterator[tuple[str, str, int, str, float]]:
    """For each model and task: how many scores, from lowest to highest, and the minimum."""
    scores = defaultdict(list)
    for point, score, minimum, *_ in verdicts:
        if score is not None:
            scores[point.model_prefix, point.task, minimum.value].append(score)
    for (prefix, task, least), values in scores.items():
        ends = dict.fromkeys(f"{value:.4f}" for value in (min(values), max(values)))
        yield prefix, task, len(values), " to ".join(ends), least


def task_findings(
    thresholds: Thresholds, prefix: str | None, task: str, at: Location | None
) -> Iterator[Finding]:
    """Say when a task is not held to a minimum of its own."""
    if written := thresholds.misspelling(prefix, task):
        message = f"The thresholds name `{written}`, but the eval is `{task}` of `{prefix or 'unknown'}`."
        yield error("thresholds", message, at, fix="Correct the name in the thresholds file.")
    elif thresholds.minimum(prefix, task).origin == "min-score":
        similar = thresholds.similar_task(task)
        fix = f"Add it to {THRESHOLDS_PATH}" + (f", which has `{similar}`." if similar else ".")
        yield warning("thresholds", f"`{task}` has no threshold, so the fallback applies.", at, fix=fix)
    elif written := thresholds.passed_over(prefix, task):
        message = f"`{task}` is held to the default, although `models.{prefix}` has `{written}`."
        yield warning("thresholds", message, at, fix="If that is a slip, correct it in the thresholds file.")


def partial_run(task: str, shortfall: str, at: Location | None) -> Finding:
    message = f"The `{task}` score comes from a partial run: {shortfall}."
    return warning("eval-partial", message, at, fix="Run the eval without a sample limit.")
