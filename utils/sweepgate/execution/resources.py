"""The GPUs that a job really takes, for the totals of many jobs."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain
from posixpath import basename

from sweepgate.core.cache import cached
from sweepgate.core.clones import clones_state, has_clones
from sweepgate.core.cores import map_on_two_cores
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Location
from sweepgate.core.grouping import group_by
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.execution.pools import recipe_pools, total_gpus
from sweepgate.execution.recipes import (
    Recipe,
    RecipeValue,
    find_recipes,
    read_section,
)
from sweepgate.execution.source_text import files_called
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.schema import RECIPE
from sweepgate.plan.cost import KnownSeconds, Meter
from sweepgate.plan.rows import Job, gpus, is_multinode, is_video, workers
from sweepgate.plan.variants import Variant, leaves

_FIXED_SIZE = re.compile(
    r"(?m)^[^#\n]*-(?:[tdp]p(?:[-_]size)?|(?:tensor|data|pipeline)-parallel-size)[= ]\"?[2-9]"
)


def meter_at(revision: Revision, known: KnownSeconds | None = None) -> Meter:
    return Meter(revision, partial(job_gpus, revision), known)


def meter_for_many(revision: Revision, jobs: Sequence[Job], known: KnownSeconds | None = None) -> Meter:
    """Counting a whole matrix takes as long as making it, so the counts are cached by content."""
    inputs = [
        repr(sorted(revision.entries.items())),
        repr([(job.key, job.arm.keys, job.row) for job in jobs]),
        *clones_state(),
    ]
    by_config = group_by(jobs, lambda job: job.key)  # the jobs of a config share their files and evaluations

    def count(key: str) -> list[int]:
        return [job_gpus(revision, job) for job in by_config[key]]

    counts = cached("gpus", inputs, lambda: map_on_two_cores(count, list(by_config)))
    by_job = dict(zip(map(id, chain(*by_config.values())), chain(*counts), strict=True))
    return Meter(revision, lambda job: by_job[id(job)], known)


def job_gpus(revision: Revision, job: Job) -> int:
    """The GPUs that a job takes. Where they cannot be read, the fewest that its row allows.

    A matrix has thousands of rows, so a job is resolved only if a quick look leaves the answer open.
    """
    if is_video(job.row):
        return gpus(job.row)
    # Each share of the experts needs a GPU, whatever `tp` says.
    fewest = sum(worker.num_workers * max(worker.gpus_each, worker.ep) for worker in workers(job.row))
    with suppress(BadFile):  # `validate` reports a file that cannot be read
        candidates, settled = _quick_counts(revision, job)
        if candidates <= {fewest}:
            return fewest
        if settled:
            return candidates.pop() or fewest
        from sweepgate.execution.job import arm_job

        return arm_job(revision, job.arm).gpus(job.row) or fewest
    return fewest


def _quick_counts(revision: Revision, job: Job) -> tuple[set[int | None], bool]:
    """The counts that the job's files may give, and whether it is known which of them holds."""
    if RECIPE in job.row:  # on one node, only a variant with the row's GPUs serves it
        variant = load_configs(revision).recipes.variant(job.row) if is_multinode(job.row) else None
        return ({_variant_gpus(variant)} if variant else set()), True
    settings = load_settings(revision)[ExecutionSettings]
    files = find_recipes(revision, settings, job.arm.settings)[:1]
    if not files or "/" not in files[0].name:
        model = job.row["model-prefix"], job.row["precision"]
        return ({None} if not is_multinode(job.row) and _may_fix_size(revision, *model) else set()), False
    file = files[0]
    if file.path is None and has_clones():
        return {None}, False
    namesakes = files_called(revision, basename(file.name))  # a launcher may copy any of them into place
    counts = {count for path in namesakes for count in _recipe_gpus(revision, path, file.selector)}
    return counts, len(counts) == 1 and file.path is not None


@lru_cache(maxsize=2048)
def _variant_gpus(variant: Variant) -> int | None:
    """Finding the line of each value is most of the work of reading a recipe, and is left out."""
    at = Location(variant.document.path)
    values = {keys: RecipeValue(data, "", at) for keys, data in leaves(variant.data)}
    return total_gpus(recipe_pools(Recipe(at.path, values)))


@lru_cache(maxsize=2048)
def _recipe_gpus(revision: Revision, path: str, selector: str | None) -> set[int | None]:
    return {
        total_gpus(recipe_pools(recipe)) for recipe in read_section(revision, path, selector, "resources")
    }


@lru_cache(maxsize=256)
def _may_fix_size(revision: Revision, model_prefix: str, precision: str) -> bool:
    """Whether a script of the model gives a server a size of its own, where most pass on the row's."""
    scripts = (path for path in revision.under("benchmarks/single_node") if path.endswith(".sh"))
    own = (path for path in scripts if basename(path).startswith(f"{model_prefix}_{precision}_"))
    return any(_FIXED_SIZE.search(revision.search_text(path)) for path in own if "/deprecated/" not in path)
