"""The Pareto front of throughput against interactivity."""

from collections.abc import Sequence
from itertools import pairwise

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
    for (left, high), (right, low) in pairwise(curve):
        if left <= interactivity <= right:
            return high + (low - high) * (interactivity - left) / (right - left)
    return None
