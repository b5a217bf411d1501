"""A validation as the result of the `artifacts` task."""

from collections import defaultdict
from collections.abc import Iterator

from sweepgate.core.findings import Finding, errors_in
from sweepgate.core.output import Block, Outcome, Table
from sweepgate.core.wording import count
from sweepgate.results.artifacts.rows import Point, ResultRow
from sweepgate.results.artifacts.thresholds import Thresholds
from sweepgate.results.artifacts.validator import RunValidation
from sweepgate.results.artifacts.values import as_number


def summarize(
    validation: RunValidation, thresholds: Thresholds, planned: list[Point] | None, earlier: list[Finding]
) -> Outcome:
    """`earlier` are the findings of the download."""
    findings = [*earlier, *validation.findings]
    blocks: list[Block] = []
    fields: dict[str, object] = {"rows": validation.rows, "coverage": None}
    if scores := list(score_ranges(validation.evals, thresholds)):
        blocks.append(Table(["Model", "Task", "Evals", "Scores", "Minimum"], scores))
    if planned is not None:
        total = len(set(planned))
        fields["coverage"] = {"planned": total, "missing": validation.missing}
        blocks.append(f"{total - validation.missing:,} of {count(total, 'planned point')} present.")
    errors = len(errors_in(findings))
    blocks.append(f"{count(errors, 'error') if errors else 'Sound'}: {validation.summary}.")
    return Outcome(findings, blocks, fields)


def score_ranges(
    evals: list[ResultRow], thresholds: Thresholds
) -> Iterator[tuple[str, str, int, str, float]]:
    """For each model and task: how many scores, from lowest to highest, and the minimum."""
    scores = defaultdict(list)
    for row in evals:
        score = as_number(row.data.get("score", row.data.get("em_strict")))
        if score is not None:
            scores[row.point.model_prefix, row.point.task].append(score)
    for (prefix, task), values in scores.items():
        ends = dict.fromkeys(f"{value:.4f}" for value in (min(values), max(values)))
        yield prefix, task, len(values), " to ".join(ends), thresholds.minimum(prefix, task).value
