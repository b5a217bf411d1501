"""A whole sweep: skip what is finished, run the canary, run the rest, collect."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

from sweepgate.core.errors import CannotCheck
from sweepgate.core.findings import Finding
from sweepgate.core.output import Outcome
from sweepgate.core.revision import Revision
from sweepgate.core.wording import listing
from sweepgate.plan.matrix.rows import Row
from sweepgate.plan.model import canary
from sweepgate.results.artifacts.thresholds import load_thresholds
from sweepgate.sweep import summary
from sweepgate.sweep.attempt import Attempt, Ending, State
from sweepgate.sweep.collection import collect
from sweepgate.sweep.folder import OutputFolder
from sweepgate.sweep.job import Job, Options
from sweepgate.sweep.nodes import nodes_for
from sweepgate.sweep.outdated import changed_inputs, superseded
from sweepgate.sweep.outputs import write_step_outputs
from sweepgate.sweep.processes import noting_interrupts
from sweepgate.sweep.schedule import Choices, Schedule


@dataclass
class Sweep:
    rows: Sequence[Row]
    tree: Revision
    folder: OutputFolder
    options: Options
    changelog: Any = None  # the plan's metadata
    in_workflow: bool = False  # one job of many: the workflow chose its node, and collects

    def __post_init__(self) -> None:
        models = sorted({row["model"] for row in self.rows})
        if self.options.model_path and len(models) > 1:
            message = f"`--model-path` is one model's weights, but these jobs serve {listing(models)}."
            raise CannotCheck(message, fix="Sweep one model at a time. They can share `--out`.")

    def preview(self) -> Outcome:
        kept = self._kept()
        jobs = [choices[0] for choices in self._choices]
        return summary.preview(jobs, {ending.job.point for ending in kept}, self.folder)

    def run(self) -> Outcome:
        self.tree.once(load_thresholds)  # a fault there should not wait for the first eval
        choices = self._choices
        with self.folder.in_use(), noting_interrupts() as interrupted:
            kept = self._kept()
            finished = {ending.job.point for ending in kept}
            waiting = [jobs for jobs in choices if jobs[0].point not in finished]
            findings = [*changed_inputs([ending.job for ending in kept], self.folder.receipts(), self.tree)]
            numbers = count(1)
            schedule = Schedule(
                lambda job: Attempt(job, f"[{next(numbers)}/{len(waiting)}]", self.folder, self.tree),
                interrupted,
            )
            self._run_canary_first(waiting, schedule)
            ended = {ending.job.point: ending for ending in (*kept, *schedule.endings)}
            endings = [ended.get(jobs[0].point, Ending(jobs[0], State.NOT_RUN)) for jobs in choices]
            findings += superseded([ending.job for ending in endings], self.folder.receipts())
            findings += self._hand_over(endings)
        return summary.results(endings, findings, self.folder, interrupted=interrupted.is_set())

    @cached_property
    def _choices(self) -> list[Choices]:
        """In the order in which they start."""
        labels = dict.fromkeys(row["runner"] for row in self.rows)
        nodes = {
            label: nodes_for(label, self.options.nodes, self.tree, assigned=self.in_workflow)
            for label in labels
        }
        rows = sorted(self.rows, key=lambda row: row is not self._canary)
        return [[Job(row, node, self.options) for node in nodes[row["runner"]]] for row in rows]

    @cached_property
    def _canary(self) -> Row | None:
        return canary(self.rows) if self.options.canary else None

    def _run_canary_first(self, waiting: list[Choices], schedule: Schedule) -> None:
        if waiting:
            self.folder.snapshot(self.tree)
            if waiting[0][0].row is self._canary:
                schedule.run(waiting[:1], fail_fast=True)
                waiting = [] if schedule.failed else waiting[1:]
            schedule.run(waiting, fail_fast=self.options.fail_fast)

    def _kept(self) -> list[Ending]:
        receipts = {} if self.options.again else self.folder.receipts()
        return [
            Ending(Job(job.row, receipt.node, self.options), State.KEPT, tuple(receipt.results))
            for job, *_ in self._choices
            if (receipt := receipts.get(job.point))
        ]

    def _hand_over(self, endings: list[Ending]) -> list[Finding]:
        if self.in_workflow:
            write_step_outputs(endings[0].job, self.folder.path)
            return []
        return collect(self.folder, endings, self.changelog)
