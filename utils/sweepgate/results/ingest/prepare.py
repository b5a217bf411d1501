"""Fetches a run for ingest: its results, its logs and traces, and the merge run's changelog."""

import os
import shutil
from pathlib import Path

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, warning
from sweepgate.core.github import clock
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.records import Artifact, WorkflowRun
from sweepgate.core.output.console import progress
from sweepgate.results.artifacts.download import RESULTS, download_run, fetch_all, newest_uploads
from sweepgate.results.artifacts.layout import CHANGELOG, ArtifactKind
from sweepgate.results.ingest.attachments import attached_to
from sweepgate.results.ingest.results import job_of


def finished_run(github: GitHub, run_id: int, wait_seconds: float) -> WorkflowRun:
    """A run sends its dispatch just before it ends. One that ingests itself cannot end first."""
    for tick, _ in enumerate(clock.ticks(wait_seconds)):
        run = github.run(run_id)
        if run.finished or str(run_id) == os.environ.get("GITHUB_RUN_ID"):
            break
        if not tick:
            progress(f"Waiting for run {run_id} to end.")
    return run


def prepare(github: GitHub, source: int, merge: int, folder: Path) -> list[Finding]:
    """Fill an empty folder with one subfolder for each artifact."""
    downloaded = download_run(github, source, folder, RESULTS - {ArtifactKind.AGENTIC_TRACES})
    if not downloaded.fetched:
        nothing = Refused(f"Run {source} has no unexpired result artifacts.", rule="no-results")
        raise Refused.of([*nothing.findings, *downloaded.findings])
    if merge != source:
        _replace_changelog(github, merge, folder)
    jobs = set(map(job_of, downloaded.fetched))
    bulky = [upload for upload in _live(downloaded.uploads) if attached_to(upload.name, jobs)]
    fetch_all(github, bulky, folder)
    return [finding.as_severity(warning) for finding in downloaded.findings]


def _replace_changelog(github: GitHub, merge: int, folder: Path) -> None:
    """The source run's describes the PR as it was then, not what was merged."""
    shutil.rmtree(folder / CHANGELOG, ignore_errors=True)
    uploads = [upload for upload in _live(github.artifacts(merge)) if upload.name == CHANGELOG]
    if not uploads or fetch_all(github, uploads, folder):
        raise Refused(
            f"The merge run {merge} has no unexpired `{CHANGELOG}` artifact.",
            fix="Name the push run that reused the sweep; `recover` makes one.",
            rule="ingest-attribution",
        )


def _live(uploads: list[Artifact]) -> list[Artifact]:
    return [upload for upload in newest_uploads(uploads) if not upload.expired]
