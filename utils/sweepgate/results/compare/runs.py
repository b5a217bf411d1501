"""Reads a run and the published results, and compares them."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Severity, errors_in
from sweepgate.core.github.client import GitHub
from sweepgate.core.output import Outcome
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.names import NameSettings
from sweepgate.core.settings.results import ResultSettings
from sweepgate.results.artifacts.download import download_run
from sweepgate.results.artifacts.folder import ArtifactFolder
from sweepgate.results.artifacts.layout import Holds
from sweepgate.results.artifacts.validator import relative_to
from sweepgate.results.compare.matching import compare_points, dropped_points
from sweepgate.results.compare.table import describe
from sweepgate.results.database.connection import Database
from sweepgate.results.database.reading import published_points
from sweepgate.results.ingest.results import RunResults

_NEEDED = (Holds.AGGREGATED_ROWS, Holds.JOB_ROWS, Holds.METADATA)


@dataclass(frozen=True)
class Comparer:
    database: Database
    tree: Revision | None
    tolerance: float | None  # in percent; None for the setting
    severity: Severity  # of a regression

    def folder(self, path: Path) -> Outcome:
        settings = load_settings(self.tree)
        results = RunResults(ArtifactFolder(path), settings[NameSettings])
        warnings, points = results.usable(), list(results.points.values())
        if not points:
            raise Refused(
                "The run has no benchmark rows.", fix="`artifacts` judges evals.", rule="no-results"
            )
        with self.database.reading() as connection:
            published = published_points(connection)
        append_only = bool(results.changelog.append_only)
        dropped = dropped_points(points, [point for point, _ in published], append_only=append_only)
        tolerance = settings[ResultSettings].tolerance_percent if self.tolerance is None else self.tolerance
        outcome = describe(compare_points(points, published), dropped, tolerance, self.severity)
        outcome.findings += warnings
        return outcome

    def run(self, github: GitHub, run_id: int) -> Outcome:
        with tempfile.TemporaryDirectory(prefix=f"run-{run_id}-") as scratch:
            if expired := errors_in(download_run(github, run_id, Path(scratch), _NEEDED).findings):
                raise Refused.of(expired)
            outcome = self.folder(Path(scratch))
        return replace(outcome, findings=relative_to(Path(scratch), outcome.findings))
