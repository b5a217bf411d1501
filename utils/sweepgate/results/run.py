"""Opens a run, from a folder or from GitHub: what it measured, and the one verdict on it.

Every task that reads a run comes through here. If the verdict has no error, an ingest refuses nothing,
skips no row and holds none back.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, Location, Severity, error, errors_in, warning
from sweepgate.core.output import Block, Outcome, Table
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import NameSettings
from sweepgate.core.wording import count, listing
from sweepgate.plan.configs.patterns import selects
from sweepgate.plan.point import Kind, Point
from sweepgate.results.agentic.recheck import RAW_FILES, check_raw_output, checked_in_words
from sweepgate.results.artifacts.benchmarks import BenchmarkCheck
from sweepgate.results.artifacts.coverage import PlannedPoints, coverage_findings, distinct, missing_evals
from sweepgate.results.artifacts.download import Download, download_run, downloaded, relative_to
from sweepgate.results.artifacts.evals import read_evals
from sweepgate.results.artifacts.folder import ArtifactFolder, no_rows
from sweepgate.results.artifacts.layout import RECEIPT_FILE, ArtifactKind
from sweepgate.results.artifacts.retries import Retries, find_retries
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
from sweepgate.results.changelog import RunChangelog, read_run_changelog
from sweepgate.results.config_keys import may_overlap
from sweepgate.results.contents import RunContents
from sweepgate.results.holds import HOLD_RULES
from sweepgate.results.measurements import Measurement, Score
from sweepgate.results.planned import (
    ConfigSweep,
    SweepState,
    SweptConfigs,
    evals_of_failed_run,
    find_planned,
    gained_since,
    planned_coverage,
    retirements,
    unplanned_sweeps,
)

if TYPE_CHECKING:  # a folder is checked without loading an HTTP library
    from sweepgate.core.github.client import GitHub
    from sweepgate.core.github.records import WorkflowRun

_MOST_OF_A_RULE = 100
_FAULTS_OF_THE_WHOLE = ("no-results", "run-metadata")


@dataclass(frozen=True)
class Run:
    folder: ArtifactFolder  # gone, if the run was downloaded only to be read
    findings: list[Finding]  # the verdict
    points: list[Point]  # of each distinct row, sound or not, as the row writes it
    verdicts: list[EvalVerdict]
    contents: RunContents  # the well-formed rows, under their published names
    changelog: RunChangelog
    planned: int | None  # how many points the plan has, if one was given
    missing: int  # planned points without a row
    sweeps: list[ConfigSweep]  # what it did with each config
    lacking: dict[str, list[Point]]  # by config: its points that the run has no row for
    raw_checked: int  # agentic rows that were worked out again from their raw records

    @property
    def passed(self) -> bool:
        return not errors_in(self.findings)

    @property
    def measurements(self) -> list[Measurement]:
        """The sound ones."""
        return [item for item in self.contents.measurements.values() if not (item.held or item.repeat)]

    @property
    def held(self) -> list[Measurement]:
        return [item for item in self.contents.measurements.values() if item.held and not item.repeat]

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

    def incomplete(self) -> Iterator[Finding]:
        """Configs of which the run has only some points, although it was not meant to append."""
        if self.changelog.append_only:
            return
        for key, points in self.lacking.items():
            message = f"The run lacks {count(len(points), 'point')} of `{key}`, the first being {points[0]}."
            fix = "The config's other published points stay until a complete sweep is ingested."
            yield warning("incomplete-sweep", message, fix=fix)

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
        if self.folder.names(ArtifactKind.VIDEO):
            blocks.append("The video results were not checked.")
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
    commit: str | None = None,
    conclusion: str | None = None,
) -> Run:
    """Judge by the names and thresholds of `tree`. With `planned`, each of those points needs a row.

    The configs that were swept are looked for in the folder, then at `commit` of the tree's repository.
    The verdict is the same without metrics, which take most of a large run's memory.
    """
    folder, settings = ArtifactFolder(path), load_settings(tree)
    thresholds = thresholds or load_thresholds(tree)
    changelog = read_run_changelog(folder, settings[NameSettings])
    configs = find_planned(folder, changelog, tree, commit)
    gained = () if _is_local_sweep(folder) else gained_since(configs.points, changelog, tree)
    swept = [*configs.points, *gained]
    known = PlannedPoints(_together(planned or (), swept))
    read = _read_benchmarks(folder, lambda: RunContents(settings, known, changelog, with_metrics))
    contents, found = read.contents, list(read.points.items())
    has_fixed_rows = any(point.kind is Kind.FIXED for point in read.points)

    evals = read_evals(folder)
    findings = [*changelog.faults, *read.findings, *evals.findings]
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
    for row in evals.unscored:
        contents.add_unscored_eval(row)
    for artifact in evals.unidentified:
        contents.add_unidentified_eval(artifact)
    findings += (superseded_finding(judge_scored(scored, thresholds)) for scored in evals.superseded)

    coverage = planned_coverage(swept, contents.planned_rows, changelog)
    has_all = bool(swept) and not coverage.missing and {p.key for p in swept} <= contents.planned_rows.keys()
    findings += run_stats_findings(folder, required=has_fixed_rows, planned=planned is not None or has_all)
    contents.add_job_counts(sound_counts(folder))
    due = _evals_due(configs, planned, changelog, contents, conclusion)
    for point in missing_evals(due, [*found, *((row.point, row.at) for row in evals.unscored)]):
        contents.add_missing_eval(point)
    findings += [*contents.findings(), *_nothing_usable(contents, changelog, path), *_video_results(folder)]
    if not configs.as_swept:
        coverage = coverage._replace(sweeps=_if_of_this_version(coverage.sweeps, contents))
    may_lack_rows = any(
        finding.rule not in HOLD_RULES for finding in errors_in([*folder.findings, *findings])
    )
    vouched = (
        [] if may_lack_rows or _is_local_sweep(folder) else _vouched_for(contents, changelog, coverage.sweeps)
    )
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
        raw_checked=read.raw_checked,
        sweeps=[*coverage.sweeps, *vouched, *retirements(changelog.retired)],
        lacking=coverage.missing,
    )


def _together(planned: Sequence[Point], swept: Sequence[Point]) -> list[Point]:
    """A plan from a file names no configs, so where the run's own record has its points, that speaks."""
    recorded = {point.place for point in swept}
    return [*swept, *(point for point in planned if point.place not in recorded)]


def _evals_due(
    configs: SweptConfigs,
    planned: Sequence[Point] | None,
    changelog: RunChangelog,
    contents: RunContents,
    conclusion: str | None,
) -> Sequence[Point]:
    """A plan that is not the run's own counts only if a job failed, since a green run had all its evals."""
    failed = conclusion != "success" if conclusion else contents.had_failed_jobs
    if failed and planned:
        return _together(planned, configs.evals)
    if failed and configs.revision:
        jobs = None if conclusion else sum(total for _, total in contents.job_counts.values())
        return evals_of_failed_run(configs.revision, changelog, jobs)
    return configs.evals


class _Benchmarks(NamedTuple):
    contents: RunContents
    points: dict[Point, Location]
    findings: list[Finding]
    raw_checked: int


def _read_benchmarks(folder: ArtifactFolder, new_contents: Callable[[], RunContents]) -> _Benchmarks:
    """Retries are rare, so they are looked for only if a point comes twice. Then the rest is read anew."""
    contents, raw = new_contents(), check_raw_output(folder)
    check = BenchmarkCheck(folder, raw.counting_for(contents.add_benchmark), raw.faults)
    repeats = dict(check.repeats)
    retries = find_retries(folder, repeats) if repeats else Retries([], {})
    remarks = retries.findings()
    if retries.replaced:
        for earlier, newest in retries.replaced:
            folder.leave_out(earlier, of_aggregate_too=earlier.data != newest.data)
        contents = new_contents()
        check = BenchmarkCheck(
            folder, raw.counting_for(contents.add_benchmark), retries.without_replaced(raw.faults)
        )
        remarks += (f for f in repeats.values() if f.severity is warning and f not in check.findings)
    undecided = {
        p: f for p, f in repeats.items() if p in retries.undecided and f in errors_in(check.findings)
    }
    disputed = check.without_raw | check.disagreements | undecided
    contents.settle_benchmarks(check.job_files, folder.path, disputed, retries)
    return _Benchmarks(contents, check.points, [*check.findings, *remarks], len(raw.checked))


def _vouched_for(
    contents: RunContents, changelog: RunChangelog, judged: list[ConfigSweep]
) -> list[ConfigSweep]:
    """The sweeps that look complete, of the configs that no plan has judged."""
    measured = [(item.point, contents.owners(item.point)) for item in contents.measurements.values()]
    sweeps = unplanned_sweeps(measured, changelog, contents.job_counts)
    return [sweep for sweep in sweeps if not any(selects(sweep.key, other.key) for other in judged)]


def _if_of_this_version(sweeps: list[ConfigSweep], contents: RunContents) -> list[ConfigSweep]:
    """For a checkout that is not the run's commit. If it is behind, the run may have had more points."""
    failed = contents.had_failed_jobs
    return [
        sweep._replace(state=SweepState.PARTIAL)
        if failed or any(may_overlap(frozenset([sweep.key]), frozenset([key])) for key in contents.unplanned)
        else sweep
        for sweep in sweeps
    ]


def _is_local_sweep(folder: ArtifactFolder) -> bool:
    """Its statistics count only the jobs that were asked for, which `--conc` may have narrowed."""
    return any(
        (folder.path / name / RECEIPT_FILE).exists() for name in folder.names(ArtifactKind.JOB_ROWS)[:1]
    )


def open_github(
    github: "GitHub",
    source: "WorkflowRun",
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
    opened = partial(
        open_folder,
        tree=tree,
        planned=planned,
        thresholds=thresholds,
        with_metrics=with_metrics,
        conclusion=source.conclusion,
    )
    if keep_in:
        download = download_run(github, source.id, keep_in, raw_files)
        run = opened(keep_in)
        return replace(run, findings=[*download.findings, *run.findings])
    with downloaded(github, source.id, raw_files) as download:
        run = opened(download.path)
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


def _nothing_usable(contents: RunContents, changelog: RunChangelog, path: Path) -> Iterator[Finding]:
    if contents.measurements or contents.scores or (changelog.retired and not changelog.named):
        return
    finding = no_rows(path)
    if contents.evals_only:
        finding = replace(finding, message="Every changelog entry is evals-only, but there is no valid eval.")
    elif contents.skipped:
        finding = replace(finding, message=f"No row can be used: {listing(contents.skipped)}.")
    yield finding


def _video_results(folder: ArtifactFolder) -> Iterator[Finding]:
    if names := folder.names(ArtifactKind.VIDEO):
        message = f"Video results are not checked, and not stored: {listing(names, 3)}."
        fix = "Read the verdict of the run's `validate-video-results` job."
        yield warning("video-results", message, fix=fix)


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
