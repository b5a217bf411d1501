"""Finds results in the folder that no longer match the repository. Only the user knows if that matters."""

from collections.abc import Iterator, Mapping, Sequence

from sweepgate.core.findings import Finding, warning
from sweepgate.core.revision import Revision
from sweepgate.core.wording import count, listing
from sweepgate.plan.matrix.rows import recipe
from sweepgate.sweep.folder import Receipt
from sweepgate.sweep.job import Job


def script_versions(tree: Revision) -> dict[str, str]:
    return {path: tree.entries[path].object_id for path in tree.under("benchmarks") + tree.under("runners")}


def changed_inputs(kept: Sequence[Job], receipts: Mapping[str, Receipt], tree: Revision) -> Iterator[Finding]:
    now = script_versions(tree)
    reached: dict[str, frozenset[str]] = {}  # by recipe, since following a launcher is slow
    changed = {"`--model-path`" for job in kept if receipts[job.point].weights != job.options.weights}
    for job in kept:
        if edited := {path for path, _ in receipts[job.point].scripts.items() ^ now.items()}:
            if recipe(job.row) not in reached:
                reached[recipe(job.row)] = _files_run(job, tree)
            changed |= edited & reached[recipe(job.row)]
    if changed:
        message = f"Kept results were measured before a change to {listing(sorted(changed))}."
        yield warning("outdated-result", message, fix="Add `--again` to measure them anew.")


def superseded(jobs: Sequence[Job], receipts: Mapping[str, Receipt]) -> Iterator[Finding]:
    """Results of these jobs as they were before, say, a new image. `ingest` would publish both."""
    points, setups = {job.point for job in jobs}, {job.setup for job in jobs}
    if old := [
        receipt for receipt in receipts.values() if receipt.setup in setups and receipt.point not in points
    ]:
        message = (
            f"The folder also holds results of {count(len(old), 'job')} of another version of the config."
        )
        names = sorted(name for receipt in old for name in receipt.artifacts)
        fix = f"To leave them out, use a new `--out`, or remove {listing(names)} and run this again."
        yield warning("outdated-result", message, fix=fix)


def _files_run(job: Job, tree: Revision) -> frozenset[str]:
    from sweepgate.execution.path import row_path

    return frozenset(row_path(tree, job.row).files)
