"""Opens a run, from a folder or from GitHub: what it measured, and the one verdict on it.

Every task that reads a run comes through here. If the verdict has no error, an ingest refuses nothing and
skips no row.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, Severity, error, errors_in, warning
from sweepgate.core.github.client import GitHub
from sweepgate.core.output import Block, Outcome, Table
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import NameSettings
from sweepgate.core.wording import count, listing
from sweepgate.plan.point import Kind, Point
from sweepgate.results.agentic.recheck import RAW_FILES, check_raw_output, checked_in_words
from sweepgate.results.artifacts.benchmarks import BenchmarkCheck
from sweepgate.results.artifacts.coverage import PlannedKeys, coverage_findings, distinct
from sweepgate.results.artifacts.download import Download, download_run, downloaded, relative_to
from sweepgate.results.artifacts.evals import read_evals
from sweepgate.results.artifacts.folder import ArtifactFolder, no_rows
from sweepgate.results.artifacts.row_checks import row_fault, unusable_fields
from sweepgate.results.artifacts.run_stats import run_stats_findings, sound_counts
from sweepgate.results.artifacts.scores import (
    EvalVerdict,
    judge_scored,
    score_ranges,
    superseded_finding,
    verdict_findings,
)
from sweepgate.results.artifacts.thresholds import Thresholds, load_thresholds
from sweepgate.results.changelog import RunChangelog, read_changelog
from sweepgate.results.measurements import Measurement, RunContents, Score

_MOST_OF_A_RULE = 100
_FAULTS_OF_THE_WHOLE = ("no-results", "run-metadata")


@dataclass(frozen=True)
class Run:
    folder: ArtifactFolder  # gone, if the run was downloaded only to be read
    findings: list[Finding]  # the verdict
    points: list[Point]  # of each distinct row, sound or not, as the row writes it
    verdicts: list[EvalVerdict]
    contents: RunContents  # the sound rows, under their published names
    changelog: RunChangelog
    planned: int | None  # how many points the plan has, if one was given
    missing: int  # planned points without a row
    raw_checked: int  # agentic rows that were worked out again from their raw records

    @property
    def passed(self) -> bool:
        return not errors_in(self.findings)

    @property
    def measurements(self) -> list[Measurement]:
        return list(self.contents.measurements.values())

    @property
    def scores(self) -> list[Score]:
        return list(self.contents.scores.values())

    @property
    def rows(self) -> dict[str, int]:
        kinds = Counter(point.kind for point in self.points)
        return {kind.value: kinds[kind] for kind in Kind}

    @property
    def summary(self) -> str:
        form = "{fixed} fixed-sequence row(s), {agentic} agentic row(s), {eval} eval row(s)"
        return form.format(**self.rows)

    def require_usable(self) -> list[Finding]:
        """The verdict for a task that goes on with the sound rows: only a fault of the whole run stops it."""
        fatal = [finding for finding in errors_in(self.findings) if finding.rule in _FAULTS_OF_THE_WHOLE]
        others = [finding for finding in self.findings if finding not in fatal]
        warnings = [f.as_severity(warning) if f.severity is error else f for f in others]
        warnings += self.contents.remarks()
        if fatal:
            raise Refused.of([*fatal, *warnings])
        return warnings

    def outcome(self) -> Outcome:
        """The verdict as the `artifacts` task gives it."""
        blocks: list[Block] = []
        coverage = None
        if scores := list(score_ranges(self.verdicts)):
            blocks.append(Table(["Model", "Task", "Evals", "Scores", "Minimum"], scores))
        if self.planned is not None:
            coverage = {"planned": self.planned, "missing": self.missing}
            blocks.append(
                f"{self.planned - self.missing:,} of {count(self.planned, 'planned point')} present."
            )
        raw = {"checked": self.raw_checked, "unchecked": self.rows["agentic"] - self.raw_checked}
        if self.rows["agentic"]:
            blocks.append(checked_in_words(**raw))
        errors = len(errors_in(self.findings))
        blocks.append(f"{count(errors, 'error') if errors else 'Sound'}: {self.summary}.")
        return Outcome(self.findings, blocks, {"rows": self.rows, "coverage": coverage, "raw": raw})


def open_folder(
    path: Path,
    tree: Revision | None,
    planned: Sequence[Point] | None = None,
    *,
    thresholds: Thresholds | None = None,
    with_metrics: bool = True,
) -> Run:
    """Judge by the names and thresholds of `tree`. With `planned`, each of those points needs a row.

    The verdict is the same without metrics, which take most of a large run's memory.
    """
    folder, names = ArtifactFolder(path), load_settings(tree)[NameSettings]
    thresholds = thresholds or load_thresholds(tree)
    changelog = read_changelog(folder, names)
    contents = RunContents(names, PlannedKeys(planned or ()), changelog.evals_only, with_metrics)

    raw = check_raw_output(folder)
    benchmarks = BenchmarkCheck(folder, contents.add_benchmark, raw.faults)
    contents.settle_benchmarks(benchmarks.job_files, path)
    found = list(benchmarks.points.items())
    has_fixed_rows = any(point.kind is Kind.FIXED for point in benchmarks.points)

    evals = read_evals(folder)
    findings = [*changelog.faults, *benchmarks.findings, *evals.findings]
    verdicts = []
    for scored in evals.current:
        row, verdict, fault = scored.row, judge_scored(scored, thresholds), row_fault(scored.row)
        contents.add_eval(row, verdict, fault)
        if fault:
            findings.append(fault)
        findings += verdict_findings(verdict, thresholds)
        if not unusable_fields(row):
            verdicts.append(verdict)
            found.append((row.point, row.at))
    findings += (superseded_finding(judge_scored(scored, thresholds)) for scored in evals.superseded)

    findings += run_stats_findings(folder, required=has_fixed_rows, planned=planned is not None)
    contents.add_job_counts(sound_counts(folder))
    findings += [*contents.findings(), *_nothing_usable(contents, path)]
    if planned is not None:
        findings += coverage_findings(planned, found)
    return Run(
        folder,
        _abridged([*dict.fromkeys(folder.findings), *findings]),
        [point for point, _ in found],
        verdicts,
        contents,
        changelog,
        planned=None if planned is None else len(distinct(planned)),
        missing=sum(finding.rule == "missing-point" for finding in findings),
        raw_checked=len(raw.checked),
    )


def open_github(
    github: GitHub,
    run_id: int,
    tree: Revision | None,
    planned: Sequence[Point] | None = None,
    *,
    thresholds: Thresholds | None = None,
    with_metrics: bool = True,
    keep_in: Path | None = None,
    with_records: bool = False,
) -> Run:
    """As `open_folder`. Unless the download is kept, the findings' paths start at the artifact's name."""
    raw_files = RAW_FILES if with_records else ()
    if keep_in:
        download = download_run(github, run_id, keep_in, raw_files)
        run = open_folder(keep_in, tree, planned, thresholds=thresholds, with_metrics=with_metrics)
        return replace(run, findings=[*download.findings, *run.findings])
    with downloaded(github, run_id, raw_files) as download:
        run = open_folder(download.path, tree, planned, thresholds=thresholds, with_metrics=with_metrics)
    return of_download(run, download)


def of_download(run: Run, download: Download) -> Run:
    """With what the download found, and with no word of its temporary folder."""
    findings = relative_to(download.path, [*download.findings, *run.findings])
    verdicts = [
        verdict._replace(at=at and at._replace(path=at.path.removeprefix(f"{download.path}/")))
        for verdict in run.verdicts
        for at in [verdict.at]
    ]
    return replace(run, findings=findings, verdicts=verdicts)


def _nothing_usable(contents: RunContents, path: Path) -> Iterator[Finding]:
    if contents.measurements or contents.scores:
        return
    finding = no_rows(path)
    if contents.evals_only:
        finding = replace(finding, message="Every changelog entry is evals-only, but there is no valid eval.")
    elif contents.skipped:
        finding = replace(finding, message=f"No row can be used: {listing(contents.skipped)}.")
    yield finding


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
