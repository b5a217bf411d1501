"""Two jobs' rows for one point: a job that is run again may upload under another name."""

from collections import defaultdict
from collections.abc import Collection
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
        return [
            note("retried-job", f"A later upload replaces this row: {old.point}.", old.at, related=[new.at])
            for old, new in self.replaced
        ]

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
        times = _times(rows, folder, order)
        newest = max(sound, key=lambda row: times[id(row)], default=None) if times else None
        if newest:
            earlier = [row for row in rows if times[id(row)] < times[id(newest)]]
            retries.replaced.extend((row, newest) for row in earlier)
        elif any(row.data != sound[0].data for row in sound):
            retries.undecided[point] = sound
    return retries


def _times(rows: list[ResultRow], folder: ArtifactFolder, order: dict[str, int]) -> dict[int, float]:
    """Each row's age, by the first kind of evidence that tells them all apart. Never by name."""
    attempts = [as_whole(row.data.get("run_attempt")) for row in rows]
    uploads = [order.get(PurePath(row.at.path).relative_to(folder.path).parts[0]) for row in rows]
    finishes = [row.measured_at.timestamp() if row.measured_at else None for row in rows]
    for times in (attempts, uploads, finishes):
        if None not in times and len(set(times)) == len(rows):
            return {id(row): time or 0 for row, time in zip(rows, times, strict=True)}
    return {}
