"""The stages of an ingest, in order. Everything that one run writes is one transaction."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from sweepgate.core.errors import Refused, SweepgateError
from sweepgate.core.findings import Finding, errors_in, note, warning
from sweepgate.core.github import clock
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.records import Artifact, WorkflowRun
from sweepgate.core.output import Outcome, Table
from sweepgate.core.output.console import progress
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ResultSettings
from sweepgate.plan.point import Kind, Point
from sweepgate.results.artifacts.download import Download, downloaded, fetch_all, newest_uploads, relative_to
from sweepgate.results.artifacts.layout import CHANGELOG, job_of
from sweepgate.results.changelog import ChangelogEntry
from sweepgate.results.database import latest
from sweepgate.results.database.connection import Database
from sweepgate.results.database.reading import stored_summary
from sweepgate.results.database.records import RunInfo
from sweepgate.results.database.writing import UNKNOWN_REF, RunWriter
from sweepgate.results.ingest import notify
from sweepgate.results.ingest.attachments import attached_to, store_attachments, store_samples
from sweepgate.results.ingest.attribution import attribute, attribution_findings, from_github
from sweepgate.results.ingest.overrides import (
    Override,
    apply_overrides,
    load_overrides,
    purge_of,
    without_purged,
)
from sweepgate.results.measurements import Measurement, Score
from sweepgate.results.run import Run, of_download, open_folder


class _Stored(NamedTuple):
    new: int = 0
    updated: int = 0
    findings: Sequence[Finding] = ()
    tables: Sequence[Table] = ()


@dataclass
class Ingest:
    """`folder` and `run` return a failure as an outcome, once those who wait for it have been told."""

    database: Database
    tree: Revision | None = None  # for the settings and the overrides
    overrides_file: Path | None = None
    sample: bool = False
    announce: bool = True  # to the site and to Slack
    dry: bool = False

    def folder(self, path: Path, run: RunInfo | None = None) -> Outcome:
        """Ingest artifacts that are on disk. It never calls GitHub."""
        given = run or RunInfo()
        return self._announced(
            given.source_run or path, lambda: self._load(open_folder(path, self.tree), given)
        )

    def run(self, github: GitHub, source: int, merge: int) -> Outcome:
        return self._announced(source, lambda: self._download_and_load(github, source, merge))

    def _download_and_load(self, github: GitHub, source: int, merge: int) -> Outcome:
        source_run = finished_run(github, source, load_settings(self.tree)[ResultSettings].wait_seconds)
        info = from_github(source_run, source_run if merge == source else github.run(merge))
        overrides = load_overrides(self.tree, self.overrides_file)
        if purge := purge_of(info, overrides):
            return self._purged(info, purge, overrides)
        with downloaded(github, source) as download:
            complete_download(github, download, source, merge)
            outcome = self._load(of_download(open_folder(download.path, self.tree), download), info)
        return replace(outcome, findings=relative_to(download.path, outcome.findings))

    def _load(self, run: Run, given: RunInfo) -> Outcome:
        overrides = load_overrides(self.tree, self.overrides_file)
        info = attribute(replace(given, sample=given.sample or self.sample), run)
        if purge := purge_of(info, overrides):
            return self._purged(info, purge, overrides)
        fields = _fields(info) | {"skipped": run.contents.skipped, "unmapped": run.contents.unmapped}
        measurements, unmatched = without_purged(run.contents.measurements, info, overrides)
        findings: list[Finding] = []
        try:
            findings = [*run.require_usable(), *attribution_findings(info), *_no_changelog(run), *unmatched]
            stored = _Stored() if self.dry else self._store(run, info, measurements, overrides)
        except SweepgateError as failure:
            return Outcome([*findings, *failure.findings], [], fields, failure.exit_code)
        kinds = Counter(point.kind for point in measurements) + Counter({Kind.EVAL: len(run.scores)})
        rows = {kind.value: kinds[kind] for kind in Kind}
        return Outcome(
            [*findings, *stored.findings],
            [*stored.tables, self._summary(info, rows, stored, sum(run.contents.skipped.values()))],
            fields | {"rows": rows, "new": stored.new, "updated": stored.updated},
        )

    def _store(
        self, run: Run, info: RunInfo, measurements: Mapping[Point, Measurement], overrides: list[Override]
    ) -> _Stored:
        stand_in = ChangelogEntry(UNKNOWN_REF, info.commit_sha or UNKNOWN_REF, 0, [], info.name or "", "")
        with self.database.writing() as connection:
            writer = RunWriter(connection, info)
            new_points, changed_points = writer.store(Measurement, measurements)
            new_scores, changed_scores = writer.store(Score, run.contents.scores)
            findings = [*store_attachments(writer, run, measurements.values()), *store_samples(writer, run)]
            writer.store_stats(run.contents.job_counts)
            writer.store_changelog(run.changelog.entries or [stand_in])
            apply_overrides(connection, overrides)
            latest.refresh(connection)
            writer.verify(Measurement, measurements)
            writer.verify(Score, run.contents.scores)
            table = stored_summary(connection, writer.run_id)
        tables = [table] if table.rows else []
        return _Stored(new_points + new_scores, changed_points + changed_scores, findings, tables)

    def _purged(self, info: RunInfo, purge: Override, overrides: list[Override]) -> Outcome:
        if not self.dry:
            with self.database.writing() as connection:
                apply_overrides(connection, overrides)
                latest.refresh(connection)
        message = f"Run {info.source_run} was purged on {purge.date}, and is not loaded: {purge.reason}"
        return Outcome([note("run-overrides", message)], [], _fields(info))

    def _summary(self, info: RunInfo, counts: dict[str, int], stored: _Stored, skipped: int) -> str:
        rows = "{fixed} fixed-sequence, {agentic} agentic and {eval} eval rows".format(**counts)
        if self.dry:
            return f"Run {info.source_run} has {rows}. Nothing was written."
        known = sum(counts.values()) - stored.new
        return (
            f"Ingested run {info.source_run}: {rows}, {stored.new} new.\n"
            f"{known} already in {self.database}, {stored.updated} of them updated; {skipped} skipped."
        )

    def _announced(self, name: object, load: Callable[[], Outcome]) -> Outcome:
        try:
            outcome = load()
        except SweepgateError as failure:
            outcome = Outcome(failure.findings, [], _fields(None), failure.exit_code)
        announce = self.announce and not (self.dry or self.sample)
        findings, unmapped = list(outcome.findings), outcome.fields["unmapped"]
        if announce and not outcome.status:
            findings += notify.invalidate_cache()
        findings += notify.write_unmapped(unmapped)
        if announce:
            findings += notify.tell_slack(name, unmapped, errors_in(findings))
        return replace(outcome, findings=findings)


def _fields(info: RunInfo | None) -> dict[str, Any]:
    """The JSON of an ingest that has loaded nothing."""
    fields = {"rows": {kind.value: 0 for kind in Kind}, "new": 0, "updated": 0, "unmapped": {}}
    if info is None:
        return fields
    return fields | {"source_run": info.source_run, "attempt": info.attempt, "merge_run": info.merge_run}


def _no_changelog(run: Run) -> list[Finding]:
    message = f"There is no `{CHANGELOG}` with both refs and an entry, so the run's name stands in for it."
    return [] if run.changelog.entries else [warning("run-metadata", message)]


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
