"""The Pareto front of throughput against interactivity."""

from bisect import bisect_left
from collections.abc import Sequence

Pair = tuple[float | None, float | None]  # interactivity and throughput; more of each is better


def front(pairs: Sequence[Pair]) -> list[int]:
    """The positions of the pairs that no other beats, from the least interactive to the most."""
    measured = [(x, y, index) for index, (x, y) in enumerate(pairs) if x and y]
    kept, best = [], 0.0
    for _, throughput, index in sorted(measured, reverse=True):
        if throughput > best:
            kept.append(index)
            best = throughput
    return kept[::-1]


def throughput_at(curve: Sequence[tuple[float, float]], interactivity: float) -> float | None:
    """The height of a front, drawn with straight lines. None beyond its ends."""
    if not (curve and curve[0][0] <= interactivity <= curve[-1][0]):
        return None
    place = bisect_left(curve, (interactivity,))
    right, low = curve[place]
    if right == interactivity:
        return low
    left, high = curve[place - 1]
    return high + (low - high) * (interactivity - left) / (right - left)
