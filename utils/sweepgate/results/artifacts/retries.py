"""Two jobs' rows for one point: a job that is run again may upload under another name."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import PurePath
from typing import NamedTuple

from sweepgate.core.findings import Finding, note
from sweepgate.core.scalars import as_whole
from sweepgate.plan.point import Point
from sweepgate.results.artifacts.folder import ArtifactFolder
from sweepgate.results.artifacts.row_checks import row_fault
from sweepgate.results.artifacts.rows import ResultRow


class Retries(NamedTuple):
    replaced: list[tuple[ResultRow, ResultRow]]  # each earlier row, with the one that counts
    undecided: dict[Point, list[ResultRow]]  # sound rows that differ, of which none is known to be the newest

    def findings(self) -> list[Finding]:
        return [replaced_by_retry(old, new) for old, new in self.replaced]

    def without_replaced(self, faults: dict[Point, list[Finding]]) -> dict[Point, list[Finding]]:
        """A fault in the raw output of a job is none of its retry."""
        rows = {
            part
            for old, _ in self.replaced
            for part in PurePath(old.at.path).parts
            if part.startswith("bmk_")
        }
        gone = rows | {name.removeprefix("bmk_") for name in rows}
        return {
            point: [fault for fault in found if gone.isdisjoint(PurePath(fault.path or "").parts)]
            for point, found in faults.items()
        }


def find_retries(folder: ArtifactFolder, points: Collection[Point]) -> Retries:
    """Among the rows of these points. A retry that failed replaces nothing, and keeps its fault."""
    uploads: dict[Point, list[ResultRow]] = defaultdict(list)
    for row in folder.job_rows():
        if row.point in points:
            uploads[row.point].append(row)
    for row in folder.aggregated_rows():
        if row.point in points and all(row.data != other.data for other in uploads[row.point]):
            uploads[row.point].append(row)
    order, retries = folder.upload_order(), Retries([], {})
    for point, rows in uploads.items():
        sound = [row for row in rows if not row_fault(row)]
        ranks = [order.get(PurePath(row.at.path).relative_to(folder.path).parts[0]) for row in rows]
        ordered = _oldest_first(rows, ranks)
        while ordered and row_fault(ordered[-1]):
            ordered.pop()
        if ordered:
            retries.replaced.extend((row, ordered[-1]) for row in ordered[:-1])
        elif any(row.data != sound[0].data for row in sound):
            retries.undecided[point] = sound
    return retries


def newest_row(rows: list[ResultRow]) -> ResultRow | None:
    """Where the rows themselves say."""
    ordered = _oldest_first(rows, [None] * len(rows))
    return ordered[-1] if ordered else None


def replaced_by_retry(old: ResultRow, new: ResultRow) -> Finding:
    return note("retried-job", f"A later upload replaces this row: {old.point}.", old.at, related=[new.at])


def _oldest_first(rows: list[ResultRow], upload_ranks: Sequence[int | None]) -> list[ResultRow]:
    """By the first kind of evidence that tells them all apart, and never by name. Empty if none does."""
    attempts = [as_whole(row.data.get("run_attempt")) for row in rows]
    finishes = [row.measured_at.timestamp() if row.measured_at else None for row in rows]
    for times in (attempts, upload_ranks, finishes):
        if None not in times and len(set(times)) == len(rows):
            return [row for _, row in sorted(zip(times, rows, strict=True), key=lambda pair: pair[0] or 0)]
    return []
