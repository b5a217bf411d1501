"""Checks a run's benchmark rows: each one alone, and the aggregate against the jobs' own files."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from sweepgate.artifacts.folder import ArtifactFolder, json_files
from sweepgate.artifacts.layout import BENCHMARK_AGGREGATE, Holds
from sweepgate.artifacts.mismatches import disagreement, duplicate
from sweepgate.artifacts.row_checks import missing_fields, row_fault
from sweepgate.artifacts.rows import Kind, Point, Row
from sweepgate.findings import Finding, Location, error, warning

_COLLECT_AGAIN = "Run the job that collects results again."


class _Packed(NamedTuple):
    """A row kept for comparison, in a third of the memory."""

    at: Location
    fields: bytes

    def unpack(self, point: Point) -> Row:
        return Row(point, msgspec.json.decode(self.fields), self.at)


class BenchmarkCheck:
    """One pass over the rows. `points` holds the place of each distinct one."""

    def __init__(self, folder: ArtifactFolder) -> None:
        self.findings: list[Finding] = []
        self.points: dict[Point, Location] = {}
        self._folder = folder
        self._unmatched: dict[Point, _Packed] = {}  # rows of the aggregate that no job's file has yet matched
        self._uploaded: dict[Point, Location] = {}
        self._uncollected: list[tuple[Point, _Packed]] = []
        for row in folder.aggregated_rows():
            if self._is_new(row, self.points):
                self._unmatched[row.point] = _pack(row)
        for row in folder.job_rows():
            self._match(row)
        self.findings += [*self._left_over(), *_unpaired_traces(folder)]

    def _is_new(self, row: Row, seen: dict[Point, Location]) -> bool:
        if fault := row_fault(row):
            self.findings.append(fault)
            if missing_fields(row):
                return False
        if row.point in seen:
            self.findings.append(duplicate(row.point, row.at, seen[row.point]))
            return False
        seen[row.point] = row.at
        return True

    def _match(self, row: Row) -> None:
        packed = _pack(row)
        aggregated = self._unmatched.pop(row.point, None)
        if aggregated and aggregated.fields == packed.fields:
            self._uploaded[row.point] = row.at
        elif not self._is_new(row, self._uploaded):
            return
        elif aggregated:
            self.findings += _differences(aggregated.unpack(row.point), packed.unpack(row.point))
        else:
            self._uncollected.append((row.point, packed))

    def _left_over(self) -> Iterator[Finding]:
        if not self._folder.names(Holds.AGGREGATED_ROWS):
            self.points |= self._uploaded
            if any(point.kind is Kind.FIXED for point in self.points):  # a purely agentic run has none
                message = f"The run has no `{BENCHMARK_AGGREGATE}` artifact; the jobs' own files were read."
                yield warning(
                    "missing-artifact", message, Location(str(self._folder.path)), fix=_COLLECT_AGAIN
                )
            return
        alike = {_setup(point): point for point in self._unmatched}
        for point, packed in self._uncollected:
            if twin := alike.pop(_setup(point), None):
                yield from _differences(self._unmatched.pop(twin).unpack(twin), packed.unpack(point))
            else:
                self.points[point] = packed.at
                message = f"The aggregate lacks this row: {point}."
                yield error("aggregate-mismatch", message, packed.at, fix=_COLLECT_AGAIN)
        for point, packed in self._unmatched.items():
            if point.kind is Kind.AGENTIC:  # a fixed-sequence row needs no more than the aggregate
                message = f"No `bmk_agentic_*` artifact holds this row of the aggregate: {point}."
                yield error("aggregate-mismatch", message, packed.at, fix=_COLLECT_AGAIN)


def _pack(row: Row) -> _Packed:
    return _Packed(row.at, msgspec.json.encode(row.data))


def _setup(point: Point) -> Point:
    return replace(point, image="", model="", recipe_fingerprint="")


def _differences(aggregated: Row, original: Row) -> list[Finding]:
    here, there = aggregated.measured(), original.measured()
    names = [name for name in {**here, **there} if here.get(name) != there.get(name)]
    names.sort(key=lambda name: isinstance(here.get(name), dict))
    return [disagreement(aggregated, original, names)] if names else []


def _unpaired_traces(folder: ArtifactFolder) -> Iterator[Finding]:
    """Each `bmk_agentic_X` that holds a row needs the raw output `agentic_X`, and the reverse."""
    jobs = [name for name in folder.names(Holds.JOB_ROWS) if name.startswith("bmk_agentic_")]
    expected = {name.removeprefix("bmk_") for name in jobs if json_files(str(folder.path / name))}
    traces = set(folder.names(Holds.AGENTIC_TRACES))
    for name in sorted(expected ^ traces):
        present, cause = f"bmk_{name}", f"Its raw output, the artifact `{name}`, is missing."
        if name in traces:
            present, cause = name, f"This raw output has no result row in `bmk_{name}`."
        fix = "Download the whole run, or run the job again."
        yield error("missing-artifact", cause, Location(str(folder.path / present)), fix=fix)
