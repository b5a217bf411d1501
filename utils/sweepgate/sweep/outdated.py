"""Whether a result in an output folder still stands, by the digests and limits that Actions uses."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from datetime import timedelta
from functools import cached_property

from msgspec.structs import replace

from sweepgate.core.findings import Finding, note, warning
from sweepgate.core.git import Checkout, WorkingTree
from sweepgate.core.github import clock
from sweepgate.core.revision import SUBMODULE, Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import CarrySettings
from sweepgate.core.wording import count, listing
from sweepgate.execution.digest import PointInputs, point_inputs
from sweepgate.execution.file_digests import hashed
from sweepgate.execution.repeatable import why_unrepeatable
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.environment import launcher_path
from sweepgate.sweep.folder import SET_ASIDE, Receipt
from sweepgate.sweep.job import NodeJob


class Sources:
    """What the jobs run from. Ask before they start, since the working tree may be edited while they run."""

    def __init__(self, tree: Revision) -> None:
        self.tree = tree
        self._inputs: dict[str, PointInputs] = {}

    def inputs(self, job: NodeJob) -> PointInputs:
        if job.id not in self._inputs:
            found = point_inputs(self.tree, job.row)
            files = {name: digest + self._edits.get(name, "") for name, digest in found.job.files.items()}
            self._inputs[job.id] = found._replace(job=replace(found.job, files=files))
        return self._inputs[job.id]

    @cached_property
    def _edits(self) -> dict[str, str]:
        """A hash for each submodule with uncommitted edits, which a job runs and no commit id shows."""
        if not isinstance(self.tree, WorkingTree):
            return {}
        found = {}
        for name, entry in self.tree.entries.items():
            if entry.mode == SUBMODULE and (self.tree.file(name) / ".git").exists():
                with closing(Checkout(self.tree.file(name))) as inner:
                    now, committed = inner.working_tree().entries, inner.commit("HEAD").entries
                    if now != committed:
                        found[name] = f" {hashed(repr(sorted(now.items())))}"
        return found

    def noted(self, job: NodeJob) -> PointInputs | None:
        """As they were when `inputs` was asked, if it was."""
        return self._inputs.get(job.id)

    @cached_property
    def scripts(self) -> dict[str, str]:
        tree = self.tree
        return {
            path: tree.entries[path].object_id for path in tree.under("benchmarks") + tree.under("runners")
        }

    def outdated(
        self, jobs: Sequence[NodeJob], receipts: Mapping[str, Receipt], *, resuming: bool
    ) -> dict[str, str]:
        """Why, by job id. The folder's other results count too, since they are collected."""
        chosen = {job.id: job for job in jobs}
        keys = {job.key for job in jobs if job.key}
        reasons = {}
        for point, receipt in receipts.items():
            if job := chosen.get(point):
                reason = self._why_changed(job, receipt, job.options.weights)
                reason = reason or self._why_lapsed(job, receipt, resuming)
            elif receipt.row and jobs:
                # Another config's weights are its own affair.
                weights = jobs[0].options.weights if receipt.key in keys else receipt.weights
                job = NodeJob(receipt.row, receipt.node, jobs[0].options, receipt.key)
                reason = self._why_replaced(job) or self._why_changed(job, receipt, weights)
            else:
                continue
            if reason:
                reasons[point] = reason
        return reasons

    def unchecked(self, jobs: Sequence[NodeJob], receipts: Mapping[str, Receipt]) -> Iterator[Finding]:
        """The first release recorded no row, so only a sweep of the job itself can judge such a result."""
        chosen = {job.id for job in jobs}
        others = (receipt for point, receipt in receipts.items() if not (receipt.row or point in chosen))
        if old := [receipt for receipt in others if receipt.scripts != self.scripts]:
            names = listing(sorted(name for receipt in old for name in receipt.artifacts), 4)
            message = f"Scripts have changed since the folder's results of {count(len(old), 'other job')}."
            yield warning("outdated-result", message, fix=f"Sweep those too, or remove {names}.")

    def _why_replaced(self, job: NodeJob) -> str | None:
        config = load_configs(self.tree).get(job.key) if job.key else None
        is_replaced = config and config.data.get("image") != job.row["image"]
        return "Its config has another image now." if is_replaced else None

    def _why_changed(self, job: NodeJob, receipt: Receipt, weights: str) -> str | None:
        if receipt.weights != weights:
            return "`--model-path` has changed."
        now = self.inputs(job)
        edited = {path for path, _ in receipt.scripts.items() ^ self.scripts.items()}
        differing = (
            {path for path, _ in receipt.files.items() ^ now.job.files.items()} if receipt.files else set()
        )
        if not now.digest or launcher_path(receipt.node) not in now.job.files:
            changed = edited | differing  # what it runs cannot be followed, so any script counts
        elif not receipt.digest:  # a workflow's job records none, nor did earlier releases
            changed = {path for path in edited if path in now.job.files or path not in self.scripts}
        elif receipt.digest == now.digest:
            return None
        else:
            changed = (differing & edited) or differing or {"its row"}  # the most telling names
        return f"What it runs has changed: {listing(sorted(changed), 4)}." if changed else None

    def _why_lapsed(self, job: NodeJob, receipt: Receipt, resuming: bool) -> str | None:
        """A sweep that was cut short goes on where it stopped, even with an image that may have moved."""
        limits = load_settings(self.tree)[CarrySettings]
        days = limits.most_days
        if days and receipt.measured_at and clock.now() - receipt.measured_at > timedelta(days=days):
            return f"It is more than {count(days, 'day')} old."
        if resuming:
            return None
        return why_unrepeatable(self.inputs(job), limits) if days else "`carry.most-days` is 0."


def outdated_findings(
    reasons: Mapping[str, str], jobs: Sequence[NodeJob], receipts: Mapping[str, Receipt]
) -> Iterator[Finding]:
    chosen = {job.id for job in jobs}
    groups: dict[tuple[bool, str], list[Receipt]] = {}
    for point, reason in reasons.items():
        groups.setdefault((point in chosen, reason), []).append(receipts[point])
    for (runs_again, reason), old in groups.items():
        if runs_again:
            yield note(
                "outdated-result", f"An earlier result is not kept, for {count(len(old), 'job')}. {reason}"
            )
        else:
            names = listing(sorted(name for receipt in old for name in receipt.artifacts), 4)
            message = f"An earlier result is left out, for {count(len(old), 'other job')}. {reason}"
            yield warning("outdated-result", message, fix=f"Sweep those too. {SET_ASIDE}/ keeps {names}.")


def superseded(jobs: Sequence[NodeJob], receipts: Mapping[str, Receipt]) -> Iterator[Finding]:
    """Results like these jobs', but perhaps of another arm or config. `ingest` would publish both."""
    points, setups = {job.id for job in jobs}, {job.setup for job in jobs}
    if old := [
        receipt for receipt in receipts.values() if receipt.setup in setups and receipt.point not in points
    ]:
        message = (
            f"The folder also holds results of {count(len(old), 'job')} of another version of the config."
        )
        names = sorted(name for receipt in old for name in receipt.artifacts)
        fix = f"To leave them out, use a new `--out`, or remove {listing(names)} and run this again."
        yield warning("outdated-result", message, fix=fix)
