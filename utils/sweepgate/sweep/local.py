"""A whole sweep on this machine: skip what is finished, run the canary, run the rest, collect."""

import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from threading import Event
from typing import Any

from sweepgate.core.errors import CannotCheck
from sweepgate.core.findings import Finding
from sweepgate.core.output import Outcome
from sweepgate.core.output.actions import write_step_outputs
from sweepgate.core.output.console import progress
from sweepgate.core.revision import Revision
from sweepgate.core.wording import listing
from sweepgate.plan.model import canary
from sweepgate.plan.rows import Row
from sweepgate.results.artifacts.collect import collect_benchmarks, collect_evals
from sweepgate.results.artifacts.json_files import write_json
from sweepgate.results.artifacts.layout import (
    BENCHMARK_AGGREGATE,
    CHANGELOG_FILE,
    EVAL_AGGREGATE,
    RUN_STATS,
    SWEEP_PLAN,
)
from sweepgate.results.artifacts.run_stats import count_jobs
from sweepgate.results.artifacts.thresholds import load_thresholds
from sweepgate.results.planned import write_swept_configs
from sweepgate.sweep import summary
from sweepgate.sweep.attempt import Attempt, JobResult, JobStatus
from sweepgate.sweep.folder import OutputFolder
from sweepgate.sweep.job import JobOptions, NodeJob
from sweepgate.sweep.launch import noting_interrupts
from sweepgate.sweep.outdated import Sources, outdated_findings, superseded
from sweepgate.sweep.selection import KeyedRow, nodes_for

Choices = Sequence[NodeJob]  # one row, on each node that may run it
POLL_SECONDS = 0.05
_FINISHED = (JobStatus.DONE, JobStatus.KEPT)


def _collect(folder: OutputFolder, results: Sequence[JobResult], changelog: Any) -> list[Finding]:
    """Everything in the folder counts, so one folder can gather several sweeps."""
    jobs = [(receipt.label, "success") for receipt in folder.receipts().values()]
    jobs += [(result.job.row["runner"], "failure") for result in results if result.state is JobStatus.FAILED]
    if not jobs:
        return []
    write_json(folder.path / RUN_STATS / "run_stats.json", count_jobs((label for label, _ in jobs), jobs))
    write_json(folder.path / CHANGELOG_FILE, changelog)
    aggregates = {
        folder.path / BENCHMARK_AGGREGATE / "agg_bmk.json": collect_benchmarks(folder.path),
        folder.path / EVAL_AGGREGATE / "agg_eval_all.json": collect_evals(folder.path),
    }
    for file, collected in aggregates.items():
        shutil.rmtree(file.parent, ignore_errors=True)
        if collected.rows:
            write_json(file, collected.rows)
    return [finding for collected in aggregates.values() for finding in collected.findings]


class Schedule:
    def __init__(self, start: Callable[[NodeJob], Attempt], interrupted: Event) -> None:
        self.results: list[JobResult] = []
        self._start = start
        self._interrupted = interrupted
        self._running: dict[str, Attempt] = {}

    @property
    def failed(self) -> bool:
        return any(result.state is JobStatus.FAILED for result in self.results)

    def run(self, rows: Sequence[Choices], *, fail_fast: bool) -> None:
        """After a failure, `fail_fast` starts nothing more. Jobs that have started go on to their end."""
        waiting = list(rows)
        try:
            while not self._interrupted.is_set():
                if not (fail_fast and self.failed):
                    waiting = [choices for choices in waiting if not self._try_to_start(choices)]
                if not self._running:
                    break
                time.sleep(POLL_SECONDS)
                self._poll()
        finally:
            self._stop_all()

    def _try_to_start(self, choices: Choices) -> bool:
        job = next((job for job in choices if job.node not in self._running), None)
        if job:
            self._running[job.node] = self._start(job)
        return job is not None

    def _poll(self) -> None:
        for node, attempt in list(self._running.items()):
            if result := attempt.poll():
                self.results.append(result)
                del self._running[node]

    def _stop_all(self) -> None:
        attempts, self._running = list(self._running.values()), {}
        try:
            for attempt in attempts:
                attempt.launch.ask_to_stop()
            if attempts:
                progress("Stopping. Finished jobs are kept.")
        finally:  # the terminal may be gone
            for attempt in attempts:
                attempt.launch.wait_or_kill()
        self.results += [attempt.stopped() for attempt in attempts]


@dataclass
class LocalSweep:
    rows: Sequence[KeyedRow]
    tree: Revision
    folder: OutputFolder
    options: JobOptions
    changelog: Any = None  # the plan's metadata
    in_workflow: bool = False  # one job of many: the workflow chose its node, and collects

    def __post_init__(self) -> None:
        models = sorted({row["model"] for _, row in self.rows})
        if self.options.model_path and len(models) > 1:
            message = f"`--model-path` is one model's weights, but these jobs serve {listing(models)}."
            raise CannotCheck(message, fix="Sweep one model at a time. They can share `--out`.")

    def preview(self) -> Outcome:
        outdated = self._outdated()
        finished = {result.job.id for result in self._kept()} - outdated.keys()
        shown = summary.preview(self._jobs, finished, self.folder)
        return replace(shown, findings=list(outdated_findings(outdated, self._jobs, self.folder.receipts())))

    def run(self) -> Outcome:
        self.tree.once(load_thresholds)  # a fault there should not wait for the first eval
        choices = self._choices
        with self.folder.in_use(), noting_interrupts() as interrupted:
            findings = self._set_aside_outdated()
            kept = self._kept()
            finished = {result.job.id for result in kept}
            waiting = [jobs for jobs in choices if jobs[0].id not in finished]
            if not self.in_workflow:
                # Now, for the receipts: the working tree may be edited while the jobs run.
                for job, *_ in waiting:
                    self._sources.inputs(job)
            self.folder.mark(unfinished=True)
            numbers = count(1)
            schedule = Schedule(
                lambda job: Attempt(job, f"[{next(numbers)}/{len(waiting)}]", self.folder, self._sources),
                interrupted,
            )
            self._run_canary_first(waiting, schedule)
            ended = {result.job.id: result for result in (*kept, *schedule.results)}
            results = [ended.get(jobs[0].id, JobResult(jobs[0], JobStatus.NOT_RUN)) for jobs in choices]
            self.folder.mark(unfinished=any(r.state not in _FINISHED for r in results))
            findings += superseded([result.job for result in results], self.folder.receipts())
            findings += self._finish(results)
        return summary.results(results, findings, self.folder, interrupted=interrupted.is_set())

    @cached_property
    def _choices(self) -> list[Choices]:
        """In the order in which they start."""
        labels = dict.fromkeys(row["runner"] for _, row in self.rows)
        nodes = {
            label: nodes_for(label, self.options.nodes, self.tree, assigned=self.in_workflow)
            for label in labels
        }
        rows = sorted(self.rows, key=lambda keyed: keyed.row is not self._canary)
        return [[NodeJob(row, node, self.options, key) for node in nodes[row["runner"]]] for key, row in rows]

    @property
    def _jobs(self) -> list[NodeJob]:
        return [choices[0] for choices in self._choices]

    @cached_property
    def _sources(self) -> Sources:
        return Sources(self.tree)

    def _outdated(self) -> dict[str, str]:
        return self._sources.outdated(self._jobs, self.folder.receipts(), resuming=self.folder.unfinished)

    def _set_aside_outdated(self) -> list[Finding]:
        outdated, receipts = self._outdated(), self.folder.receipts()
        for point in outdated:
            self.folder.set_aside(receipts[point])
        return [
            *outdated_findings(outdated, self._jobs, receipts),
            *self._sources.unchecked(self._jobs, receipts),
        ]

    @cached_property
    def _canary(self) -> Row | None:
        return canary([row for _, row in self.rows]) if self.options.canary else None

    def _run_canary_first(self, waiting: list[Choices], schedule: Schedule) -> None:
        if waiting:
            self.folder.snapshot(self.tree)
            if waiting[0][0].row is self._canary:
                schedule.run(waiting[:1], fail_fast=True)
                waiting = [] if schedule.failed else waiting[1:]
            schedule.run(waiting, fail_fast=self.options.fail_fast)

    def _kept(self) -> list[JobResult]:
        receipts = {} if self.options.again else self.folder.receipts()
        return [
            JobResult(replace(job, node=receipt.node), JobStatus.KEPT, tuple(receipt.results))
            for job, *_ in self._choices
            if (receipt := receipts.get(job.id))
        ]

    def _finish(self, results: list[JobResult]) -> list[Finding]:
        if self.in_workflow:
            write_step_outputs(summary.artifacts_left(results[0].job, self.folder.path))
            return []
        write_swept_configs(self.folder.path / SWEEP_PLAN, self.tree, self.rows)
        return _collect(self.folder, results, self.changelog)
