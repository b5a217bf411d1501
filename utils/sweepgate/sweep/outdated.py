"""Finds finished jobs whose scripts have changed since. Only the user knows if that is worth a new run."""

from collections.abc import Mapping, Sequence

from sweepgate.findings import Finding, warning
from sweepgate.matrix.rows import recipe
from sweepgate.readers.revision import Revision
from sweepgate.sweep.folder import Receipt
from sweepgate.sweep.job import Job
from sweepgate.wording import listing


def script_versions(tree: Revision) -> dict[str, str]:
    return {path: tree.entries[path].object_id for path in tree.under("benchmarks") + tree.under("runners")}


def outdated_findings(kept: Sequence[Job], receipts: Mapping[str, Receipt], tree: Revision) -> list[Finding]:
    now = script_versions(tree)
    reached: dict[str, frozenset[str]] = {}  # by recipe, since following a launcher is slow
    changed: set[str] = set()
    for job in kept:
        if edited := {path for path, _ in receipts[job.point].scripts.items() ^ now.items()}:
            if recipe(job.row) not in reached:
                reached[recipe(job.row)] = _files_run(job, tree)
            changed |= edited & reached[recipe(job.row)]
    message = f"Kept results were measured before a change to {listing(sorted(changed))}."
    return [warning("outdated-result", message, fix="Add `--again` to measure them anew.")] if changed else []


def _files_run(job: Job, tree: Revision) -> frozenset[str]:
    from sweepgate.execution.path import row_path

    return frozenset(row_path(tree, job.row).files)
