"""Pairs each point of a run with the published point that it would replace."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sweepgate.results.database.latest import Line, can_extend
from sweepgate.results.database.pareto import front, throughput_at
from sweepgate.results.database.records import Point, RunInfo

Published = tuple[Point, RunInfo]


@dataclass(frozen=True)
class Comparison:
    point: Point
    baseline: Published | None
    front_throughput: float | None  # of the published front, at this point's interactivity

    @property
    def throughput_change(self) -> float | None:
        return _percent(self.point.throughput, self.baseline and self.baseline[0].throughput)

    @property
    def interactivity_change(self) -> float | None:
        return _percent(self.point.interactivity, self.baseline and self.baseline[0].interactivity)

    @property
    def front_change(self) -> float | None:
        return _percent(self.point.throughput, self.front_throughput)

    def verdict(self, tolerance: float) -> str:
        changes = [
            change for change in (self.throughput_change, self.interactivity_change) if change is not None
        ]
        if not changes:
            return "new"
        if min(changes) < -tolerance:
            return "regression"
        return "improved" if max(changes) > tolerance else "same"


def compare_points(points: Iterable[Point], published: Sequence[Published]) -> list[Comparison]:
    """The image and the recipe may differ: changing them is what a PR is for."""
    by_place: dict[tuple[Any, ...], list[Published]] = defaultdict(list)
    by_line: dict[Line, list[Point]] = defaultdict(list)
    for point, run in published:
        by_place[_place(point)].append((point, run))
        by_line[point.line].append(point)
    fronts = {line: _front(members) for line, members in by_line.items()}
    return [
        Comparison(
            point,
            _closest(point, by_place[_place(point)]),
            throughput_at(fronts.get(point.line, []), point.interactivity or 0),
        )
        for point in sorted(points, key=lambda point: (point.line, point.key))
    ]


def dropped_points(points: Sequence[Point], published: Sequence[Point], *, append_only: bool) -> list[Point]:
    """Published points that an ingest of these would take off their curves, with nothing in their place."""
    new, old = _images_by_line(points), _images_by_line(published)
    replaced = {line for line in new if not (append_only and can_extend(new[line], old[line]))}
    places = set(map(_place, points))
    return [point for point in published if point.line in replaced and _place(point) not in places]


def _images_by_line(points: Iterable[Point]) -> dict[Line, set[str]]:
    images: dict[Line, set[str]] = defaultdict(set)
    for point in points:
        images[point.line].add(point.image)
    return images


def _place(point: Point) -> tuple[Any, ...]:
    backend = point.offload_backend.partition("@")[0]  # without its version
    return point.config, point.type, point.isl, point.osl, point.conc, point.offload_mode, backend


def _closest(point: Point, candidates: list[Published]) -> Published | None:
    """Of several recipes at one place, the same one, or else the best."""
    return max(candidates, key=lambda found: (found[0].key == point.key, found[0].throughput), default=None)


def _front(points: list[Point]) -> list[tuple[float, float]]:
    pairs = [(point.interactivity or 0, point.throughput) for point in points]
    return [pairs[index] for index in front(pairs)]


def _percent(value: float | None, baseline: float | None) -> float | None:
    # Rounded, so that a fall of exactly the tolerance is not beyond it.
    return round(100 * (value / baseline - 1), 6) if value and baseline else None
