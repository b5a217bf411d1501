"""Divides a PR's sweep into the jobs that run and those that are carried, and says so on the PR."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from sweepgate.core.change import Change
from sweepgate.core.errors import CannotCheck
from sweepgate.core.findings import Finding, warning
from sweepgate.core.git import Commit
from sweepgate.core.github import clock
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.errors import GitHubError
from sweepgate.core.github.event import Trigger
from sweepgate.core.grouping import group_by
from sweepgate.core.output import Block, Outcome, Table, render
from sweepgate.core.scalars import as_number
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import RepositorySettings
from sweepgate.core.wording import count
from sweepgate.execution.resources import meter_at
from sweepgate.plan.cost import Cost, Meter, cost_fields, total
from sweepgate.plan.rows import Job, Row, gpus, is_eval, measured_concurrencies, points_of
from sweepgate.results.artifacts.json_files import write_json
from sweepgate.reuse.carry import Carried, CarryRequest, NotCarried, Offer
from sweepgate.reuse.carry_history import RECORD_FILE, CarryHistory, CarryRecord

COMMENT_MARKER = "<!-- sweepgate:sweep-plan -->"
_FILES_FOLDER = "carried"
_MOST_LINES = 100  # of a table; a comment holds 65,536 characters
_PADDING = re.compile(r" +(?= \|)")  # it would fill a comment with blanks


class Choice(NamedTuple):
    job: Job | None
    row: Row
    offer: Offer

    @property
    def key(self) -> str:
        return self.job.key if self.job else ""


@dataclass(frozen=True)
class Division:
    """A sweep's jobs, in the order of its rows."""

    choices: Sequence[Choice]
    meter: Meter
    force_label: str
    forced: bool = False
    fast_agentic: bool = False

    @property
    def indexes(self) -> set[int]:
        """Of the rows that are carried."""
        return {index for index, choice in enumerate(self.choices) if isinstance(choice.offer, Carried)}

    @property
    def carried(self) -> list[tuple[Row, Carried]]:
        """Each artifact once, although two configs may share a job."""
        found = {offer.result: (row, offer) for _, row, offer in self.choices if isinstance(offer, Carried)}
        return list(found.values())

    def write(self, folder: Path) -> None:
        """Into the folder that becomes the `sweep-plan` artifact."""
        for _, carried in self.carried:
            for name, data in carried.files.items():
                write_json(folder / _FILES_FOLDER / carried.result / name, data)
        record = CarryRecord([carried.result for _, carried in self.carried], self.forced, self.fast_agentic)
        write_json(folder / RECORD_FILE, msgspec.to_builtins(record))

    def outcome(self) -> Outcome:
        running = [choice for choice in self.choices if isinstance(choice.offer, NotCarried)]
        carried = [choice for choice in self.choices if isinstance(choice.offer, Carried)]
        spent, saved = (total(map(self._cost, choices)) for choices in (running, carried))
        blocks: list[Block] = [
            f"To run: {count(len(running), 'job')}, {spent}.\n"
            f"Carried from earlier runs: {count(len(carried), 'job')}, {saved}.",
            *self._table("To run", "why", running),
            *self._table("Carried", "measured by", carried),
            self.meter.basis(total([spent, saved])),
        ]
        if carried:
            blocks.append(f"To measure every point again, add the label `{self.force_label}`.")
        points = [point for choice in self.choices for point in _points_json(choice)]
        return Outcome([], blocks, {"points": points, **cost_fields(spent, saved)})

    def _cost(self, choice: Choice) -> Cost:
        job, row, offer = choice
        measured = offer.rows[0].data if isinstance(offer, Carried) else {}
        seconds = None if measured.get("sample") else as_number(measured.get("job_seconds"))
        return self.meter.cost(job, seconds) if job else self.meter.estimate(row, gpus(row))

    def _table(self, title: str, heading: str, choices: Sequence[Choice]) -> Iterator[Block]:
        groups = group_by(choices, lambda choice: (choice.key, _setup(choice.row), _reason(choice.offer)))
        lines = [
            [key, setup, _loads(group), total(map(self._cost, group)).figure, reason]
            for (key, setup, reason), group in groups.items()
        ]
        if lines:
            yield Table(["config", "setup", "conc", "GPU hours", heading], lines[:_MOST_LINES], title)
        if len(lines) > _MOST_LINES:
            yield f"Not shown: {count(len(lines) - _MOST_LINES, 'more line')}."


def divide(
    github: GitHub,
    trigger: Trigger,
    change: Change,
    rows: Sequence[Row],
    jobs: Sequence[Job | None],
    run_id: int,
) -> Division:
    """For a PR's event. `jobs` has the job of each row, or None if our own plan lacks the row."""
    assert trigger.pull and isinstance(change.head, Commit)
    request = CarryRequest(github, github.pull(trigger.pull), change.base, change.head, clock.now())
    names, labels = load_settings(request.main)[RepositorySettings], trigger.labels
    forced, known = names.force_label in labels, [job for job in jobs if job]
    if forced:
        offers: list[Offer] = [NotCarried(f"The PR has the label `{names.force_label}`.")] * len(known)
    else:
        try:
            offers = CarryHistory(request, run_id).best_offers(known)
        except GitHubError as failure:  # a whole sweep costs too much to start on a passing fault
            fix = f"Run this job again, or add the label `{names.force_label}` to measure every point."
            raise CannotCheck(f"The PR's earlier runs cannot be read. {failure}", fix=fix) from failure
    answers, unknown = iter(offers), NotCarried("Sweepgate's own plan does not hold this row.")
    choices = [
        Choice(job, row, _for_row(row, next(answers)) if job else unknown)
        for row, job in zip(rows, jobs, strict=True)
    ]
    fast = names.fast_agentic_label in labels
    return Division(choices, meter_at(request.head), names.force_label, forced, fast)


def post_comment(github: GitHub, trigger: Trigger, run_id: int, division: Division) -> list[Finding]:
    """A comment that cannot be written must not stop the sweep."""
    assert trigger.pull
    heading = f"### Sweep of {trigger.head[:9]}, run {run_id}"
    body = _PADDING.sub("", render.as_markdown(division.outcome()))
    try:
        github.keep_comment(trigger.pull, COMMENT_MARKER, f"{heading}\n\n{body}")
    except GitHubError as failure:
        return [warning("github", f"The PR's comment was not updated. {failure}")]
    return []


def _for_row(row: Row, offer: Offer) -> Offer:
    """Another planner may read other files than the commit's, but it stamps the same row the same."""
    stamps = (
        {result.point.recipe_fingerprint for result in offer.rows} if isinstance(offer, Carried) else set()
    )
    if len({*stamps, row.get("recipe-fingerprint", "")} - {""}) > 1 and not is_eval(row):
        return NotCarried("Its earlier result has another recipe fingerprint.")
    return offer


def _setup(row: Row) -> str:
    point = points_of(row)[0]
    return f"{point.sequence} {point.setup}{', eval' if is_eval(row) else ''}"


def _reason(offer: Offer) -> str:
    if isinstance(offer, NotCarried):
        return offer.reason
    return f"run {offer.source.run}, at {offer.source.commit[:9]}"


def _loads(choices: Sequence[Choice]) -> str:
    return " ".join(str(conc) for choice in choices for conc in measured_concurrencies(choice.row))


def _points_json(choice: Choice) -> Iterator[dict[str, Any]]:
    _, row, offer = choice
    source = msgspec.to_builtins(offer.source) if isinstance(offer, Carried) else None
    for conc in measured_concurrencies(row):
        point = {"key": choice.key or None, "conc": conc, "eval": is_eval(row)}
        yield point | {
            "action": "reuse" if source else "run",
            "reason": _reason(offer),
            "carried_from": source,
        }
