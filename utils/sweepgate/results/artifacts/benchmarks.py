"""Checks a run's benchmark rows: each one alone, and the aggregate against the jobs' own files."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePath

import msgspec

from sweepgate.core.findings import Finding, Location, error, warning
from sweepgate.core.scalars import as_number
from sweepgate.plan.point import Kind, Point
from sweepgate.results.artifacts.folder import ArtifactFolder, json_files
from sweepgate.results.artifacts.layout import BENCHMARK_AGGREGATE, ArtifactKind
from sweepgate.results.artifacts.row_checks import disagreement, duplicate, row_fault, unusable_fields
from sweepgate.results.artifacts.rows import ResultRow, benchmark_row

_COLLECT_AGAIN = "Run the job that collects results again."


class BenchmarkCheck:
    """Rows are not kept, so that a large run fits in memory: `take` gets each with its fault, if any.

    The aggregate is read first, so that a job's own file has the last word. An exact copy is not read again.
    `raw_faults` are those that a job's raw output shows, and hold for every copy of its row.
    """

    def __init__(
        self,
        folder: ArtifactFolder,
        take: Callable[[ResultRow, Finding | None], None],
        raw_faults: Mapping[Point, list[Finding]],
    ) -> None:
        self.findings: list[Finding] = [fault for faults in raw_faults.values() for fault in faults]
        self._raw_faults = raw_faults
        self.points: dict[Point, Location] = {}  # the place of each distinct row
        self.job_files: dict[Point, str] = {}  # where a job uploaded it
        self._take = take
        self._folder = folder
        self.repeats: list[tuple[Point, Finding]] = []
        self.disagreements: dict[Point, Finding] = {}  # between a job's row and the aggregate's
        self.without_raw: dict[Point, Finding] = {}  # agentic rows whose raw output is missing
        if folder.names(ArtifactKind.AGGREGATED_ROWS):
            self._check_against_aggregate()
        else:
            self._check_jobs_alone()
        twice = self._planned_twice()
        self.findings += (f for point, f in self.repeats if f.severity is warning or point not in twice)
        unpaired = _unpaired_traces(folder)
        self.findings += unpaired.values()
        if unpaired:  # rarely, and a large run has very many files
            for point, file in self.job_files.items():
                if finding := unpaired.get(PurePath(file).relative_to(folder.path).parts[0]):
                    self.without_raw[point] = finding

    def _planned_twice(self) -> set[Point]:
        """Points that two different jobs set out to measure. The aggregate may hold either row, or both."""
        return {point for point, finding in self.repeats if finding.severity is warning}

    def _admit_jobs(self) -> None:
        for row in self._folder.job_rows():
            self._admit(row, self.points, of_job=True)

    def _check_jobs_alone(self) -> None:
        self._admit_jobs()
        if any(point.kind is Kind.FIXED for point in self.points):  # a purely agentic run has no aggregate
            message = f"The run has no `{BENCHMARK_AGGREGATE}` artifact; the jobs' own files were read."
            at = Location(str(self._folder.path))
            self.findings.append(warning("missing-artifact", message, at, fix=_COLLECT_AGAIN))

    def _check_against_aggregate(self) -> None:
        rows = self._folder.aggregated_rows()
        has_copies = bool(self._folder.names(ArtifactKind.JOB_ROWS))
        unmatched = {
            _digest(row.data) if has_copies else number: row.point
            for number, row in enumerate(rows)
            if self._admit(row, self.points)
        }
        if self._folder.findings and not self.points:  # it is unreadable, not short of every row
            self._admit_jobs()
            return
        uploaded: dict[Point, Location] = {}
        others = []
        for data, at in self._folder.items(ArtifactKind.JOB_ROWS):
            point = unmatched.pop(_digest(data), None)
            if point and point not in uploaded:
                uploaded[point] = at
                self.job_files[point] = at.path
            elif self._admit(row := benchmark_row(data, at), uploaded, of_job=True):
                others.append(row)
        twice = self._planned_twice() & self.points.keys()
        others = [row for row in others if row.point not in twice]
        self.findings += self._mismatches(others, set(unmatched.values()) - twice)

    def _admit(self, row: ResultRow, seen: dict[Point, Location], *, of_job: bool = False) -> bool:
        """Check a row and add it to `seen`. False if it is there already, or names no point."""
        fault = row_fault(row)
        raw_faults = self._raw_faults.get(row.point) if self._raw_faults else None
        self._take(row, raw_faults[0] if raw_faults and not fault else fault)
        if fault:
            self.findings.append(fault)
            if unusable_fields(row):
                return False
        elif of_job:
            self.job_files[row.point] = row.at.path
        if (first := seen.setdefault(row.point, row.at)) is not row.at:
            self.repeats.append((row.point, duplicate(row.point, row.at, first)))
        return first is row.at

    def _mismatches(self, uploads: list[ResultRow], unmatched: set[Point]) -> Iterator[Finding]:
        """`uploads` have no exact copy in the aggregate, and `unmatched` none among the jobs' files."""
        alike = {point.place: point for point in unmatched} if uploads else {}
        twins: dict[Point, ResultRow] = {}
        for row in sorted(uploads, key=lambda row: row.point not in self.points):
            twin = row.point if row.point in self.points else alike.get(row.point.place)
            if twin and twins.setdefault(twin, row) is row:
                unmatched.discard(twin)
            else:
                self.points[row.point] = row.at
                message = f"The aggregate lacks this row: {row.point}."
                yield error("aggregate-mismatch", message, row.at, fix=_COLLECT_AGAIN)
        if twins:  # only then is the aggregate read a second time
            yield from self._compare_twins(twins)
        # A fixed-sequence row needs no more than the aggregate.
        for point in sorted(point for point in unmatched if point.kind is Kind.AGENTIC):
            message = f"No `bmk_agentic_*` artifact holds this row of the aggregate: {point}."
            finding = error("aggregate-mismatch", message, self.points[point], fix=_COLLECT_AGAIN)
            self.disagreements[point] = finding  # only a job's own file ties a row to its records
            yield finding

    def _compare_twins(self, twins: dict[Point, ResultRow]) -> Iterator[Finding]:
        """`twins` has a job's row under the point of the aggregate's row that it should equal."""
        for row in self._folder.aggregated_rows():
            if original := twins.pop(row.point, None):
                for finding in _differences(row, original):
                    self.disagreements |= {row.point: finding, original.point: finding}
                    yield finding


def _digest(data: object) -> int:
    return hash(msgspec.json.encode(data))


def _differences(aggregated: ResultRow, original: ResultRow) -> list[Finding]:
    here, there = aggregated.measured(), original.measured()
    names = [name for name in {**here, **there} if not _same(here.get(name), there.get(name))]
    names.sort(key=lambda name: isinstance(here.get(name), dict))
    return [disagreement(aggregated, original, names)] if names else []


def _same(one: object, other: object) -> bool:
    """The collector writes null for a number that is not finite, and a number may be quoted."""
    if isinstance(one, dict) and isinstance(other, dict):
        return all(_same(one.get(key), other.get(key)) for key in one | other)
    if isinstance(one, float) or isinstance(other, float):
        return as_number(one) == as_number(other)
    return one == other or str(one) == str(other)


def _unpaired_traces(folder: ArtifactFolder) -> dict[str, Finding]:
    """By artifact. Each `bmk_agentic_X` with a row needs the raw output `agentic_X`, and the reverse."""
    jobs = [name for name in folder.names(ArtifactKind.JOB_ROWS) if name.startswith("bmk_agentic_")]
    expected = {name.removeprefix("bmk_") for name in jobs if json_files(str(folder.path / name))}
    traces = set(folder.names(ArtifactKind.AGENTIC_TRACES))
    findings = {}
    for name in sorted(expected ^ traces):
        present, cause = f"bmk_{name}", f"Its raw output, the artifact `{name}`, is missing."
        if name in traces:
            present, cause = name, f"This raw output has no result row in `bmk_{name}`."
        fix = "Download the whole run, or run the job again."
        findings[present] = error("missing-artifact", cause, Location(str(folder.path / present)), fix=fix)
    return findings
