"""Rebuilds the derived tables: which points are published, and what was measured on which day."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import sqlalchemy as sa

from sweepgate.plan.point import CurveKey
from sweepgate.results.database.reading import ranked_runs, stored_configs
from sweepgate.results.database.records import RunInfo, with_workload
from sweepgate.results.database.schema import availability, benchmarks, configs, latest, runs

_CURVE = [benchmarks.c[name] for name in ("run_id", "config_id", "type", "isl", "osl", "offload_mode")]


def refresh(connection: sa.Connection) -> None:
    chosen = _published(connection)
    connection.execute(latest.delete())
    if chosen:
        connection.execute(latest.insert(), chosen)

    sources = {**runs.c, **configs.c, **benchmarks.c}
    measured = sa.select(*(sources[column.name] for column in availability.c)).distinct()
    measured = measured.select_from(benchmarks.join(runs).join(configs))
    connection.execute(availability.delete())
    connection.execute(availability.insert().from_select(list(availability.c), measured))


def can_extend(images: set[str], older_images: set[str]) -> bool:
    """An append-only run extends the curve before it only if both ran one and the same image."""
    return len(images) == 1 and all(images) and older_images == images


def _published(connection: sa.Connection) -> list[dict[str, int]]:
    by_id = stored_configs(connection)

    @cache
    def curve_of(config_id: int, *workload: Any) -> CurveKey:
        return with_workload(by_id[config_id], *workload).curve

    chains = _chains(connection, curve_of)
    in_a_chain = benchmarks.c.run_id.in_({run_id for chain in chains.values() for run_id in chain})
    rest_of_key = (benchmarks.c.conc, benchmarks.c.offload_backend, benchmarks.c.fingerprint)
    query = sa.select(benchmarks.c.id, *_CURVE, *rest_of_key).where(in_a_chain)

    winners: dict[tuple[Any, ...], tuple[int, int, int]] = {}
    for point_id, run_id, *key in connection.execute(query):
        chain = chains.get(curve_of(*key[:5]), [])
        if run_id in chain:
            candidate = (chain.index(run_id), point_id, chain[0])
            winners[tuple(key)] = min(candidate, winners.get(tuple(key), candidate))
    return [{"benchmark_id": point, "snapshot_run_id": newest} for _, point, newest in winners.values()]


def _chains(connection: sa.Connection, curve_of: Callable[..., CurveKey]) -> dict[CurveKey, list[int]]:
    """For each curve, the runs that supply its points, the newest first."""
    ranked = ranked_runs(connection)
    rank = {run_id: place for place, run_id in enumerate(ranked)}
    images: dict[CurveKey, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    rows = connection.execute(sa.select(benchmarks.c.image, *_CURVE).distinct())
    for image, run_id, config_id, *workload in rows:
        if run_id in ranked:
            images[curve_of(config_id, *workload)][run_id].add(image)
    return {
        curve: _chain(sorted(by_run, key=rank.__getitem__), by_run, ranked)
        for curve, by_run in images.items()
    }


def _chain(newest_first: list[int], images: Mapping[int, set[str]], info: Mapping[int, RunInfo]) -> list[int]:
    chain = newest_first[:1]
    for older in newest_first[1:]:
        if not (info[chain[-1]].append_only and can_extend(images[chain[0]], images[older])):
            break
        chain.append(older)
    return chain
