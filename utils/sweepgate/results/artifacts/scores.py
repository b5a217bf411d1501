"""Holds eval rows to their thresholds."""

from collections.abc import Iterator

from sweepgate.core.findings import Finding, Location, error, note, warning
from sweepgate.results.artifacts.eval_jobs import Scored
from sweepgate.results.artifacts.evals import Evals
from sweepgate.results.artifacts.row_checks import shown
from sweepgate.results.artifacts.rows import ResultRow
from sweepgate.results.artifacts.thresholds import THRESHOLDS_PATH, Thresholds
from sweepgate.results.artifacts.values import as_fraction


def score_findings(evals: Evals, thresholds: Thresholds) -> Iterator[Finding]:
    for scored in evals.current:
        yield from _judge(scored, thresholds)
    for row, _ in evals.superseded:
        # A rerun may be luckier than the first try, so a low score is not dropped in silence.
        faults = list(score_faults(row, thresholds))
        message = " ".join(["A later run of this eval replaces it.", *faults])
        yield (warning if faults else note)("eval-rerun", message, row.at)


def score_faults(row: ResultRow, thresholds: Thresholds) -> Iterator[str]:
    """Why an eval row does not pass."""
    minimum = thresholds.minimum(row.point.model_prefix, row.point.task)
    for name, score in scores_of(row).items():
        if score is None:
            yield f"`{name}` must be a number from 0 to 1, but is {shown(row.data, name)}."
        elif score < minimum.value:
            yield f"`{name}` is {score:.4f}, below the minimum of {minimum.value:g} ({minimum.origin})."


def scores_of(row: ResultRow) -> dict[str, float | None]:
    """Each score that must pass: the strict and the flexible one alike. None stands for a malformed one."""
    names = [name for name in ("em_strict", "em_flexible") if row.data.get(name) is not None]
    only_flexible = names == ["em_flexible"] and row.data.get("score_name") != "em_strict"
    repeats = any(row.data[name] == row.data.get("score", row.data[name]) for name in names)
    names = names if only_flexible or repeats else ["score", *names]
    return {name: as_fraction(row.data.get(name)) for name in names}


def task_findings(thresholds: Thresholds, prefix: str | None, task: str, at: Location) -> Iterator[Finding]:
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


def partial_run(task: str, shortfall: str, at: Location) -> Finding:
    message = f"The `{task}` score comes from a partial run: {shortfall}."
    return warning("eval-partial", message, at, fix="Run the eval without a sample limit.")


def _judge(scored: Scored, thresholds: Thresholds) -> Iterator[Finding]:
    row, point = scored.row, scored.row.point
    if faults := list(score_faults(row, thresholds)):
        yield error("eval-score", f"{' '.join(faults)} The eval is {point}.", row.at)
    yield from task_findings(thresholds, point.model_prefix, point.task, row.at)
    if scored.shortfall:
        yield partial_run(point.task, scored.shortfall, row.at)
