"""The evidence on a chosen sweep: whether it ran what is merged, and whether its results are sound."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sweepgate.core.change import Change
from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, error, warning
from sweepgate.core.git import Commit
from sweepgate.core.github.errors import GitHubError
from sweepgate.core.github.records import Pull
from sweepgate.core.output.console import progress
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import RepositorySettings
from sweepgate.core.wording import count, quoted
from sweepgate.execution.compare import compare_execution
from sweepgate.execution.verdicts import ExecutionComparison, ExecutionVerdict
from sweepgate.plan.build import NO_FLAGS, build_plan
from sweepgate.plan.changelog.entries import Entry
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.model import PlanFlags, selected_keys
from sweepgate.plan.point import Kind, Point
from sweepgate.results.artifacts.coverage import distinct, missing_points
from sweepgate.results.artifacts.layout import ArtifactKind, artifact_kind
from sweepgate.results.run import Run, open_github
from sweepgate.reuse.carry_check import carried_findings
from sweepgate.reuse.history import asks_for_video, only_video
from sweepgate.reuse.messages import SWEEP_AGAIN, partial_coverage
from sweepgate.reuse.sweep import RunJobs, SweepRun
from sweepgate.reuse.verdicts import ResultsVerdict, VerdictMemory, verdict_key
from sweepgate.reuse.workspace import Workspace

_COVERAGE_RULES = ("missing-point", "unplanned-row")
_VIDEO_ONLY = ResultsVerdict(
    [warning("video-results", "The entries ask only for videos, which sweepgate does not check.")],
    summary="videos, not checked",
)


@dataclass(frozen=True)
class SweepEvidence:
    sweep: SweepRun
    swept: Commit
    keys: list[str]  # of the configs that the entries name
    execution: ExecutionComparison
    results: ResultsVerdict

    @property
    def changed(self) -> bool:
        """The PR itself changed what runs after the sweep, so the results describe something else."""
        return self.execution.verdict is ExecutionVerdict.CHANGED

    @property
    def drifted(self) -> bool:
        """Main changed what runs, or the comparison proved nothing. A person decides."""
        return self.execution.verdict is ExecutionVerdict.DRIFT

    def to_json(self) -> dict[str, object]:
        return {
            "source": self.sweep.to_json(),
            "execution": self.execution.to_json(),
            "rows": self.results.rows,
        }


def gather_evidence(
    workspace: Workspace,
    pull: Pull,
    sweep: SweepRun,
    entries: Sequence[Entry],
    merged: Commit,
    *,
    base: Commit | None = None,
    earlier: SweepEvidence | None = None,
    even_if_changed: bool = False,
    memory: VerdictMemory | None = None,
) -> SweepEvidence:
    """Compare what `sweep` ran with what `merged` runs, then check its results.

    `base` is main as `merged` holds it, by default its first parent. Results that describe something else are
    not downloaded, unless `even_if_changed`. Nor are those that `earlier` or `memory` has a verdict on.
    """
    swept = workspace.swept_commit(sweep, pull)
    keys = selected_keys(entries, load_configs(merged))
    execution = compare_execution(workspace.checkout, swept, merged, keys, base)
    if execution.verdict is ExecutionVerdict.CHANGED and not even_if_changed:
        results = ResultsVerdict()
    elif earlier and earlier.sweep.run == sweep.run and earlier.results.rows:
        results = earlier.results
    else:
        results = _VIDEO_ONLY
        if not only_video(entries):
            results = _check_results(workspace, pull, sweep, swept, entries, memory, merged)
        if asks_for_video(entries):
            results = replace(results, findings=[*results.findings, *_video_faults(workspace, sweep)])
    return SweepEvidence(sweep, swept, keys, execution, results)


def _check_results(
    workspace: Workspace,
    pull: Pull,
    sweep: SweepRun,
    swept: Commit,
    entries: Sequence[Entry],
    memory: VerdictMemory | None,
    merged: Commit,
) -> ResultsVerdict:
    """By main's names and thresholds, so that a PR cannot lower the bar for itself."""
    run_id, planned = sweep.run.id, _planned(workspace, swept, entries)
    outside = not sweep.in_pull and sweep.foreign is not None
    forced = load_settings(workspace.main)[RepositorySettings].force_label in pull.label_names
    key = verdict_key(workspace, sweep, [outside, planned, forced, sweep.pinned]) if memory else ""
    if memory and (known := memory.recall(key, sweep)):
        return known
    progress(f"Checking the artifacts of run {run_id}.")
    try:
        run = open_github(workspace.github, sweep.run, workspace.main, planned, with_metrics=False)
        carried = list(carried_findings(workspace, pull, sweep, merged, entries, run.contents.carried))
    except Refused as refusal:
        return ResultsVerdict(refusal.findings)
    except GitHubError as failure:
        message = f"The artifacts of run {run_id} were not checked. {failure}"
        return ResultsVerdict([warning("not-verified", message)], failure=failure)
    # Today's planner may select other points than the sweep's did. The sweep's coverage stands.
    findings = [finding for finding in run.findings if finding.rule not in _COVERAGE_RULES]
    if outside and run.missing == run.planned:
        message = f"Run {run_id} has a row for none of the points that the entries plan."
        findings.append(error("outside-source", message, fix="Pin a run that swept these configs."))
    elif run.missing and (narrowed := _narrowed(workspace, sweep, swept, entries, run, planned)):
        findings.append(narrowed)
    elif run.missing:
        message = f"Run {run_id} has no row for {count(run.missing, 'point')} that the entries now plan."
        findings.append(warning("partial-coverage", message))
    findings = [*partial_coverage(sweep), *findings, *carried]
    receipt = memory.keep(key, findings, run) if memory else ""
    return ResultsVerdict(findings, run.rows, run.summary, run, receipt=receipt)


def _narrowed(
    workspace: Workspace,
    sweep: SweepRun,
    swept: Commit,
    entries: Sequence[Entry],
    run: Run,
    planned: Sequence[Point],
) -> Finding | None:
    """A run keeps no record of the labels that it ran under, and the PR may have others by now."""
    wanted, found, run_id = _benchmarks(planned), _benchmarks(run.points), sweep.run.id
    fix = "Pin a run of the full sweep, or sweep the PR again."
    if wanted and not found:
        return error("partial-coverage", f"Run {run_id} has none of the benchmarks, only evals.", fix=fix)
    if sweep.pinned or len(found) >= len(wanted):
        return None
    trimmed = _benchmarks(_planned(workspace, swept, entries, PlanFlags(trim_conc=True)))
    if len(found) != len(trimmed) or missing_points(trimmed, found):
        return None
    message = (
        f"Run {run_id} was a trimmed sweep: it has {len(found)} of {count(len(wanted), 'benchmark point')}."
    )
    return error("partial-coverage", message, fix=f"{fix} To publish only those points, pin this run.")


def _benchmarks(points: Sequence[Point]) -> list[Point]:
    return distinct(point for point in points if point.kind is not Kind.EVAL)


def _video_faults(workspace: Workspace, sweep: SweepRun) -> Iterator[Finding]:
    """We open no video. But the push run checks them as the sweep did, and fails whole if that does."""
    names, run = workspace.policy.jobs, sweep.run
    videos = [one for one in sweep.results if artifact_kind(one.name) is ArtifactKind.VIDEO]
    if not videos or any(one.expired for one in videos):
        yield error(
            "video-results", f"Run {run.id} lacks video results that the entries ask for.", fix=SWEEP_AGAIN
        )
    elif not any(
        job.succeeded for job in RunJobs.of(workspace.github, run, names).named(*names.validate_video)
    ):
        message = f"Run {run.id} did not pass its own check of the videos, {quoted(names.validate_video)}."
        yield error("video-results", message, fix="Re-run its failed jobs.")


def _planned(
    workspace: Workspace, swept: Commit, entries: Sequence[Entry], flags: PlanFlags = NO_FLAGS
) -> Sequence[Point]:
    before = workspace.checkout.merge_base(workspace.main, swept)
    try:
        return build_plan(Change(before, before, swept), flags, entries).points
    except Refused:  # the entries may name configs that came after the sweep; the comparison says so
        return []
