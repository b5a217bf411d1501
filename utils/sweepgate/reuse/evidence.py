"""Whether a sweep's results are fit to publish, as `status`, `merge` and `recover` all show it."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from sweepgate.core.change import Change
from sweepgate.core.errors import CannotCheck, Refused, SweepgateError
from sweepgate.core.findings import Finding, Location, warning
from sweepgate.core.git import Commit
from sweepgate.core.github.errors import GitHubError
from sweepgate.core.output import Block, Outcome, Table, Verbatim
from sweepgate.core.output.console import progress
from sweepgate.core.wording import count
from sweepgate.execution.verdicts import ChangeKind, ExecutionComparison
from sweepgate.plan.build import build_plan
from sweepgate.plan.changelog.entries import Entry
from sweepgate.results.artifacts.download import download_run
from sweepgate.results.artifacts.planned import planned_points
from sweepgate.results.artifacts.rows import Point
from sweepgate.results.artifacts.thresholds import load_thresholds
from sweepgate.results.artifacts.validator import validate_folder
from sweepgate.reuse.sweep import SweepRun
from sweepgate.reuse.workspace import Workspace

ARTIFACTS_REJECTED = "artifacts-rejected"
_COVERAGE_RULES = ("missing-point", "unplanned-row")
_MOST_LINES = 40  # of one hunk


@dataclass(frozen=True)
class Results:
    findings: list[Finding]
    rows: dict[str, int] | None = None
    summary: str = "not checked"
    failure: CannotCheck | None = None  # why they could not be checked


def check_results(workspace: Workspace, sweep: SweepRun, source: Commit, entries: Sequence[Entry]) -> Results:
    """Download and validate a run's artifacts. Points that it lacks are a warning: its coverage stands."""
    run_id, thresholds = sweep.run.id, load_thresholds(workspace.main)
    progress(f"Checking the artifacts of run {run_id}.")
    with tempfile.TemporaryDirectory(prefix="sweepgate-") as parent:
        folder = Path(parent, f"run-{run_id}")
        try:
            downloaded = download_run(workspace.github, run_id, folder)
        except Refused as refusal:
            return Results(refusal.findings, summary="refused")
        except GitHubError as failure:
            message = f"The artifacts of run {run_id} were not checked. {failure}"
            return Results([warning("not-verified", message)], failure=failure)
        checked = validate_folder(folder, thresholds, _planned(workspace, source, entries))
    findings = [_named_as_artifact(f, parent) for f in checked.findings if f.rule not in _COVERAGE_RULES]
    if checked.missing:
        message = f"Run {run_id} has no row for {count(checked.missing, 'point')} that the entries now plan."
        findings.append(warning("partial-coverage", message))
    return Results(
        [*sweep.partial_coverage(), *downloaded.findings, *findings], checked.rows, checked.summary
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


@contextmanager
def keeping(outcome: Outcome) -> Iterator[None]:
    """A failure joins the outcome, so that what was learnt or done before it is still shown."""
    try:
        yield
    except SweepgateError as failure:
        outcome.findings += failure.findings
        outcome.exit_code = failure.exit_code


def sweep_text(sweep: SweepRun) -> str:
    run, orphaned = sweep.run, "" if sweep.in_pull else ", orphaned"
    return f"run {run.id}, attempt {run.run_attempt}, {run.conclusion}, on {run.head_sha}{orphaned}"


def execution_text(comparison: ExecutionComparison) -> str:
    identical = sum(file.verdict is ChangeKind.IDENTICAL for file in comparison.files)
    return (
        f"{comparison.verdict}: {identical} of {count(len(comparison.files), 'file')} on the path identical; "
        f"{count(len(comparison.off_path), 'changed file')} off it"
    )


def execution_blocks(comparison: ExecutionComparison) -> list[Block]:
    """The files on the path that differ, then each hunk that a person must judge."""
    differing = [file for file in comparison.files if file.verdict is not ChangeKind.IDENTICAL]
    if not differing:
        return []
    rows = [(file.path, file.verdict, file.origin, file.reason) for file in differing]
    blocks: list[Block] = [Table(("File", "Verdict", "Changed by", "Why"), rows, "Changed since the sweep")]
    for path, hunk in comparison.for_a_person:
        if hunk.text:
            blocks += [f"`{Location(path, hunk.line)}`:", Verbatim(_abridged(hunk.text))]
    return blocks


def _abridged(text: str) -> str:
    lines = text.split("\n")
    if len(lines) <= _MOST_LINES:
        return text
    return "\n".join(
        [*lines[:_MOST_LINES], f"({count(len(lines) - _MOST_LINES, 'more line')} in `--format json`)"]
    )
