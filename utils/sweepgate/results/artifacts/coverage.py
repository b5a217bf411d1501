"""Sets a run's rows against the points that its plan asked for."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from sweepgate.core.findings import Finding, Location, error, warning
from sweepgate.plan.point import NO_WORKERS, Kind, Point
from sweepgate.results.artifacts.rows import without_dwdp

_Found = tuple[Point, Location]


def coverage_findings(planned: Iterable[Point], found: Iterable[_Found]) -> Iterator[Finding]:
    """An error for each planned point without a row, and a warning for each row that was not planned."""
    spare = _by_reported(found)
    for point in _unmatched(planned, spare):
        others = [at for _, at in spare[_as_reported(point)]]
        fix = "Run the sweep's failed jobs again."
        if others:
            fix = "A row differs only in its image. Check that the plan is of the commit that was swept."
        message = f"A planned {point.kind} point has no row: {point}."
        yield error("missing-point", message, fix=fix, related=others[:1])
    for point, at in (row for rows in spare.values() for row in rows):
        yield warning("unplanned-row", f"The plan has no such {point.kind} point: {point}.", at)


def distinct(planned: Iterable[Point]) -> list[Point]:
    """A point that two configs share is measured once."""
    return list({replace(point, key=""): point for point in planned}.values())


def missing_points(planned: Iterable[Point], found: Iterable[Point]) -> list[Point]:
    return _unmatched(planned, _by_reported((point, Location("")) for point in found))


def missing_evals(planned: Iterable[Point], found: Iterable[_Found]) -> list[Point]:
    """The run's planner may have chosen otherwise, so as many other evals of the same servers will do."""
    spare = _by_reported(row for row in found if row[0].kind is Kind.EVAL)
    missing = _unmatched((point for point in planned if point.kind is Kind.EVAL), spare)
    short = Counter((point.family, point.spec_decoding) for point in missing)
    short -= Counter((point.family, point.spec_decoding) for rows in spare.values() for point, _ in rows)
    return [point for point in missing if short[point.family, point.spec_decoding]]


class PlannedPoints:
    """The planned points that a row stands for."""

    def __init__(self, planned: Iterable[Point]) -> None:
        self._planned: dict[Point, list[Point]] = defaultdict(list)
        for point in planned:
            self._planned[_as_reported(point)].append(point)
            if point.kind is not Kind.EVAL:  # any benchmark's server may be evaluated
                self._planned[_as_reported(replace(point, kind=Kind.EVAL))].append(point)

    def __bool__(self) -> bool:
        return bool(self._planned)

    def at_place_of(self, found: Point) -> list[Point]:
        return self._planned.get(_as_reported(found), []) if self._planned else []

    def of(self, found: Point) -> list[Point]:
        """Several, if configs share the point or the row does not say which recipe it ran."""
        if not (alike := self.at_place_of(found)):
            return []
        if found.kind is Kind.EVAL:
            alike = [point for point in alike if point.kind is Kind.EVAL] or alike
        exact = [point for point in alike if _may_be_same_recipe(point, found)]
        return exact or [point for point in alike if _same_image(point, found)]


def _unmatched(planned: Iterable[Point], spare: dict[Point, list[_Found]]) -> list[Point]:
    """Takes out of `spare` the rows that it matches.

    InferenceX has changed what its fingerprint covers, so one that differs from ours never costs a row.
    """
    wanted = distinct(planned)
    for fits in (_same_recipe, _may_be_same_recipe, _same_image):
        wanted = [point for point in wanted if not _take(spare[_as_reported(point)], point, fits)]
    return wanted


def _by_reported(found: Iterable[_Found]) -> dict[Point, list[_Found]]:
    rows: dict[Point, list[_Found]] = defaultdict(list)
    runs_of_task: Counter[tuple[Point, str]] = Counter()
    for point, at in found:
        reported = _as_reported(point)
        runs_of_task[reported, point.task] += 1
        if runs_of_task[reported, point.task] > len(rows[reported]):  # a second task is not a second job
            rows[reported].append((point, at))
    return rows


def _take(rows: list[_Found], wanted: Point, fits: Callable[[Point, Point], bool]) -> bool:
    for index, (point, _) in enumerate(rows):
        if fits(wanted, point):
            del rows[index]
            return True
    return False


def _same_recipe(wanted: Point, found: Point) -> bool:
    same = wanted.workers == found.workers and wanted.recipe_fingerprint == found.recipe_fingerprint
    return same and _may_be_same_recipe(wanted, found)


def _may_be_same_recipe(wanted: Point, found: Point) -> bool:
    """Older rows and all evals have no fingerprint, and some no image."""
    if wanted.recipe_fingerprint and found.recipe_fingerprint:
        return wanted.recipe_fingerprint == found.recipe_fingerprint
    return _same_image(wanted, found)


def _same_image(wanted: Point, found: Point) -> bool:
    images = {point.pulled_image for point in (wanted, found) if point.image}
    return len(images) < 2


def _as_reported(point: Point) -> Point:
    """The parts of a point that a job reports just as the plan states them."""
    workers = point.workers
    if point.is_multinode and not workers[1].gpus:
        workers = (workers[0], NO_WORKERS)
    if point.kind is Kind.EVAL:
        point = replace(point, disagg=False, kv_offloading="none", kv_offload_backend="", task="")
        workers = tuple(map(without_dwdp, workers))
        if not point.is_multinode:  # InferenceX's metadata misreports these two
            workers = (replace(workers[0], ep=1, dp_attention=False),)
    return replace(point.place, workers=workers)
