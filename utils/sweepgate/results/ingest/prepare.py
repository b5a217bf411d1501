"""What an ingest needs of GitHub beside a run's results: its end, its logs, and the merge run's changelog."""

import os
import shutil
from pathlib import Path

from sweepgate.core.errors import Refused
from sweepgate.core.github import clock
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.records import Artifact, WorkflowRun
from sweepgate.core.output.console import progress
from sweepgate.results.artifacts.download import Download, fetch_all, newest_uploads
from sweepgate.results.artifacts.layout import CHANGELOG, job_of
from sweepgate.results.ingest.attachments import attached_to


def finished_run(github: GitHub, run_id: int, wait_seconds: float) -> WorkflowRun:
    """A run sends its dispatch just before it ends. One that ingests itself cannot end first."""
    for tick, _ in enumerate(clock.ticks(wait_seconds)):
        run = github.run(run_id)
        if run.finished or str(run_id) == os.environ.get("GITHUB_RUN_ID"):
            break
        if not tick:
            progress(f"Waiting for run {run_id} to end.")
    return run


def complete_download(github: GitHub, download: Download, source: int, merge: int) -> None:
    if not download.fetched:
        nothing = Refused(f"Run {source} has no unexpired result artifacts.", rule="no-results")
        raise Refused.of([*nothing.findings, *download.findings])
    if merge != source:
        _replace_changelog(github, merge, download.path)
    jobs = set(map(job_of, download.fetched))
    bulky = [upload for upload in _live(download.uploads) if attached_to(upload.name, jobs)]
    fetch_all(github, bulky, download.path)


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
