"""How much faster or slower each machine is than the others of its hardware. Most noise is that."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, median
from typing import NamedTuple

# Draws a machine towards the average, as one pair that showed no difference would.
_PRIOR_PAIRS = 1
_ROUNDS = 100


class Rerun(NamedTuple):
    """A point's shift in one measure, and the machines of its two measurements."""

    shift: float
    machine: str
    earlier_machine: str


def machine_shift(rerun: Rerun, speeds: Mapping[str, float], most: float) -> float:
    """The part of its shift that its machines account for."""
    if not (rerun.machine and rerun.earlier_machine):
        return 0
    return max(-most, min(speeds.get(rerun.machine, 0) - speeds.get(rerun.earlier_machine, 0), most))


def machine_speeds(curves: Iterable[Sequence[Rerun]], far: float) -> dict[str, float]:
    """As shifts, by ridge regression. A point further than `far` from its curve is a fault, and is left out.

    Only how the points of a curve differ among themselves counts. What they share may be a real change, so it
    is never put down to a machine.
    """
    gram: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    moments: dict[str, float] = defaultdict(float)

    def add(signs: Counter[str], weight: float, residual: float) -> None:
        for machine, sign in signs.items():
            moments[machine] += sign * residual
            for other, other_sign in signs.items():
                gram[machine][other] += weight * sign * other_sign

    for curve in filter(None, curves):
        middle = median(rerun.shift for rerun in curve)
        usable = [r for r in curve if r.machine and r.earlier_machine and abs(r.shift - middle) <= far]
        if not usable:
            continue
        shared = fmean(rerun.shift for rerun in usable)
        for rerun in usable:
            add(_signs([rerun]), 1, rerun.shift - shared)
        add(_signs(usable), -1 / len(usable), 0)

    speeds = dict.fromkeys(sorted(gram), 0.0)
    for _ in range(_ROUNDS):  # Gauss-Seidel
        for machine in speeds:
            others = sum(value * speeds[other] for other, value in gram[machine].items() if other != machine)
            speeds[machine] = (moments[machine] - others) / (gram[machine][machine] + _PRIOR_PAIRS)
    return speeds


def _signs(reruns: Sequence[Rerun]) -> Counter[str]:
    signs = Counter(rerun.machine for rerun in reruns)
    signs.subtract(rerun.earlier_machine for rerun in reruns)
    return signs
