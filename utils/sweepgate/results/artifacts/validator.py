"""Decides whether a run's artifacts are fit to publish. It changes nothing."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from sweepgate.core.findings import Finding, Location, Severity, error, errors_in
from sweepgate.core.wording import count
from sweepgate.results.artifacts.benchmarks import BenchmarkCheck
from sweepgate.results.artifacts.coverage import coverage_findings
from sweepgate.results.artifacts.evals import read_evals
from sweepgate.results.artifacts.folder import ArtifactFolder
from sweepgate.results.artifacts.layout import ArtifactKind, artifact_kind
from sweepgate.results.artifacts.row_checks import row_fault, unusable_fields
from sweepgate.results.artifacts.rows import Kind, Point, ResultRow
from sweepgate.results.artifacts.run_stats import run_stats_findings
from sweepgate.results.artifacts.scores import score_findings
from sweepgate.results.artifacts.thresholds import Thresholds

_MOST_OF_A_RULE = 100
_ROWLESS = (ArtifactKind.METADATA, ArtifactKind.NO_RESULTS)


@dataclass(frozen=True)
class RunValidation:
    findings: list[Finding]
    rows: dict[str, int]  # distinct rows: `fixed`, `agentic` and `eval`
    evals: list[ResultRow]
    missing: int  # planned points without a row

    @property
    def passed(self) -> bool:
        return not errors_in(self.findings)

    @property
    def summary(self) -> str:
        return "{fixed} fixed-sequence row(s), {agentic} agentic row(s), {eval} eval row(s)".format(
            **self.rows
        )

    def within(self, folder: Path) -> "RunValidation":
        """With paths that start at the artifact's name, for a folder that will be deleted."""
        return replace(self, findings=relative_to(folder, self.findings))


def relative_to(folder: Path, findings: Iterable[Finding]) -> list[Finding]:
    def short(text: str) -> str:
        return text.replace(f"{folder}/", "").replace(str(folder), "the run")

    return [
        replace(
            finding,
            message=short(finding.message),
            path=short(finding.path) if finding.path and finding.path != str(folder) else None,
            related=tuple(Location(short(place.path), place.line) for place in finding.related),
        )
        for finding in findings
    ]


def validate_folder(path: Path, thresholds: Thresholds, planned: list[Point] | None = None) -> RunValidation:
    """`planned` comes from `planned.planned_points`; with it, every planned point needs a row."""
    folder = ArtifactFolder(path)
    benchmarks = BenchmarkCheck(folder)
    evals = read_evals(folder)
    findings = [*benchmarks.findings, *evals.findings, *filter(None, map(row_fault, evals.rows))]
    findings += score_findings(evals, thresholds)
    eval_rows = [row for row in evals.rows if not unusable_fields(row)]
    found = [*benchmarks.points.items(), *((row.point, row.at) for row in eval_rows)]
    kinds = Counter(point.kind for point, _ in found)
    findings += run_stats_findings(folder, required=kinds[Kind.FIXED] > 0, planned=planned is not None)
    if not found:
        findings.append(no_rows(path))
    if planned is not None:
        findings += coverage_findings(planned, found)
    missing = sum(finding.rule == "missing-point" for finding in findings)
    rows = {kind.value: kinds[kind] for kind in Kind}
    return RunValidation(_abridged([*dict.fromkeys(folder.findings), *findings]), rows, eval_rows, missing)


def no_rows(path: Path) -> Finding:
    """Say what the folder holds instead, as far as its first files show."""
    files = list(islice(path.rglob("[!.]*"), 2000))
    nested = [file.parent for file in files if file.is_dir() and artifact_kind(file.name) not in _ROWLESS]
    if not files:
        cause = "It is empty."
    elif path in nested:
        cause = "Its result artifacts hold no usable row."
    elif nested:
        cause = f"The artifacts are deeper down, in {nested[0]}."
    elif any(file.suffix == ".zip" for file in files):
        cause = "Unpack each zip file into a folder named after its artifact."
    elif any(
        file.suffix == ".json" and artifact_kind(file.parent.name) is not ArtifactKind.METADATA
        for file in files
    ):
        cause = (
            "Its JSON files are in no `bmk_*`, `results_*` or `eval_*` subfolder. "
            "Raw benchmark output becomes a row through utils/process_result.py."
        )
    else:
        cause = "It has no `bmk_*`, `results_*` or `eval_*` subfolder, as when every job failed."
    message = f"The folder has no fixed-sequence, agentic or eval rows. {cause}"
    return error("no-results", message, Location(str(path)))


def _abridged(findings: list[Finding]) -> list[Finding]:
    """One fault can repeat in every row of a run."""
    kept, seen = [], Counter[tuple[Severity, str]]()
    for finding in findings:
        seen[finding.severity, finding.rule] += 1
        if seen[finding.severity, finding.rule] <= _MOST_OF_A_RULE:
            kept.append(finding)
    for (severity, rule), total in seen.items():
        if total > _MOST_OF_A_RULE:
            kept.append(
                severity(rule, f"Not shown: {count(total - _MOST_OF_A_RULE, 'more finding')} like these.")
            )
    return kept
