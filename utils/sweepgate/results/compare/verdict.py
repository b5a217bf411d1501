"""Tells a curve's change from its noise. These are pure functions of numbers; docs/compare.md explains them.

A change is held as a `shift`, 100 times the logarithm of new over old, so that a fall and the rise that
undoes it are the same size. Small shifts are close to percentages.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from itertools import combinations_with_replacement
from statistics import NormalDist, median, quantiles
from typing import NamedTuple

from sweepgate.core.grouping import group_by

MEASURES = {
    "throughput": "throughput",
    "interactivity": "interactivity",
    "normalised": "normalised interactivity",
}  # the fields of a measurement that are judged, and their names in words

_Z_OF_A_CURVE = NormalDist().inv_cdf(0.975)
_Z_OF_A_PART = NormalDist().inv_cdf(0.9995)  # a curve has many parts, and each is a chance of a false alarm
_FEWEST_IN_A_PART = 3
_FEWEST_REPEATS, _FEWEST_OCCASIONS = 10, 3
_LEAST_NOISE = 0.5
_FAR_IN_DEVIATIONS, _LEAST_FAR = 4, 10  # real noise has long tails, so quiet hardware needs the floor
_MOST_TO_PAIR = 300


class CurveVerdict(StrEnum):
    """From the most pressing to the least."""

    REGRESSION = "regression"
    UNKNOWN = "unknown"
    IMPROVEMENT = "improvement"
    UNCHANGED = "unchanged"


class Noise(NamedTuple):
    percent: float  # two in three repeats of a point differ by less
    repeats: int = 0  # behind the figure; 0 for the default

    @property
    def far(self) -> float:
        """A point this far from the rest of its curve is an outlier."""
        return max(_FAR_IN_DEVIATIONS * self.percent, _LEAST_FAR)


class PointShift(NamedTuple):
    """One point against its published twin."""

    throughput: float
    interactivity: float | None = None
    setup: str = ""
    runner: str = ""
    normalised: float | None = None
    machines: Mapping[str, float] = {}  # by measure, the part that comes of having run on another machine

    @property
    def measures(self) -> dict[str, float]:
        shifts = {name: getattr(self, name) for name in MEASURES}
        return {name: value for name, value in shifts.items() if value is not None}


class Estimate(NamedTuple):
    """The change in one measure, and the ends of its interval, in percent."""

    verdict: CurveVerdict
    measure: str
    change: float
    low: float
    high: float
    points: int
    as_measured: float  # the change with no allowance for machines


class Judgement(NamedTuple):
    verdict: CurveVerdict
    estimate: Estimate | None  # the one that decided
    outliers: Sequence[int] = ()  # the positions of the points that fell far more than the rest
    bad_machine: bool = False  # one would explain the outliers, so they were left out


def shift(new: float, old: float) -> float:
    return 100 * math.log(new / old)


def pooled_noise(occasions: Sequence[Sequence[float]], default: float) -> Noise:
    """Each occasion is one run's shifts against earlier measurements of the same software.

    A quantile ignores the odd bad machine. Several occasions are needed, since one may be a real change.
    """
    sizes = [abs(value) for shifts in occasions for value in shifts]
    if len(sizes) < _FEWEST_REPEATS or len(occasions) < _FEWEST_OCCASIONS:
        return Noise(default)
    return Noise(max(_deviation(sizes), _LEAST_NOISE), len(sizes))


def judge_front(
    shifts: Sequence[float], points: int, noise: Noise, tolerance: float, speed: str = "interactivity"
) -> Estimate:
    """`shifts` are of throughput at equal `speed`. Together they rest on only `points` points."""
    return _judged(f"throughput at equal {speed}", shifts, shifts, points, noise, tolerance, _Z_OF_A_CURVE)


def judge_curve(
    twins: Sequence[PointShift], noise: Noise, tolerance: float, front: Estimate | None = None
) -> Judgement:
    """The worst of its measures decides, so a gain in one never hides a loss in another."""
    outliers = _far_below(twins, noise, tolerance)
    far = [twins[index] for index in outliers]
    rest = [twins[index] for index in sorted(set(range(len(twins))) - set(outliers))]
    bad_machine = _one_machine_explains(far, rest)
    kept, unexplained = (rest, []) if bad_machine else (twins, far)

    estimates = list(_estimates(kept, noise, tolerance, _Z_OF_A_CURVE))
    if front:
        estimates.append(front)
    if not estimates:
        return Judgement(CurveVerdict.UNKNOWN, None)
    deciding = min(estimates, key=_precedence)
    if deciding.verdict is not CurveVerdict.REGRESSION:
        parts = _regressed_parts(kept, unexplained, noise, tolerance)
        deciding = min(parts, key=_precedence, default=deciding)
    in_doubt = unexplained and deciding.verdict is not CurveVerdict.REGRESSION
    return Judgement(CurveVerdict.UNKNOWN if in_doubt else deciding.verdict, deciding, outliers, bad_machine)


def _estimates(
    twins: Sequence[PointShift], noise: Noise, tolerance: float, z: float, of: str = ""
) -> Iterator[Estimate]:
    for name in dict.fromkeys(name for twin in twins for name in twin.measures):
        having = [twin for twin in twins if name in twin.measures]
        shifts = [twin.measures[name] for twin in having]
        net = [twin.measures[name] - twin.machines.get(name, 0) for twin in having]
        yield _judged(MEASURES[name] + of, shifts, net, len(shifts), noise, tolerance, z)


def _judged(
    measure: str,
    shifts: Sequence[float],
    net: Sequence[float],
    points: int,
    noise: Noise,
    tolerance: float,
    z: float,
) -> Estimate:
    """`net` are the shifts less their machines' part, which is too uncertain to narrow the interval.

    Points that disagree by more than the noise widen the interval. Agreement never narrows it.
    """
    measured, centre = _centre(shifts), _centre(net)
    scatter = _deviation([abs(value - measured) for value in shifts])
    margin = z * max(noise.percent, scatter) / math.sqrt(points)
    change, low, high = (_percent(value) for value in (centre, centre - margin, centre + margin))
    if change < -tolerance and high < 0:
        verdict = CurveVerdict.REGRESSION
    elif _percent(measured) < -tolerance or (high < 0 and low < -tolerance):
        verdict = CurveVerdict.UNKNOWN  # it fell, and perhaps too far
    elif change > tolerance and low > 0:
        verdict = CurveVerdict.IMPROVEMENT
    elif abs(change) <= tolerance and low >= -2 * tolerance:
        verdict = CurveVerdict.UNCHANGED
    else:
        verdict = CurveVerdict.UNKNOWN
    return Estimate(verdict, measure, change, low, high, points, _percent(measured))


def _centre(shifts: Sequence[float]) -> float:
    """The Hodges-Lehmann estimate: nearly as precise as the mean, and one wild point cannot move it far."""
    if len(shifts) > _MOST_TO_PAIR:
        shifts = quantiles(shifts, n=_MOST_TO_PAIR)
    return median((a + b) / 2 for a, b in combinations_with_replacement(shifts, 2))


def _deviation(sizes: Sequence[float]) -> float:
    """The size that two in three stay within. Of normal errors, that is the standard deviation."""
    return quantiles(sizes, n=100, method="inclusive")[67] if len(sizes) > 1 else 0


def _percent(value: float) -> float:
    # Rounded, so that a fall of exactly the tolerance is not beyond it.
    return round(100 * math.expm1(min(value / 100, 100)), 6)


def _precedence(estimate: Estimate) -> tuple[int, float]:
    """Doubt about a loss outranks a gain in the other measure. Doubt about a gain does not."""
    match estimate.verdict:
        case CurveVerdict.REGRESSION:
            return 0, estimate.change
        case CurveVerdict.UNKNOWN:
            return (1 if min(estimate.change, estimate.as_measured) < 0 else 3), estimate.change
        case CurveVerdict.IMPROVEMENT:
            return 2, -estimate.change
    return 4, 0  # throughput comes first, and so is the one quoted


def _far_below(twins: Sequence[PointShift], noise: Noise, tolerance: float) -> list[int]:
    """The points that fell, and lie far below the rest. Of two points, neither is the odd one."""
    if len(twins) < _FEWEST_IN_A_PART:
        return []
    worst = [min(twin.measures.values()) for twin in twins]
    limit = min(median(worst), 0) - noise.far
    return [index for index, value in enumerate(worst) if value < limit and _percent(value) < -tolerance]


def _one_machine_explains(far: Sequence[PointShift], rest: Sequence[PointShift]) -> bool:
    """It is a single point, or one runner measured them all while other runners did well on their setups."""
    runners = {twin.runner for twin in far}
    if len(runners) != 1 or not all(runners):
        return len(far) == 1
    sound_elsewhere = {twin.setup for twin in rest if twin.runner and twin.runner not in runners}
    return len(far) == 1 or all(twin.setup in sound_elsewhere for twin in far)


def _regressed_parts(
    twins: Sequence[PointShift], far: Sequence[PointShift], noise: Noise, tolerance: float
) -> Iterator[Estimate]:
    """A change can harm one topology, or only the highest loads, and leave the typical point alone.

    Parts are judged as measured, since the allowance for machines might have taken in just such a fall.
    """
    parts = group_by(twins, lambda twin: twin.setup)
    for name, members in [*parts.items(), ("the points that fell furthest", far)]:
        if len(members) >= _FEWEST_IN_A_PART:
            measured = [twin._replace(machines={}) for twin in members]
            estimates = _estimates(measured, noise, tolerance, _Z_OF_A_PART, f" of {name}")
            yield from (estimate for estimate in estimates if estimate.verdict is CurveVerdict.REGRESSION)
