"""The evidence on a chosen sweep: whether it ran what is merged, and whether its results are sound."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sweepgate.core.change import Change
from sweepgate.core.errors import CannotCheck, Refused
from sweepgate.core.findings import Finding, warning
from sweepgate.core.git import Commit
from sweepgate.core.github.errors import GitHubError
from sweepgate.core.github.records import Pull
from sweepgate.core.output.console import progress
from sweepgate.core.wording import count
from sweepgate.execution.compare import compare_execution
from sweepgate.execution.verdicts import ExecutionComparison, ExecutionVerdict
from sweepgate.plan.build import build_plan
from sweepgate.plan.changelog.entries import Entry
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.model import selected_keys
from sweepgate.results.artifacts.download import download_run
from sweepgate.results.artifacts.planned import planned_points
from sweepgate.results.artifacts.rows import Point
from sweepgate.results.artifacts.thresholds import load_thresholds
from sweepgate.results.artifacts.validator import validate_folder
from sweepgate.reuse.messages import partial_coverage
from sweepgate.reuse.sweep import SweepRun
from sweepgate.reuse.workspace import Workspace

_COVERAGE_RULES = ("missing-point", "unplanned-row")


@dataclass(frozen=True)
class ResultsVerdict:
    findings: Sequence[Finding] = ()
    rows: dict[str, int] | None = None
    summary: str = "not checked"
    failure: CannotCheck | None = None  # why they could not be checked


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
) -> SweepEvidence:
    """Compare what `sweep` ran with what `merged` runs, then check its results.

    `base` is main as `merged` holds it, by default its first parent. Results that describe something else are
    not downloaded, unless `even_if_changed`. Nor are those that an `earlier` look has checked already.
    """
    swept = workspace.swept_commit(sweep, pull)
    keys = selected_keys(entries, load_configs(merged))
    execution = compare_execution(workspace.checkout, swept, merged, keys, base)
    if execution.verdict is ExecutionVerdict.CHANGED and not even_if_changed:
        results = ResultsVerdict()
    elif earlier and earlier.sweep.run == sweep.run and earlier.results.rows:
        results = earlier.results
    else:
        results = _check_results(workspace, sweep, swept, entries)
    return SweepEvidence(sweep, swept, keys, execution, results)


def _check_results(
    workspace: Workspace, sweep: SweepRun, source: Commit, entries: Sequence[Entry]
) -> ResultsVerdict:
    """Points that the run lacks are only a warning: its coverage stands, whatever the planner does today."""
    run_id, thresholds = sweep.run.id, load_thresholds(workspace.main)
    progress(f"Checking the artifacts of run {run_id}.")
    with tempfile.TemporaryDirectory(prefix="sweepgate-") as parent:
        folder = Path(parent, f"run-{run_id}")
        try:
            downloaded = download_run(workspace.github, run_id, folder)
        except Refused as refusal:
            return ResultsVerdict(refusal.findings, summary="refused")
        except GitHubError as failure:
            message = f"The artifacts of run {run_id} were not checked. {failure}"
            return ResultsVerdict([warning("not-verified", message)], failure=failure)
        checked = validate_folder(folder, thresholds, _planned(workspace, source, entries))
    findings = [_named_as_artifact(f, parent) for f in checked.findings if f.rule not in _COVERAGE_RULES]
    if checked.missing:
        message = f"Run {run_id} has no row for {count(checked.missing, 'point')} that the entries now plan."
        findings.append(warning("partial-coverage", message))
    return ResultsVerdict(
        [*partial_coverage(sweep), *downloaded.findings, *findings], checked.rows, checked.summary
    )


def _planned(workspace: Workspace, source: Commit, entries: Sequence[Entry]) -> list[Point]:
    before = workspace.checkout.merge_base(workspace.main, source)
    try:
        return planned_points(build_plan(Change(before, before, source), entries=entries).to_json())
    except Refused:  # the entries may name configs that came after the sweep; the comparison says so
        return []


def _named_as_artifact(finding: Finding, temporary: str) -> Finding:
    """The folder is gone by the time anyone reads the finding."""

    def plain(text: str) -> str:
        return text.replace(f"{temporary}/", "")

    return replace(
        finding,
        message=plain(finding.message),
        path=finding.path and plain(finding.path),
        related=tuple(place._replace(path=plain(place.path)) for place in finding.related),
    )
