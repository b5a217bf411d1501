"""Whether a point that was measured at an earlier revision has to run again, and why."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from functools import lru_cache
from typing import Any, NamedTuple

from sweepgate.core.change import Change
from sweepgate.core.errors import Refused
from sweepgate.core.findings import Location
from sweepgate.core.output import Block, Outcome, Table
from sweepgate.core.revision import Revision, changed_paths
from sweepgate.core.settings import SETTINGS_PATH, load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.core.wording import count, listing, quoted
from sweepgate.execution.digest import PointInputs, at_any_conc, plain_row, point_inputs
from sweepgate.execution.file_changes import harmless_hunks, judge_file
from sweepgate.execution.verdicts import ChangeKind
from sweepgate.plan.build import NO_FLAGS, build_plan
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.cost import Meter, cost_fields
from sweepgate.plan.model import PlanFlags, with_defaults
from sweepgate.plan.rows import Job, Row, canonical, is_eval, measured_concurrencies, points_of, workload

_POINT_FIELDS = ("conc", "eval-conc", "exp-name")


class Action(StrEnum):
    RUN = "run"
    REUSE = "reuse"


class Decision(NamedTuple):
    action: Action
    reason: str  # a sentence, which names the place if there is one
    at: Location | None = None


class PointDecision(NamedTuple):
    job: Job
    conc: int
    decision: Decision

    def to_json(self) -> dict[str, Any]:
        row, (action, reason, _) = self.job.row, self.decision
        point = {"key": self.job.key, "row": with_defaults(row), "conc": self.conc, "eval": is_eval(row)}
        return point | {"action": action.value, "reason": reason}


def decide(before: PointInputs, after: PointInputs, job: Job | None = None) -> Decision:
    """`reuse` if, and only if, both have one digest. `job` is the later one, to place a change of its row."""
    if before.digest and before.digest == after.digest:
        return _reuse(before, after)
    for side, when in ((after, ""), (before, f" at {before.revision.name}")):
        if side.job.doubts:
            at, reason = side.job.doubts[0]
            return _decision(Action.RUN, f"what it runs{when} cannot be followed: {reason}", at, after)
    if before.row != after.row:
        return _row_differs(before, after, job)
    return _file_differs(before, after)


def decide_since(
    change: Change, jobs: Sequence[Job], earlier: Change, flags: PlanFlags = NO_FLAGS
) -> list[PointDecision]:
    """For each point of the change's jobs, as if the plan of the earlier change had run."""
    settings = load_settings(change.base)[ExecutionSettings]
    try:
        ran = build_plan(earlier, flags).jobs
    except Refused as refusal:
        reason = f"No plan can be made at {earlier.head_ref}. {refusal.findings[0].message}"
        return [PointDecision(job, conc, Decision(Action.RUN, reason)) for job, conc in _points(jobs)]
    same_row: dict[object, list[Job]] = {}
    same_place: dict[object, Job] = {}
    for job, conc in _points(ran):
        same_row.setdefault(_row_key(job.row, conc), []).append(job)
        same_place |= dict.fromkeys(_places(job, conc), job)
    found = []
    for job, conc in _points(jobs):
        similar = [same_place[place] for place in _places(job, conc) if place in same_place]
        if candidates := same_row.get(_row_key(job.row, conc)) or similar[:1]:
            # A concurrency is evaluated by itself only if the code of its arm differs.
            for inputs in (at_any_conc, point_inputs):
                after = inputs(change.head, job.row, conc, settings)
                befores = [inputs(earlier.head, old.row, conc, settings) for old in candidates]
                before = next((each for each in befores if each.digest == after.digest), befores[0])
                if after.digest and before.digest == after.digest:
                    break
            decision = decide(before, after, job)
        else:
            at = job.arm.at()
            reason = f"{_shown(at, change.head)}: the plan at {earlier.head_ref} does not hold this point."
            decision = Decision(Action.RUN, reason, at)
        found.append(PointDecision(job, conc, decision))
    return found


def with_decisions(outcome: Outcome, points: Sequence[PointDecision], ref: str, meter: Meter) -> Outcome:
    """The hours go by jobs, since a job runs whole if any of its points must."""
    jobs = {id(point.job): point.job for point in points}
    running = {id(point.job) for point in points if point.decision.action is Action.RUN}
    run = meter.total(jobs[number] for number in jobs if number in running)
    reused = meter.total(jobs[number] for number in jobs if number not in running)
    hours = [f"GPU hours: {run.figure} to run, {reused.figure} reused."] if points else []
    fields = {**outcome.fields, "points": [point.to_json() for point in points], **cost_fields(run, reused)}
    return Outcome(outcome.findings, [*outcome.blocks, *_shown_decisions(points, ref), *hours], fields)


def _shown_decisions(points: Sequence[PointDecision], ref: str) -> list[Block]:
    """One line for the points of a config that share their reason."""
    groups: dict[tuple[str, str, str, str], list[int]] = {}
    for job, conc, (action, reason, _) in points:
        setup = f"{workload(job.row)} {job.points[0].setup}{', eval' if is_eval(job.row) else ''}"
        groups.setdefault((action.value, job.key, setup, reason), []).append(conc)
    lines = [[*group[:3], " ".join(map(str, concs)), group[3]] for group, concs in groups.items()]
    reused = sum(point.decision.action is Action.REUSE for point in points)
    total = f"Since {ref}: {len(points) - reused} of {count(len(points), 'point')} to run, {reused} to reuse."
    return [Table(["action", "config", "setup", "conc", "reason"], lines), total] if lines else [total]


def _points(jobs: Iterable[Job]) -> Iterator[tuple[Job, int]]:
    return ((job, conc) for job in jobs for conc in measured_concurrencies(job.row))


def _row_key(row: Row, conc: int) -> object:
    return canonical(plain_row(row), _POINT_FIELDS), conc


def _places(job: Job, conc: int) -> list[object]:
    """Ways to find the point in another plan though its row differs, the closest first."""
    place = points_of(job.row)[0].place
    arm = job.arm.keys, is_eval(job.row)
    return [
        (job.key, conc, place.workers, place.offloads, arm),
        (job.key, conc, place.workers, place.offloads, place.kind, place.isl, place.osl),
        (job.key, conc, arm),
    ]


def _reuse(before: PointInputs, after: PointInputs) -> Decision:
    for name in _changed(before.revision, after.revision):
        if name in after.job.files:
            at = Location(name, _first_line(name, before.revision, after.revision))
            return _decision(Action.REUSE, "the change here cannot reach it, nor can any other", at, after)
    return Decision(Action.REUSE, "Neither its row nor any file that it runs has changed.")


def _row_differs(before: PointInputs, after: PointInputs, job: Job | None) -> Decision:
    names = [name for name in before.row | after.row if before.row.get(name) != after.row.get(name)]
    names = [name for name in names if name != "exp-name"] or names
    reason = f"its row changes {quoted(names)}"
    if names == ["conc-list"]:
        reason = "its job's other concurrencies changed, and a script reads them all"
    if job is None:
        return Decision(Action.RUN, f"{reason[0].upper()}{reason[1:]}.")
    config, old = job.arm.config, load_configs(before.revision).get(job.key)
    at = config.at(names[0]) if names[0] in config.data else job.arm.at()
    if old and old.block.text == config.block.text:
        sources = (SETTINGS_PATH, load_configs(after.revision).runners_path)
        for name in (name for name in _changed(before.revision, after.revision) if name in sources):
            at = Location(name, _first_line(name, before.revision, after.revision))
    return _decision(Action.RUN, reason, at, after)


def _file_differs(before: PointInputs, after: PointInputs) -> Decision:
    names, changed = before.differing_files(after), _changed(before.revision, after.revision)
    # An edit can bring other files onto the path, or other code of them. The edit is the reason.
    edited = [name for name in names if name in changed]
    if not edited:
        runners = load_configs(after.revision).runners_path
        if runners in changed and any(name.startswith("runners/") for name in names):
            at = Location(runners, _first_line(runners, before.revision, after.revision))
            return _decision(Action.RUN, "its label selects other launchers", at, after)
        return _decision(Action.RUN, "the job uses this file differently", Location(names[0]), after)
    name = min(edited, key=lambda name: not (name in before.job.files and name in after.job.files))
    known = _blamed(before.revision, after.revision)
    if (versions := (name, before.job.files.get(name), after.job.files.get(name))) not in known:
        hunks = judge_file(name, before.evaluate(), after.evaluate())
        hunk = next(hunk for hunk in hunks if hunk.verdict is ChangeKind.HUMAN)
        known[versions] = hunk.reason, Location(name, hunk.line)
    reason, at = known[versions]
    others = [after.revision.repository_path(other) for other in edited if other != name]
    return _decision(Action.RUN, reason + (f" (also {listing(others, 3)})" if others else ""), at, after)


def _decision(action: Action, reason: str, at: Location, side: PointInputs) -> Decision:
    return Decision(action, f"{_shown(at, side.revision)}: {reason}.", at)


def _shown(at: Location, revision: Revision) -> Location:
    return at._replace(path=revision.repository_path(at.path))


@lru_cache(maxsize=8)
def _changed(before: Revision, after: Revision) -> dict[str, None]:
    return dict.fromkeys(changed_paths(before, after))


@lru_cache(maxsize=8)
def _blamed(_before: Revision, _after: Revision) -> dict[object, tuple[str, Location]]:
    """Finding the line takes an evaluation, and many points see the same two versions of a file."""
    return {}


@lru_cache(maxsize=64)
def _first_line(name: str, before: Revision, after: Revision) -> int | None:
    return harmless_hunks(name, before, after)[0].line
