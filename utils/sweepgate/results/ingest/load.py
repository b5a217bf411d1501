"""The stages of an ingest, in order. Everything that one run writes is one transaction."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import sqlalchemy as sa

from sweepgate.core.errors import Refused, SweepgateError
from sweepgate.core.findings import Finding, error, errors_in, note, warning
from sweepgate.core.github import clock
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.records import WorkflowRun
from sweepgate.core.output import Outcome
from sweepgate.core.output.console import progress
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ResultSettings
from sweepgate.core.wording import count
from sweepgate.plan.point import Kind
from sweepgate.results.artifacts.download import (
    Download,
    downloaded,
    fetch_all,
    live_uploads,
    relative_to,
)
from sweepgate.results.artifacts.layout import CHANGELOG, job_of
from sweepgate.results.database.connection import Database
from sweepgate.results.database.records import ASKED, RunInfo
from sweepgate.results.holds import HOLD_RULES
from sweepgate.results.ingest import notify
from sweepgate.results.ingest.attachments import attached_to
from sweepgate.results.ingest.attribution import attribute, attribution_findings, from_github
from sweepgate.results.ingest.overrides import Override, load_overrides, purge_of
from sweepgate.results.ingest.storing import Stored, store_overrides, store_run
from sweepgate.results.run import Run, of_download, open_folder


@dataclass
class Ingest:
    """`folder` and `run` return a failure as an outcome, once those who wait for it have been told."""

    database: Database
    tree: Revision | None = None  # for the settings and the overrides
    overrides_file: Path | None = None
    sample: bool = False
    announce: bool = True  # to the site and to Slack
    dry: bool = False
    whole_lines: bool = False  # hand each line that the run has points on to the run

    def folder(self, path: Path, run: RunInfo | None = None) -> Outcome:
        """Ingest artifacts that are on disk. It never calls GitHub."""
        given = run or RunInfo()
        return self._announced(
            given.source_run or path,
            lambda: self._load(open_folder(path, self.tree, commit=given.commit_sha), given),
        )

    def run(self, github: GitHub, source: int, merge: int) -> Outcome:
        return self._announced(source, lambda: self._download_and_load(github, source, merge))

    def _download_and_load(self, github: GitHub, source: int, merge: int) -> Outcome:
        source_run = _finished_run(github, source, load_settings(self.tree)[ResultSettings].wait_seconds)
        info = from_github(source_run, source_run if merge == source else github.run(merge))
        overrides = load_overrides(self.tree, self.overrides_file)
        if purge := purge_of(info, overrides):
            return self._purged(info, purge, overrides)
        with downloaded(github, source) as download:
            _complete_download(github, download, source, merge)
            opened = open_folder(download.path, self.tree, commit=info.commit_sha, conclusion=info.conclusion)
            outcome = self._load(of_download(opened, download), info)
        return replace(outcome, findings=relative_to(download.path, outcome.findings))

    def _load(self, run: Run, given: RunInfo) -> Outcome:
        overrides = load_overrides(self.tree, self.overrides_file)
        given = replace(
            given, sample=given.sample or self.sample, replaces=ASKED if self.whole_lines else None
        )
        info = attribute(given, run)
        if purge := purge_of(info, overrides):
            return self._purged(info, purge, overrides)
        fields = _fields(info) | {"skipped": run.contents.skipped, "unmapped": run.contents.unmapped}
        remarks = [*attribution_findings(info, run), *_no_changelog(run), *run.incomplete()]
        findings: list[Finding] = []
        try:
            findings = [*run.require_usable(), *remarks]
            with self._writing() as connection:
                stored = store_run(connection, run, info, overrides, self.tree, with_files=not self.dry)
        except SweepgateError as failure:
            return Outcome([*findings, *failure.findings], [], fields, failure.exit_code)
        findings = [*_verdict(run, stored), *run.contents.remarks(), *remarks, *stored.findings]
        summary = self._summary(info, stored, sum(run.contents.skipped.values()))
        return self._outcome(stored, findings, [summary], fields)

    def _purged(self, info: RunInfo, purge: Override, overrides: list[Override]) -> Outcome:
        with self._writing() as connection:
            stored = store_overrides(connection, overrides, purge, self.tree)
        message = f"Run {info.source_run} was purged on {purge.date}, and is not loaded: {purge.reason}"
        return self._outcome(stored, [note("run-overrides", message), *stored.findings], [], _fields(info))

    @contextmanager
    def _writing(self) -> Iterator[sa.Connection]:
        """A dry run does all the same, and undoes it. It makes no database where there is none."""
        with TemporaryDirectory() as scratch:
            absent = self.dry and not self.database.may_exist
            database = Database(f"{scratch}/results.db") if absent else self.database
            with database.writing(keep=not self.dry) as connection:
                yield connection

    def _outcome(
        self, stored: Stored, findings: list[Finding], last_words: list[str], fields: dict[str, Any]
    ) -> Outcome:
        fields = fields | {"stored": not self.dry} | stored.fields()
        return Outcome([*findings, *stored.drop_findings()], [*stored.tables(), *last_words], fields)

    def _summary(self, info: RunInfo, stored: Stored, skipped: int) -> str:
        rows = "{fixed} fixed-sequence, {agentic} agentic and {eval} eval rows".format(**stored.rows)
        if self.dry:
            return f"Run {info.source_run} has {rows}. Nothing was written."
        return (
            f"Ingested run {info.source_run}: {rows}, {stored.new} new.\n"
            f"{stored.known} already in {self.database}, {stored.updated} of them updated; "
            f"{skipped} skipped; {len(stored.held)} held; {len(stored.dropped)} dropped."
        )

    def _announced(self, name: object, load: Callable[[], Outcome]) -> Outcome:
        try:
            outcome = load()
        except SweepgateError as failure:
            outcome = Outcome(failure.findings, [], _fields(None), failure.exit_code)
        announce = self.announce and not (self.dry or self.sample)
        findings, unmapped = list(outcome.findings), outcome.fields["unmapped"]
        if announce and outcome.fields["stored"]:
            findings += notify.invalidate_cache()
        findings += notify.write_unmapped(unmapped)
        if announce:
            findings += notify.tell_slack(name, unmapped, errors_in(findings))
        return replace(outcome, findings=findings)


def _fields(info: RunInfo | None) -> dict[str, Any]:
    """The JSON of an ingest that has loaded nothing."""
    fields: dict[str, Any] = {
        "rows": {kind.value: 0 for kind in Kind},
        "new": 0,
        "updated": 0,
        "unmapped": {},
    }
    fields |= {"stored": False, "dropped": [], "held": [], "doubted": [], "overrides": []}
    if info is None:
        return fields
    return fields | {"source_run": info.source_run, "attempt": info.attempt, "merge_run": info.merge_run}


def _verdict(run: Run, stored: Stored) -> list[Finding]:
    """That of `artifacts`. A hold's error only warns once an override or an earlier ingest has settled it."""
    causes = {item.held.partition(": ")[0] for item in run.held}
    settled = {*HOLD_RULES, *causes} if run.held and not stored.held else set()
    if "missing-artifact" not in causes:  # such as the run statistics, whose absence costs no row
        settled.add("missing-artifact")
    findings = [
        finding.as_severity(warning) if finding.severity is error and finding.rule in settled else finding
        for finding in run.findings
    ]
    if stored.held and not run.held:  # an earlier ingest knew more, such as the planned duration
        rule, _, cause = stored.held[0].reason.partition(": ")
        message = f"An earlier ingest of this run holds back {count(len(stored.held), 'point')}. {cause}"
        findings.append(error(rule, message, fix="Run the jobs again, or release them in the run overrides."))
    return findings


def _no_changelog(run: Run) -> list[Finding]:
    message = f"There is no `{CHANGELOG}` with both refs and an entry, so the run's name stands in for it."
    return [] if run.changelog.entries else [warning("run-metadata", message)]


def _finished_run(github: GitHub, run_id: int, wait_seconds: float) -> WorkflowRun:
    """A run sends its dispatch just before it ends. One that ingests itself cannot end first."""
    for tick, _ in enumerate(clock.ticks(wait_seconds)):
        run = github.run(run_id)
        if run.finished or str(run_id) == os.environ.get("GITHUB_RUN_ID"):
            break
        if not tick:
            progress(f"Waiting for run {run_id} to end.")
    return run


def _complete_download(github: GitHub, download: Download, source: int, merge: int) -> None:
    if not download.fetched:
        nothing = Refused(f"Run {source} has no unexpired result artifacts.", rule="no-results")
        raise Refused.of([*nothing.findings, *download.findings])
    if merge != source:
        _replace_changelog(github, merge, download.path)
    jobs = set(map(job_of, download.fetched))
    bulky = [upload for upload in live_uploads(download.uploads) if attached_to(upload.name, jobs)]
    fetch_all(github, bulky, download.path)


def _replace_changelog(github: GitHub, merge: int, folder: Path) -> None:
    """The source run's describes the PR as it was then, not what was merged."""
    shutil.rmtree(folder / CHANGELOG, ignore_errors=True)
    uploads = live_uploads(github.artifacts(merge), CHANGELOG)
    if not uploads or fetch_all(github, uploads, folder):
        raise Refused(
            f"The merge run {merge} has no unexpired `{CHANGELOG}` artifact.",
            fix="Name the push run that reused the sweep; `recover` makes one.",
            rule="ingest-attribution",
        )
