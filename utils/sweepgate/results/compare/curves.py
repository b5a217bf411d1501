"""Sets a run against the published curves: which points meet, their noise, and each curve's verdict."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding
from sweepgate.core.grouping import group_by
from sweepgate.core.settings.sections import ResultSettings
from sweepgate.plan.point import Point
from sweepgate.results.compare.machines import Rerun, machine_shift, machine_speeds
from sweepgate.results.compare.pareto import front, throughput_at
from sweepgate.results.compare.verdict import (
    MEASURES,
    CurveVerdict,
    Estimate,
    Judgement,
    Noise,
    PointShift,
    judge_curve,
    judge_front,
    pooled_noise,
    shift,
)
from sweepgate.results.database.connection import Database
from sweepgate.results.database.latest import would_drop
from sweepgate.results.database.reading import LedgerEntry, ledger
from sweepgate.results.measurements import Measurement
from sweepgate.results.run import Run
from sweepgate.results.series import Series

Front = list[tuple[float, float]]
Pair = tuple[Measurement, Measurement]  # a point as measured now, and before
Speeds = dict[str, dict[str, float]]  # by measure and machine
Repeats = dict[tuple[object, Series], list[Pair]]  # of one hardware, by run and curve, the oldest first

_RECENT_CURVES = 50  # machines get mended and replaced
_MOST_FOR_MACHINES = 2  # times the noise, which they are part of


@dataclass(frozen=True, eq=False)
class PointComparison:
    measured: Measurement
    baseline: LedgerEntry | None
    front_throughput: float | None  # of the published front, at this point's interactivity

    @property
    def before(self) -> Measurement | None:
        return self.baseline.measurement if self.baseline else None

    @property
    def is_copy(self) -> bool:
        """It was carried, and is the very measurement that is published."""
        return bool(self.measured.carried_from and self.changes and not any(self.changes))

    @property
    def throughput_change(self) -> float | None:
        return _percent(self.measured.throughput, self.before and self.before.throughput)

    @property
    def interactivity_change(self) -> float | None:
        return _percent(self.measured.interactivity, self.before and self.before.interactivity)

    @property
    def normalised_change(self) -> float | None:
        return _percent(self.measured.normalised, self.before and self.before.normalised)

    @property
    def front_change(self) -> float | None:
        return _percent(self.measured.throughput, self.front_throughput)

    @property
    def changes(self) -> list[float]:
        changes = self.throughput_change, self.interactivity_change, self.normalised_change
        return [change for change in changes if change is not None]

    def result(self, tolerance: float) -> str:
        """The point alone against the tolerance, with no allowance for noise."""
        if not (changes := self.changes):
            return "new"
        if min(changes) < -tolerance:
            return "regression"
        return "improved" if max(changes) > tolerance else "same"


class CurveComparison(NamedTuple):
    series: Series
    points: list[PointComparison]
    published: list[LedgerEntry]
    noise: Noise
    judgement: Judgement
    outliers: list[PointComparison]

    @property
    def verdict(self) -> CurveVerdict:
        return self.judgement.verdict

    @property
    def held(self) -> int:
        return sum(bool(item.measured.held) for item in self.points)

    @property
    def is_mostly_held(self) -> bool:
        """Copies of published points do not count, since they say nothing of this run."""
        return 2 * self.held > sum(not item.is_copy for item in self.points)


class Comparison(NamedTuple):
    curves: list[CurveComparison]  # the most pressing first
    dropped: list[Point]  # the published points that an ingest would take off their curves
    tolerance: float


def require_comparable(run: Run) -> list[Finding]:
    """The run's warnings. Nothing to compare is not a pass."""
    if expired := [finding for finding in run.findings if finding.rule == "artifacts-expired"]:
        raise Refused.of(expired)
    warnings = run.require_usable()
    if not (run.measurements or run.held):
        raise Refused("The run has no benchmark rows.", fix="`artifacts` judges evals.", rule="no-results")
    return warnings


def compare_run(run: Run, database: Database | None, policy: ResultSettings) -> Comparison:
    entries: list[LedgerEntry] = []
    dropped: list[Point] = []
    if database:
        with database.reading() as connection:
            entries = ledger(connection)
            dropped = [point for point, _ in would_drop(connection, run)]
    if not run.contents.has_samples:
        entries = [entry for entry in entries if not entry.run.sample]
    measurements = [*run.measurements, *run.held]
    return _compare_measurements(measurements, entries, policy, dropped, adds=bool(run.changelog.append_only))


def _compare_measurements(
    measurements: Iterable[Measurement],
    entries: Sequence[LedgerEntry],
    policy: ResultSettings,
    dropped: Sequence[Point] = (),
    *,
    adds: bool = False,
) -> Comparison:
    """`entries` are the ledger, the oldest first. `adds` says that the run is append-only."""
    standing = (entry for entry in entries if entry.published and not entry.left)
    published = group_by(standing, lambda entry: Series.of(entry.measurement))
    repeats = _repeats_by_hardware(entries)
    leaving = set(dropped)
    unjudged = []
    for series, members in group_by(measurements, Series.of).items():
        old = published.get(series, [])
        loses_points = any(entry.measurement.point in leaving for entry in old)
        unjudged.append(_Curve(series, _meet(members, old), old, adds, loses_points))
    curves = []
    for hardware, alike in group_by(unjudged, lambda curve: curve.series.family.hardware).items():
        noise = _noise(repeats[hardware], policy.noise_percent)
        # The run's own curves show which machines are slow too, and with no history only they do.
        own = [[(item.measured, item.before) for item in curve.twins if item.before] for curve in alike]
        speeds = _speeds([*list(repeats[hardware].values())[-_RECENT_CURVES:], *own], noise)
        curves += [curve.judged(noise, speeds, policy.tolerance_percent) for curve in alike]
    order = list(CurveVerdict)
    curves.sort(key=lambda curve: (order.index(curve.verdict), not curve.judgement.estimate, curve.series))
    return Comparison(curves, list(dropped), policy.tolerance_percent)


class _Curve(NamedTuple):
    series: Series
    points: list[PointComparison]
    published: list[LedgerEntry]
    append_only: bool
    loses_points: bool

    @property
    def twins(self) -> list[PointComparison]:
        """The sound points that have a published twin. Copies would outvote those that were measured."""
        twins = [
            item for item in self.points if not item.measured.held and item.throughput_change is not None
        ]
        return [item for item in twins if not item.is_copy] or twins

    def judged(self, noise: Noise, speeds: Speeds, tolerance: float) -> CurveComparison:
        sound = [item for item in self.points if not item.measured.held]
        met = sum(item.throughput_change is not None for item in sound)
        fronts = None
        if met < len(sound) or self.loses_points:
            fronts = self._fronts([item.measured for item in sound], noise, tolerance)
        # Points that only join a curve can raise its front, but never lower it.
        only_adds = self.append_only or (met and not self.loses_points)
        if fronts and only_adds and fronts.verdict is not CurveVerdict.IMPROVEMENT:
            fronts = None
        # If most points were measured again, a lower front comes of the points that are missing. Whether they
        # were meant to go is for a person to say.
        if fronts and fronts.verdict is CurveVerdict.REGRESSION and 2 * met > len(sound):
            fronts = fronts._replace(verdict=CurveVerdict.UNKNOWN)
        twins = self.twins
        judgement = judge_curve([_shift_of(item, speeds, noise) for item in twins], noise, tolerance, fronts)
        outliers = [twins[index] for index in judgement.outliers]
        curve = CurveComparison(self.series, self.points, self.published, noise, judgement, outliers)
        if curve.is_mostly_held and curve.verdict is not CurveVerdict.REGRESSION:
            return curve._replace(judgement=judgement._replace(verdict=CurveVerdict.UNKNOWN))
        return curve

    def _fronts(self, measured: list[Measurement], noise: Noise, tolerance: float) -> Estimate | None:
        """Both are read at the corners of both, so that the errors of their straight lines cancel."""
        published = [entry.measurement for entry in self.published]
        normalised = all(point.normalised for point in [*measured, *published])
        new, old = _front(measured, normalised=normalised), _front(published, normalised=normalised)
        heights = {speed: (throughput_at(new, speed), throughput_at(old, speed)) for speed, _ in new + old}
        shifts = [shift(now, before) for now, before in heights.values() if now and before]
        points = min(len(shifts), len(new), len(old))
        axis = "normalised interactivity" if normalised else "interactivity"
        return judge_front(shifts, points, noise, tolerance, axis) if shifts else None


def _meet(measurements: list[Measurement], published: list[LedgerEntry]) -> list[PointComparison]:
    """The image and the recipe may differ: changing them is what a PR is for."""
    by_place = group_by(published, lambda entry: entry.measurement.point.place)
    old_front = _front(entry.measurement for entry in published)
    return [
        PointComparison(
            new,
            _closest(new, by_place.get(new.point.place, [])),
            throughput_at(old_front, new.interactivity or 0),
        )
        for new in sorted(measurements, key=lambda new: new.point)
    ]


def _closest(new: Measurement, candidates: list[LedgerEntry]) -> LedgerEntry | None:
    """Of several at one place, that of the same config, then of the same recipe, or else the best."""

    def likeness(entry: LedgerEntry) -> tuple[bool, bool, bool, float]:
        old = entry.measurement
        same_recipe = old.point.recipe_fingerprint == new.point.recipe_fingerprint
        return old.point.key == new.point.key, old.variant == new.variant, same_recipe, old.throughput

    return max(candidates, key=likeness, default=None)


def _reruns(new: Measurement, old: Measurement) -> dict[str, Rerun]:
    """For each measure that both have."""
    values = {name: (getattr(new, name), getattr(old, name)) for name in MEASURES}
    return {name: Rerun(shift(*both), new.runner, old.runner) for name, both in values.items() if all(both)}


def _speeds(curves: Sequence[Sequence[Pair]], noise: Noise) -> Speeds:
    """Each measure has its own, since a machine can be slow in one alone."""
    points = [[_reruns(*pair) for pair in curve] for curve in curves]
    return {
        name: machine_speeds(
            ([point[name] for point in curve if name in point] for curve in points), noise.far
        )
        for name in MEASURES
    }


def _shift_of(item: PointComparison, speeds: Speeds, noise: Noise) -> PointShift:
    new, old = item.measured, item.before
    assert old is not None
    reruns, most = _reruns(new, old), _MOST_FOR_MACHINES * noise.percent
    shifts = {name: rerun.shift for name, rerun in reruns.items()}
    machines = {name: machine_shift(rerun, speeds[name], most) for name, rerun in reruns.items()}
    return PointShift(**shifts, setup=new.point.setup, runner=new.runner, machines=machines)


def _repeats_by_hardware(entries: Sequence[LedgerEntry]) -> dict[str, Repeats]:
    """A repeat is a point that was measured again with the same config, image and recipe."""
    last: dict[tuple[Point, str, str], Measurement] = {}
    repeats: dict[str, Repeats] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        new = entry.measurement
        if new.held or not new.throughput > 0:
            continue
        same_software = new.point, new.variant, new.dataset
        before = last.get(same_software)
        # The very same figure is a copy, as of a carried row, and says nothing about noise.
        if before and before.throughput != new.throughput:
            repeats[new.point.hw][entry.run.source_run, Series.of(new)].append((new, before))
        last[same_software] = new
    return repeats


def _noise(repeats: Repeats, default: float) -> Noise:
    occasions: dict[object, list[float]] = defaultdict(list)
    for (run, _), pairs in repeats.items():
        occasions[run] += [shift(new.throughput, old.throughput) for new, old in pairs]
    return pooled_noise(list(occasions.values()), default)


def _front(points: Iterable[Measurement], *, normalised: bool = False) -> Front:
    pairs = [
        ((point.normalised if normalised else point.interactivity) or 0, point.throughput) for point in points
    ]
    return [pairs[index] for index in front(pairs)]


def _percent(value: float | None, baseline: float | None) -> float | None:
    # Rounded, so that a fall of exactly the tolerance is not beyond it.
    return round(100 * (value / baseline - 1), 6) if value and baseline else None
