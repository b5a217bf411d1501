"""Everything that a folder of artifacts gives the database, ready to store, draw or compare."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, Location, warning
from sweepgate.core.settings import SETTINGS_PATH
from sweepgate.core.settings.sections import NameSettings
from sweepgate.core.wording import count, listing
from sweepgate.results.artifacts.evals import read_evals
from sweepgate.results.artifacts.folder import ArtifactFolder
from sweepgate.results.artifacts.layout import ArtifactKind
from sweepgate.results.artifacts.rows import ResultRow
from sweepgate.results.artifacts.run_stats import job_counts
from sweepgate.results.artifacts.validator import no_rows
from sweepgate.results.database.records import AGENTIC, Measurement, Score
from sweepgate.results.ingest.changelog import read_changelog
from sweepgate.results.ingest.mapping import UNKNOWN_HARDWARE, UNKNOWN_MODEL, UNMAPPED_KINDS, RowMapper, Skip

_MOST_FILE_FINDINGS = 20
_MOST_JOBS = 1_000_000
_FIXES = {
    UNKNOWN_MODEL: f"Add it to `names.models` or `names.model-aliases` in {SETTINGS_PATH}.",
    UNKNOWN_HARDWARE: f"Add it to `names.hardware` or `names.hardware-aliases` in {SETTINGS_PATH}.",
}
_encode = msgspec.json.Encoder(order="sorted").encode


def job_of(artifact: str) -> str:
    return artifact.removeprefix("bmk_").removeprefix("agentic_")


class RunResults:
    """A row that cannot be stored is counted and never fatal, so that it cannot displace a good one."""

    def __init__(self, folder: ArtifactFolder, names: NameSettings) -> None:
        self.folder = folder
        self.points: dict[Any, Measurement] = {}
        self.scores: dict[Any, Score] = {}
        self.score_files: dict[Any, Path] = {}
        self.stats: dict[str, tuple[int, int]] = {}  # jobs that succeeded, and all jobs, by hardware
        self.has_samples = False  # rows that are made up, and say so
        self._names, self._mapper = names, RowMapper(names)
        self._skipped: dict[str, dict[object, tuple[str, Location]]] = defaultdict(dict)
        self._replaced: list[Location] = []
        self._by_digest: dict[bytes, Measurement | None] = {}
        self.changelog = read_changelog(folder, names)
        if not self.changelog.evals_only:
            self._read_benchmarks()
        self._read_evals()

    def _read_benchmarks(self) -> None:
        """The aggregate first, so that a job's own file has the last word."""
        for row in self.folder.aggregated_rows():
            self._add_point(row, job="")
        for row in self.folder.job_rows():
            artifact = row.at.path.removeprefix(f"{self.folder.path}/").partition("/")[0]
            self._add_point(row, job_of(artifact))
        for stats, at in self.folder.run_stats():
            for label in stats:
                self._add_stats(label, *job_counts(stats, label), at)

    def _read_evals(self) -> None:
        evals = read_evals(self.folder)
        self.folder.findings += evals.findings
        for row in evals.rows:
            self._digest(row)
            try:
                score = self._mapper.score(row)
            except Skip as skip:
                self._skipped[skip.reason][row.point] = skip.detail, row.at
            else:
                self._replaced += [row.at] if score.key in self.scores else []
                self.scores[score.key], self.score_files[score.key] = score, Path(row.at.path)

    def usable(self) -> list[Finding]:
        """The warnings about these results. Having no results at all is refused."""
        findings = [*self._left_out(), *self._unknown_names()]
        if self.points or self.scores:
            return findings
        refusal = no_rows(self.folder.path)
        if self.changelog.evals_only:
            refusal = replace(
                refusal, message="Every changelog entry is evals-only, but there is no valid eval."
            )
        elif self.skipped:
            refusal = replace(refusal, message=f"No row can be used: {listing(self.skipped)}.")
        raise Refused.of([refusal, *findings])

    @property
    def counts(self) -> dict[str, int]:
        agentic = sum(point.type == AGENTIC for point in self.points.values())
        return {"fixed": len(self.points) - agentic, "agentic": agentic, "eval": len(self.scores)}

    @property
    def skipped(self) -> dict[str, int]:
        return {reason: len(rows) for reason, rows in self._skipped.items()}

    @property
    def unmapped(self) -> dict[str, list[str]]:
        return {kind: sorted(self._mapper.unmapped[kind]) for kind in UNMAPPED_KINDS}

    @property
    def local_id(self) -> str:
        """A name for a run that has none. The same rows give the same name, wherever they lie."""
        return "local-" + hashlib.sha256(b"".join(sorted(self._by_digest))).hexdigest()[:12]

    def _left_out(self) -> Iterator[Finding]:
        files = self.folder.findings
        yield from (finding.as_severity(warning) for finding in files[:_MOST_FILE_FINDINGS])
        if (more := len(files) - _MOST_FILE_FINDINGS) > 0:
            yield warning(
                "skipped-rows", f"The files have {count(more, 'more fault')}; `artifacts` lists all."
            )
        for reason, rows in self._skipped.items():
            detail, at = next(iter(rows.values()))
            message = f"Skipped {count(len(rows), 'row')} ({reason}), such as this one. {detail}"
            yield warning("skipped-rows", message, at, fix=_FIXES.get(reason))
        if self._replaced:
            replacing = count(len(self._replaced), "row")
            message = f"{replacing}, such as this one, replaced another of the same point."
            fix = "`artifacts` names duplicates. Rows that differ only in image or runner label count as one."
            yield warning("skipped-rows", message, self._replaced[0], fix=fix)
        if self.changelog.evals_only and any(
            map(self.folder.names, (ArtifactKind.JOB_ROWS, ArtifactKind.AGGREGATED_ROWS))
        ):
            yield warning("skipped-rows", "Every changelog entry is evals-only, so benchmarks are left out.")

    def _unknown_names(self) -> Iterator[Finding]:
        for kind, values in (self.unmapped | {"metrics": self._unknown_metrics()}).items():
            if values:
                message = f"The settings do not know these {kind}: {listing(f'`{v}`' for v in values)}."
                yield warning("unmapped-name", message, fix=f"Add them to `names.{kind}` in {SETTINGS_PATH}.")

    def _add_point(self, row: ResultRow, job: str) -> None:
        digest = self._digest(row)
        try:
            copy_of = self._by_digest.get(digest)  # most rows arrive twice
            point = self._by_digest[digest] = (
                copy_of._replace(job=job) if copy_of else self._mapper.point(row, job)
            )
        except Skip as skip:
            self._skipped[skip.reason].setdefault(row.point, (skip.detail, row.at))
            return
        earlier = self.points.get(point.key, point)
        if (earlier.image, earlier.metrics) != (point.image, point.metrics):
            self._replaced.append(row.at)
        self.points[point.key] = point

    def _add_stats(self, label: str, succeeded: int, total: int, at: Location) -> None:
        """Clusters of one hardware add up."""
        if not 0 <= succeeded <= total <= _MOST_JOBS:
            message = f"`{label}` needs `n_success` and `total`, the first no larger; it is left out."
            self.folder.findings.append(warning("run-stats", message, at))
        elif hardware := self._names.hardware_of(label):
            before = self.stats.get(hardware, (0, 0))
            self.stats[hardware] = before[0] + succeeded, before[1] + total
        elif total:
            self._mapper.unmapped["hardware"].add(label)

    def _digest(self, row: ResultRow) -> bytes:
        """Also notes the row as seen. An eval's `source` is left out: it depends on where the folder lies."""
        fields = row.data | {"source": None, "isl": row.point.isl, "osl": row.point.osl}
        digest = hashlib.blake2b(_encode(fields), digest_size=16).digest()
        self._by_digest.setdefault(digest)
        self.has_samples |= fields.get("sample") is True
        return digest

    def _unknown_metrics(self) -> list[str]:
        names: set[str] = set().union(*(point.metrics for point in self.points.values()))
        return sorted(
            name for name in names if not any(fnmatchcase(name, known) for known in self._names.metrics)
        )
