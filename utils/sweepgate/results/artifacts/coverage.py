"""Sets a run's rows against the points that its plan asked for."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from sweepgate.core.findings import Finding, Location, error, warning
from sweepgate.results.artifacts.rows import Kind, Point, Worker

_Found = tuple[Point, Location]


def coverage_findings(planned: list[Point], found: Iterable[_Found]) -> Iterator[Finding]:
    """An error for each planned point without a row, and a warning for each row that was not planned."""
    spare = _by_setup(found)
    wanted = list(dict.fromkeys(planned))
    for fits in (_same_recipe, _may_be_same_recipe):
        wanted = [point for point in wanted if not _take(spare[_setup(point)], point, fits)]
    for point in wanted:
        others = [at for _, at in spare[_setup(point)]]
        fix = "Run the sweep's failed jobs again."
        if others:
            fix = (
                "A row differs only in image or recipe. Check that the plan is of the commit that was swept."
            )
        message = f"A planned {point.kind} point has no row: {point}."
        yield error("missing-point", message, fix=fix, related=others[:1])
    for point, at in (row for rows in spare.values() for row in rows):
        yield warning("unplanned-row", f"The plan has no such {point.kind} point: {point}.", at)


def _by_setup(found: Iterable[_Found]) -> dict[Point, list[_Found]]:
    rows: dict[Point, list[_Found]] = defaultdict(list)
    runs_of_task: Counter[tuple[Point, str]] = Counter()
    for point, at in found:
        setup = _setup(point)
        runs_of_task[setup, point.task] += 1
        if runs_of_task[setup, point.task] > len(rows[setup]):  # a second task is not a second job
            rows[setup].append((point, at))
    return rows


def _take(rows: list[_Found], wanted: Point, fits: Callable[[Point, Point], bool]) -> bool:
    index = next((index for index, (point, _) in enumerate(rows) if fits(wanted, point)), None)
    return index is not None and bool(rows.pop(index))


def _same_recipe(wanted: Point, found: Point) -> bool:
    same = wanted.workers == found.workers and wanted.recipe_fingerprint == found.recipe_fingerprint
    return same and _may_be_same_recipe(wanted, found)


def _may_be_same_recipe(wanted: Point, found: Point) -> bool:
    """Older rows and all evals have no fingerprint, and some no image."""
    if wanted.recipe_fingerprint and found.recipe_fingerprint:
        return wanted.recipe_fingerprint == found.recipe_fingerprint
    # Launchers for enroot write a registry's `/` as `#`.
    images = {point.image.replace("#", "/") for point in (wanted, found) if point.image}
    return len(images) < 2


def _setup(point: Point) -> Point:
    """The parts of a point that a job reports just as the plan states them."""
    workers = point.workers
    if point.is_multinode and not workers[1].gpus:
        workers = (workers[0], Worker(0))  # aggregated: there is no decode pool
    if point.kind is Kind.EVAL:
        point = replace(point, disagg=False, kv_offloading="none", kv_offload_backend="", task="")
        if not point.is_multinode:  # InferenceX's metadata misreports these two
            workers = (replace(workers[0], ep=1, dp_attention=False),)
    backend = point.kv_offload_backend.partition("@")[0]
    return replace(
        point, workers=workers, kv_offload_backend=backend, model="", image="", recipe_fingerprint=""
    )
