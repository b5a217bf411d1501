"""Which points are published: the runs are applied oldest first, and each takes off what it supersedes.

The result depends on the runs alone, never on the order in which they were ingested.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from sweepgate.core.grouping import group_by
from sweepgate.plan.configs.patterns import selects
from sweepgate.plan.point import Kind, Point
from sweepgate.results.config_keys import Owners, may_overlap, only_key
from sweepgate.results.database.records import RunInfo
from sweepgate.results.planned import ConfigSweep, SweepState


class Reason(StrEnum):
    MEASURED_AGAIN = "measured again"
    NOT_IN_SWEEP = "a complete sweep of its config no longer has it"
    RETIRED = "its config is retired"
    REPLACED = "a newer run replaced its whole curve"
    SAMPLE = "it is made up, and its curve has measured points"
    UNDATED = "its run has no date, and a dated run has the same point"


class Candidate(NamedTuple):
    """What publishing needs to know of a measurement."""

    id: int
    run: RunInfo
    point: Point
    owners: Owners
    variant: str
    comparable: bool
    shares_place: bool  # its config has another recipe at the same place

    @property
    def place(self) -> tuple[Point, bool]:
        return self.point.place, self.comparable


class RunChange(NamedTuple):
    """What one attempt of a run brings."""

    run: RunInfo
    points: Sequence[Candidate]
    held: Collection[Owners]  # of the points that it holds back
    sweeps: Sequence[ConfigSweep]


class Effect(NamedTuple):
    left: dict[int, Reason]  # by id; a point of the run itself if it is not published at all
    spared: list[Candidate]  # would have left, if the run were known to be newer


class Published:
    def __init__(self, points: Iterable[Candidate] = ()) -> None:
        self.points: dict[int, Candidate] = {}
        self._at: dict[tuple[Point, bool], dict[int, Candidate]] = defaultdict(dict)
        for point in points:
            self._add(point)

    def apply(self, change: RunChange) -> Effect:
        left: dict[int, Reason] = {}
        spared: dict[int, Candidate] = {}
        for old, reason in self._superseded(change):
            if change.run.sample and not old.run.sample:
                continue
            if old.run.sample or _is_newer(change.run, old.run):
                left.setdefault(old.id, reason)
            else:
                spared[old.id] = old
        for number in left:
            old = self.points.pop(number)
            del self._at[old.place][number]
        left |= self._outranked(change, spared.values())
        for new in change.points:
            if new.id not in left:
                self._add(new)
        return Effect(left, list(spared.values()))

    def _add(self, point: Candidate) -> None:
        self.points[point.id] = self._at[point.place][point.id] = point

    def _superseded(self, change: RunChange) -> Iterator[tuple[Candidate, Reason]]:
        """A point may come more than once. Its first reason is the most telling."""
        if not self.points:
            return
        arriving = group_by(change.points, lambda new: new.place)
        for place, news in arriving.items():
            for old in _measured_again(list(self._at.get(place, {}).values()), news):
                yield old, Reason.MEASURED_AGAIN
        yield from _unwanted_by_config(self.points.values(), change, arriving)
        doubtful = [old for old in self.points.values() if change.run.replaces or old.run.sample]
        lines = {new.point.curve for new in change.points} if doubtful else set()
        for old in (old for old in doubtful if old.point.curve in lines):
            if old.run.sample and not change.run.sample:
                yield old, Reason.SAMPLE
            elif change.run.takes_line_from(old.run):
                yield old, Reason.MEASURED_AGAIN if old.place in arriving else Reason.REPLACED

    def _outranked(self, change: RunChange, spared: Iterable[Candidate]) -> dict[int, Reason]:
        """The run's own points that give way to those that are published."""
        if change.run.sample:
            measured = {old.point.curve for old in self.points.values() if not old.run.sample}
            return {new.id: Reason.SAMPLE for new in change.points if new.point.curve in measured}
        return {
            new.id: Reason.UNDATED
            for old in spared
            if old.run.dated
            for new in change.points
            if new.point.conc == old.point.conc and new.place == old.place and _may_repeat(old, new)
        }


def _is_newer(run: RunInfo, earlier: RunInfo) -> bool:
    """A run without a date stands where it was ingested, which proves nothing. GitHub's ids only grow."""
    return bool(run.dated) or run.source_run == earlier.source_run or 0 < earlier.number < run.number


def _measured_again(olds: list[Candidate], news: list[Candidate]) -> list[Candidate]:
    """Of one place. A config may have several recipes there, and a run may lack some of them."""
    same = [(old, new) for old in olds for new in news if _same_recipe(old, new)]
    repeated, used = {old.id: old for old, _ in same}, {new.id for _, new in same}
    olds = [old for old in olds if old.id not in repeated]
    news = [new for new in news if new.id not in used and not new.shares_place]
    for old in olds:
        successors = [new for new in news if _may_repeat(old, new)]
        rivals = [other for other in olds if any(_may_repeat(other, new) for new in successors)]
        # With fewer new rows than old ones, nothing says which of the old ones they stand for.
        if successors and len(successors) >= len(rivals):
            repeated[old.id] = old
    return list(repeated.values())


def _same_recipe(old: Candidate, new: Candidate) -> bool:
    return (
        old.point.identity == new.point.identity
        and old.point.image == new.point.image
        and not _differ(old.variant, new.variant)
        and may_overlap(old.owners, new.owners)
    )


def _may_repeat(old: Candidate, new: Candidate) -> bool:
    """Whether `new` is the same point after a change to its config, rather than another point beside it."""
    same_image = old.point.image == new.point.image
    if new.run.append_only and same_image:
        return False
    if only_key(old.owners) and old.owners == new.owners:
        return True
    # Sibling configs tend to share an image, and to differ in recipe or runner label.
    other_recipe = _differ(old.point.recipe_fingerprint, new.point.recipe_fingerprint)
    sibling = same_image and (other_recipe or _differ(old.variant, new.variant))
    return may_overlap(old.owners, new.owners) and not sibling


def _differ(one: str, other: str) -> bool:
    return bool(one and other and one != other)


def _unwanted_by_config(
    published: Iterable[Candidate], change: RunChange, places: Collection[tuple[Point, bool]]
) -> Iterator[tuple[Candidate, Reason]]:
    """A point whose config is in doubt leaves only if it would leave as a point of each of them."""
    retired = [sweep.key for sweep in change.sweeps if sweep.state is SweepState.RETIRED]
    complete = [sweep for sweep in change.sweeps if _is_complete(sweep, change)]
    if not (retired or complete):
        return
    families = {new.point.family for new in change.points}
    shortened = {new.owners for new in change.points if not new.comparable}

    @cache
    def reason_for(owners: Owners, kind: Kind, comparable: bool, family_measured: bool) -> Reason | None:
        if not owners:
            return None
        if all(any(selects(key, owner) for key in retired) for owner in owners):
            return Reason.RETIRED
        if comparable and any(may_overlap(owners, others) for others in shortened):
            return None
        swept = [sweep.key for sweep in complete if sweep.kind is kind and (sweep.planned or family_measured)]
        whole = all(any(selects(key, owner) for key in [*swept, *retired]) for owner in owners)
        return Reason.NOT_IN_SWEEP if whole else None

    for old in published:
        if reason := reason_for(old.owners, old.point.kind, old.comparable, old.point.family in families):
            again = reason is Reason.NOT_IN_SWEEP and old.place in places
            yield old, Reason.MEASURED_AGAIN if again else reason


def _is_complete(sweep: ConfigSweep, change: RunChange) -> bool:
    """What is known only later has the last word: a release, the attempt, a corrected conclusion."""
    run = change.run
    if sweep.state is not SweepState.COMPLETE or run.append_only:
        return False
    if any(may_overlap(owners, frozenset([sweep.key])) for owners in change.held):
        return False
    return sweep.planned or (run.attempt == 1 and run.conclusion in (None, "success"))
