"""The workers, GPUs and nodes that a recipe asks for."""

from typing import NamedTuple

from sweepgate.core.findings import Location
from sweepgate.core.scalars import as_whole
from sweepgate.execution.recipes import (
    AGGREGATED,
    DECODE,
    PREFILL,
    Recipe,
)
from sweepgate.plan.configs.schema import ROLES
from sweepgate.plan.environment import additional_settings
from sweepgate.plan.rows import Row, is_multinode


class Count(NamedTuple):
    value: int
    at: Location


class Pool(NamedTuple):
    """The workers of one role. What the recipe does not say is None."""

    role: str
    workers: Count | None
    gpus_each: Count | None
    nodes: Count | None

    @property
    def gpus(self) -> int | None:
        return self.workers.value * self.gpus_each.value if self.workers and self.gpus_each else None


def recipe_pools(recipe: Recipe) -> list[Pool]:
    """Prefill and decode, or the one aggregated pool, from `resources` or from `roles`."""

    def count(*places: tuple[str, ...]) -> Count | None:
        for value in filter(None, (recipe.get(*keys) for keys in places)):
            if (number := as_whole(value.data)) is not None:
                return Count(number, value.at)
        return None

    def pool(role: str) -> Pool:
        started = count(("roles", role, "workers"), ("resources", f"{role}_workers"))
        nodes = count(("roles", role, "nodes"), ("resources", f"{role}_nodes"))
        each = count(("roles", role, "gpus"), ("resources", f"gpus_per_{role}"))
        per_node = count(("resources", "gpus_per_node"))
        if each is None and nodes and nodes.value and per_node and started and started.value:
            each = Count(nodes.value * per_node.value // started.value, nodes.at)  # as srt-slurm divides them
        return Pool(role, started, each, nodes)

    aggregated = pool(AGGREGATED)
    return [aggregated] if aggregated.workers and aggregated.workers.value else [pool(PREFILL), pool(DECODE)]


def total_gpus(pools: list[Pool]) -> int | None:
    counts = [pool.gpus for pool in pools]
    return None if None in counts else sum(filter(None, counts))


def job_nodes(recipes: list[Recipe], row: Row) -> int | None:
    """The nodes that hold its workers, if its recipe or its settings say."""
    if not is_multinode(row):
        return 1
    if recipes:
        counts = [pool.nodes.value if pool.nodes else None for pool in recipe_pools(recipes[0])]
    else:
        counts = [as_whole(additional_settings(row).get(f"{role.upper()}_NODES")) for role in ROLES]
    return None if counts[0] is None else sum(filter(None, counts))
