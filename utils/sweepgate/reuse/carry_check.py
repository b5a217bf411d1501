"""Checks a sweep's carried rows again. The job that chose them ran the PR's own code."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from sweepgate.core.change import Change
from sweepgate.core.findings import Finding, error, note, warning
from sweepgate.core.git import Commit
from sweepgate.core.github.errors import NotFound
from sweepgate.core.github.records import Pull
from sweepgate.core.grouping import group_by
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import RepositorySettings
from sweepgate.core.wording import count, listing
from sweepgate.plan.changelog.entries import Entry
from sweepgate.plan.point import Kind
from sweepgate.plan.rows import Job, is_eval
from sweepgate.results.artifacts.coverage import PlannedPoints
from sweepgate.results.artifacts.rows import CARRIED_FIELD, ResultRow
from sweepgate.reuse.carry import (
    Carried,
    CarriedFrom,
    CarryRequest,
    EarlierSweep,
    NotCarried,
    possible_jobs,
)
from sweepgate.reuse.carry_history import CarryHistory
from sweepgate.reuse.commits import first_parent
from sweepgate.reuse.sweep import SweepRun, why_foreign
from sweepgate.reuse.workspace import Workspace

_RULE = "carried-result"


def carried_findings(
    workspace: Workspace,
    pull: Pull,
    sweep: SweepRun,
    merged: Commit,
    entries: Sequence[Entry],
    rows: Sequence[ResultRow],
) -> Iterator[Finding]:
    """`rows` are those of the sweep that name another run."""
    if not rows:
        return
    label = load_settings(workspace.main)[RepositorySettings].force_label
    fix = f"Add the label `{label}` to measure every point again."
    if label in pull.label_names:
        message = f"The PR has the label `{label}`, but run {sweep.run.id} holds carried results."
        yield error(_RULE, message, fix="Use the sweep that the label started, or remove the label.")
        return
    checkout, main, swept = workspace.checkout, workspace.main, workspace.swept_commit(sweep, pull)
    if checkout.is_ancestor(merged, main):  # main may hold the PR's own commits by now
        main = first_parent(merged)
    request = CarryRequest(
        workspace.github, _owner(workspace, pull, sweep), main, swept, sweep.run.created_at
    )
    jobs = possible_jobs(Change(main, checkout.merge_base(main, swept), swept), entries)
    by_source = group_by(rows, _source)
    faults: dict[NotCarried, list[ResultRow]] = defaultdict(list)
    history = CarryHistory(request, sweep.run.id)
    for source, claimed in by_source.items():
        for row, refusal in _refusals(request, history, sweep, source, claimed, jobs):
            faults[refusal].append(row)
    for refusal, found in faults.items():
        what = f"{count(len(found), 'row')} of run {sweep.run.id}"
        first = f"{'It' if len(found) == 1 else 'The first'} is {found[0].point}."
        if refusal.expired:
            yield warning(_RULE, f"{what} could not be compared with the original. {refusal.reason} {first}")
        else:
            yield error(_RULE, f"{what} may not be carried. {refusal.reason} {first}", fix=fix)
    if not faults:
        runs = listing(sorted({source.run for source in by_source if source}))
        yield note(
            _RULE, f"Carried from the PR's earlier runs ({runs}), and checked: {count(len(rows), 'row')}."
        )


def _owner(workspace: Workspace, pull: Pull, sweep: SweepRun) -> Pull:
    """The PR that the sweep ran for. A recovery brings in the sweep of another."""
    others = workspace.github.pulls_from(sweep.run.head_branch or "") if sweep.foreign else []
    return next((other for other in others if not why_foreign(sweep.run, other)), pull)


def _source(row: ResultRow) -> CarriedFrom | None:
    try:
        return msgspec.convert(row.data[CARRIED_FIELD], CarriedFrom)
    except msgspec.ValidationError:
        return None


def _refusals(
    request: CarryRequest,
    history: CarryHistory,
    sweep: SweepRun,
    source: CarriedFrom | None,
    rows: list[ResultRow],
    jobs: list[Job],
) -> Iterator[tuple[ResultRow, NotCarried]]:
    earlier = _earlier_sweep(request, sweep, source)
    if isinstance(earlier, NotCarried):
        yield from ((row, earlier) for row in rows)
        return
    claimed = PlannedPoints(row.point for row in rows)
    jobs = [job for job in jobs if claimed.at_place_of(job.points[0])]
    # A later run may have measured the job badly, or been forced.
    answers = zip(jobs, earlier.offers(jobs), history.best_offers(jobs, since=earlier.run.id), strict=True)
    offers = [
        (job, later if isinstance(later, NotCarried) and later.final else own) for job, own, later in answers
    ]
    sound = {_text(row.data) for _, offer in offers if isinstance(offer, Carried) for row in offer.rows}
    for row in (row for row in rows if _text(row.data) not in sound):
        own = [offer for job, offer in offers if _plans(job, row)]
        refusals = sorted((offer for offer in own if isinstance(offer, NotCarried)), key=lambda no: no.absent)
        if any(isinstance(offer, Carried) for offer in own):
            yield row, NotCarried(f"It is not the row that run {earlier.run.id} measured.")
        else:
            yield row, refusals[0] if refusals else NotCarried("The swept commit does not plan it.")


def _earlier_sweep(
    request: CarryRequest, sweep: SweepRun, source: CarriedFrom | None
) -> EarlierSweep | NotCarried:
    if source is None:
        return NotCarried(f"`{CARRIED_FIELD}` must hold a `run`, an `attempt` and a `commit`.")
    if not 0 < source.run < sweep.run.id:
        return NotCarried(f"Run {source.run} is not an earlier run.")
    try:
        run = request.github.run(source.run)
    except NotFound:
        return NotCarried(f"GitHub has no run {source.run}.")
    if run.head_sha != source.commit:
        return NotCarried(f"Run {run.id} ran {run.head_sha[:9]}, not the commit that is stated.")
    return EarlierSweep(request, run, source.attempt)


def _plans(job: Job, row: ResultRow) -> bool:
    return is_eval(job.row) == (row.point.kind is Kind.EVAL) and bool(PlannedPoints(job.points).of(row.point))


def _text(data: dict[str, Any]) -> bytes:
    """An eval's `source` depends on where the folder lies."""
    return msgspec.json.encode(data | {"source": None}, order="sorted")
