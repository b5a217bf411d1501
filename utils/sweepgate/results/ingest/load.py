"""The stages of an ingest, in order. Everything that one run writes is one transaction."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from sweepgate.core.errors import SweepgateError
from sweepgate.core.findings import errors_in, note
from sweepgate.core.github.client import GitHub
from sweepgate.core.output import Outcome
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import NameSettings, ResultSettings
from sweepgate.results.artifacts.folder import ArtifactFolder
from sweepgate.results.artifacts.validator import relative_to
from sweepgate.results.database import latest
from sweepgate.results.database.connection import Database
from sweepgate.results.database.records import Measurement, RunInfo, Score
from sweepgate.results.database.writing import RunWriter
from sweepgate.results.ingest import notify
from sweepgate.results.ingest.attachments import store_attachments, store_samples
from sweepgate.results.ingest.attribution import attribute, attribution_findings, from_github
from sweepgate.results.ingest.overrides import (
    Override,
    apply_overrides,
    drop_purged_points,
    load_overrides,
    purge_of,
)
from sweepgate.results.ingest.prepare import finished_run, prepare
from sweepgate.results.ingest.results import RunResults
from sweepgate.results.ingest.verify import require_one_dataset, stored_summary, verify

_NO_ROWS = {"fixed": 0, "agentic": 0, "eval": 0}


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
        run = run or RunInfo()
        return self._reported(run.source_run or path, lambda outcome: self._load(path, run, outcome))

    def run(self, github: GitHub, source: int, merge: int) -> Outcome:
        return self._reported(source, lambda outcome: self._download_and_load(github, source, merge, outcome))

    def _download_and_load(self, github: GitHub, source: int, merge: int, outcome: Outcome) -> None:
        source_run = finished_run(github, source, load_settings(self.tree)[ResultSettings].wait_seconds)
        run = from_github(source_run, source_run if merge == source else github.run(merge))
        with tempfile.TemporaryDirectory(prefix=f"run-{source}-") as scratch:
            folder = Path(scratch)
            if not purge_of(run, load_overrides(self.tree, self.overrides_file)):
                outcome.findings += prepare(github, source, merge, folder)
            with _noting_failure(outcome):
                self._load(folder, run, outcome)
        outcome.findings = relative_to(folder, outcome.findings)

    def _load(self, path: Path, given: RunInfo, outcome: Outcome) -> None:
        overrides = load_overrides(self.tree, self.overrides_file)
        results = RunResults(ArtifactFolder(path), load_settings(self.tree)[NameSettings])
        run = attribute(replace(given, sample=given.sample or self.sample), results)
        outcome.fields |= {"source_run": run.source_run, "attempt": run.attempt, "merge_run": run.merge_run}
        if purge := purge_of(run, overrides):
            message = f"Run {run.source_run} was purged on {purge.date}, and is not loaded: {purge.reason}"
            outcome.findings.append(note("run-overrides", message))
            self._apply_only(overrides)
            return
        outcome.fields |= {"skipped": results.skipped, "unmapped": results.unmapped}
        outcome.findings += [*results.usable(), *attribution_findings(run), *results.changelog.findings()]
        require_one_dataset(results)
        outcome.findings += drop_purged_points(results.points, run, overrides)
        if not self.dry:
            self._store(run, results, overrides, outcome)
        outcome.fields["rows"] = results.counts
        outcome.blocks.append(self._summary(run, results, outcome.fields["new"], outcome.fields["updated"]))

    def _store(self, run: RunInfo, results: RunResults, overrides: list[Override], outcome: Outcome) -> None:
        with self.database.writing() as connection:
            writer = RunWriter(connection, run)
            new_points, changed_points = writer.store(Measurement, results.points)
            new_scores, changed_scores = writer.store(Score, results.scores)
            outcome.findings += [*store_attachments(writer, results), *store_samples(writer, results)]
            writer.store_stats(results.stats)
            writer.store_changelog(results.changelog.entries_for(run))
            apply_overrides(connection, overrides)
            latest.refresh(connection)
            verify(writer, results)
            summary = stored_summary(connection, writer.run_id)
        outcome.fields |= {"new": new_points + new_scores, "updated": changed_points + changed_scores}
        outcome.blocks += [summary] if summary.rows else []

    def _apply_only(self, overrides: list[Override]) -> None:
        if not self.dry:
            with self.database.writing() as connection:
                apply_overrides(connection, overrides)
                latest.refresh(connection)

    def _summary(self, run: RunInfo, results: RunResults, new: int, updated: int) -> str:
        rows = "{fixed} fixed-sequence, {agentic} agentic and {eval} eval rows".format(**results.counts)
        if self.dry:
            return f"Run {run.source_run} has {rows}. Nothing was written."
        known, skipped = sum(results.counts.values()) - new, sum(results.skipped.values())
        return (
            f"Ingested run {run.source_run}: {rows}, {new} new.\n"
            f"{known} already in {self.database}, {updated} of them updated; {skipped} skipped."
        )

    def _reported(self, name: object, load: Callable[[Outcome], None]) -> Outcome:
        outcome = Outcome(fields={"rows": dict(_NO_ROWS), "new": 0, "updated": 0, "unmapped": {}})
        announce = self.announce and not (self.dry or self.sample)
        with _noting_failure(outcome):
            load(outcome)
        if announce and not outcome.status:
            outcome.findings += notify.invalidate_cache()
        outcome.findings += notify.write_unmapped(outcome.fields["unmapped"])
        if announce:
            outcome.findings += notify.tell_slack(
                name, outcome.fields["unmapped"], errors_in(outcome.findings)
            )
        return outcome


@contextmanager
def _noting_failure(outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except SweepgateError as failure:
        outcome.findings += failure.findings
        outcome.exit_code = failure.exit_code
