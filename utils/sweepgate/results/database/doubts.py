"""The published points whose config fails an eval. One that ran apart from them cannot hold them back.

This is worked out from the ledger whenever it is asked for, so the order of the ingests makes no difference.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

import sqlalchemy as sa
from msgspec.structs import replace

from sweepgate.plan.point import Kind, Point
from sweepgate.results.artifacts.thresholds import Thresholds
from sweepgate.results.config_keys import Owners
from sweepgate.results.database.latest import comparable_keys
from sweepgate.results.database.reading import IS_PUBLISHED, KeyReader, ordered_runs, results, stored_configs
from sweepgate.results.database.records import RunInfo
from sweepgate.results.database.schema import benchmarks, configs, evals
from sweepgate.results.holds import eval_concerns
from sweepgate.results.measurements import Measurement, Score


class DoubtedPoint(NamedTuple):
    measurement: Measurement
    run: RunInfo
    eval_run: RunInfo
    reason: str


class _Server(NamedTuple):
    """What decides whether an eval and a point are of one config."""

    point: Point
    owners: Owners

    def concerns(self, other: "_Server") -> bool:
        return eval_concerns(self.point, self.owners, other.point, other.owners)


def doubts(
    connection: sa.Connection, thresholds: Thresholds, run_id: int | None = None
) -> Iterator[DoubtedPoint]:
    """Of all published points, or of those whose model and hardware this run has results of."""
    in_reach = sa.select(configs.c.id)
    if run_id is not None:
        own = sa.union(*(sa.select(t.c.config_id).filter_by(run_id=run_id) for t in (benchmarks, evals)))
        names = sa.select(configs.c.model, configs.c.hardware).where(configs.c.id.in_(own)).correlate(None)
        in_reach = in_reach.where(sa.tuple_(configs.c.model, configs.c.hardware).in_(names))
    scores = list(results(connection, Score, evals.c.config_id.in_(in_reach)))
    failed = [score.point for _, _, score in scores if not score.verdict(thresholds).passed]
    if not failed:
        return
    in_reach = in_reach.where(configs.c.model.in_({point.model_prefix for point in failed}))
    ledger = _Ledger(connection, thresholds)
    for _, of_run, score in scores:
        ledger.scores[of_run].append((ledger.server(of_run, score.point), score))
    setups, reached = stored_configs(connection), benchmarks.c.config_id.in_(in_reach)
    used = sa.select(*benchmarks.c["run_id", "config_id", "config_key", "image"]).where(reached).distinct()
    for of_run, setup, key, image in connection.execute(used):
        ledger.images[of_run][ledger.server(of_run, replace(setups[setup], key=key))].add(image)
    failure = cache(ledger.failure)
    for _, of_run, item in results(connection, Measurement, reached, IS_PUBLISHED):
        if found := failure(of_run, ledger.server(of_run, item.point), item.point.image):
            yield DoubtedPoint(ledger.keys.keyed(of_run, item), ledger.runs[of_run], *found)


class _Ledger:
    def __init__(self, connection: sa.Connection, thresholds: Thresholds) -> None:
        self.runs = ordered_runs(connection)
        self.scores: Mapping[int, list[tuple[_Server, Score]]] = defaultdict(list)
        self.images: Mapping[int, Mapping[_Server, set[str]]] = defaultdict(lambda: defaultdict(set))
        self.keys, self._thresholds = KeyReader(connection), thresholds

    def server(self, run_id: int, point: Point) -> _Server:
        bare = replace(point.place, kind=Kind.EVAL, isl=0, osl=0, workers=(), conc=0)
        return _Server(bare, comparable_keys(self.keys.owners(run_id, point)))

    def failure(self, run_id: int, server: _Server, image: str) -> tuple[RunInfo, str] | None:
        """The failed eval that still stands against the points which a run measured with this image.

        An eval records no image, so it is taken to have run that of its config's newest benchmarks.
        """
        failing: dict[Point, tuple[RunInfo, str]] = {}
        images, measured = set[str](), False
        for other_id, run in self.runs.items():
            if bool(run.sample) != bool(self.runs[run_id].sample):
                continue
            swept = [used for other, used in self.images.get(other_id, {}).items() if other.concerns(server)]
            scores = [score for other, score in self.scores.get(other_id, ()) if other.concerns(server)]
            images = set().union(*swept) or images
            # A later sweep's evals judge the change that it swept, and hold back its own points.
            if scores and image in images and not (swept and measured):
                verdicts = [(score.point.place, score.verdict(self._thresholds)) for score in scores]
                passed = {place for place, verdict in verdicts if verdict.passed and not verdict.shortfall}
                failing = {place: found for place, found in failing.items() if not (swept or place in passed)}
                failing |= {
                    place: (run, f"`{place.task}` failed in run {run.source_run}. {verdict.faults[0]}")
                    for place, verdict in verdicts
                    if not verdict.passed
                }
            measured |= other_id == run_id
        return next(iter(failing.values()), None)
