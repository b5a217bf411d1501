"""Whether a job takes the workers and GPUs that its row reports."""

from collections.abc import Iterator

from sweepgate.checks.jobs.faults import ArmFault, JudgedArm
from sweepgate.checks.review.checks import Passed
from sweepgate.core.findings import Location, human, warning
from sweepgate.core.wording import count
from sweepgate.execution.pools import Count, Pool, recipe_pools
from sweepgate.execution.recipes import AGGREGATED, Recipe
from sweepgate.execution.runs import JobRun
from sweepgate.plan.engine_flags import Fact, engine_of
from sweepgate.plan.rows import gpus, is_agentic, workers

WORKERS_RULE = "workers"
GPUS_RULE = "gpu-count"
_WORKERS_FIX = "Make the arm's `num-worker` and the recipe agree."
_GPUS_FIX = "Report `tp` as the GPUs of one worker, with data parallelism in it, or correct what runs."


def judge_workers(judged: JudgedArm) -> Iterator[ArmFault | Passed]:
    for recipe in judged.recipes if judged.job.multinode else ():
        faults: list[ArmFault | Passed] = list(_worker_faults(judged, recipe))
        yield from faults or [Passed(f"The worker counts of `{judged.key}` are those of its recipes.")]


def _worker_faults(judged: JudgedArm, recipe: Recipe) -> Iterator[ArmFault]:
    pools, (prefill, decode) = recipe_pools(recipe), workers(judged.row)
    if started := _counted_otherwise(judged, pools):
        if not _miscounted(judged, recipe):  # else that is the finding
            counts = f"{prefill.num_workers} prefill and {decode.num_workers} decode workers"
            predicate = f"reports {counts} for a recipe with {count(started.value, 'aggregated worker')}"
            fix = "Report aggregated workers as prefill workers, with no decode worker."
            at = judged.worker_at(0, "num-worker")
            yield judged.fault(human, WORKERS_RULE, predicate, at, started.at, fix=fix)
        return
    for index, pool in enumerate(pools):
        reported, at = judged.worker(index).num_workers, judged.worker_at(index, "num-worker")
        reports = f"reports {count(reported, f'{pool.role} worker')}, but its recipe"
        if pool.workers is None:
            yield judged.fault(
                human, WORKERS_RULE, f"{reports} gives no count", at, recipe.at, fix=_WORKERS_FIX
            )
        elif pool.workers.value != reported:
            predicate = f"{reports} starts {pool.workers.value}"
            yield judged.fault(judged.proof, WORKERS_RULE, predicate, at, pool.workers.at, fix=_WORKERS_FIX)


def _counted_otherwise(judged: JudgedArm, pools: list[Pool]) -> Count | None:
    """The aggregated workers, if the arm counts others. Some count each data-parallel rank as a worker."""
    started, reported = pools[0].workers, [worker.num_workers for worker in workers(judged.row)]
    differs = pools[0].role == AGGREGATED and started and (reported[0] != started.value or any(reported[1:]))
    return started if differs else None


def judge_gpus(judged: JudgedArm) -> Iterator[ArmFault | Passed]:
    if judged.job.uses_recipe:
        for recipe in judged.recipes:
            yield from _recipe_gpus(judged, recipe)
    elif judged.job.multinode:
        for run in judged.runs:
            yield from _node_gpus(judged, run)
    elif engine_of(judged.row["framework"]):
        for run in judged.runs:
            yield from _script_gpus(judged, run)


def _recipe_gpus(judged: JudgedArm, recipe: Recipe) -> Iterator[ArmFault | Passed]:
    if taken := _miscounted(judged, recipe):
        yield _wrong_count(judged, taken, "recipe takes")
        return
    sizes = [_sizes(judged, recipe, pool) for pool in recipe_pools(recipe)]
    if all(sizes) and gpus(judged.row) in _totals(recipe, sizes):
        yield Passed(f"`{judged.key}` reports the GPUs that its recipes take.")


def _miscounted(judged: JudgedArm, recipe: Recipe) -> Fact[int] | None:
    """The GPUs that the recipe takes, if the row has another total and the number of workers is not why."""
    pools = recipe_pools(recipe)
    sizes = [_sizes(judged, recipe, pool) for pool in pools]
    if not all(sizes) or gpus(judged.row) in (totals := _totals(recipe, sizes)) or not totals:
        return None
    differing = [
        each[0] for index, each in enumerate(sizes) if each[0].value != judged.worker(index).gpus_each
    ]
    if not (differing or _counted_otherwise(judged, pools)):
        return None
    return Fact(totals[0], (differing or sizes[0])[0].at)


def _node_gpus(judged: JudgedArm, run: JobRun) -> Iterator[ArmFault | Passed]:
    if not (sizes := judged.job.worker_gpus(run, judged.row)):
        return
    total = sum(number * size.value for number, size in sizes)
    if total == gpus(judged.row):
        yield Passed(f"`{judged.key}` reports the GPUs that each of its servers takes.")
        return
    index = next(at for at, (_, size) in enumerate(sizes) if size.value != judged.worker(at).gpus_each)
    yield _wrong_count(judged, Fact(total, sizes[index][1].at), "servers take", index)


def has_size_finding(judged: JudgedArm) -> bool:
    """Whether `workers` or `gpu-count` already says why the servers have another size than the row's."""
    if not judged.job.uses_recipe:
        return any(isinstance(found, ArmFault) for found in judge_gpus(judged))
    recipes = judged.recipes
    return any(
        _miscounted(judged, each) or _counted_otherwise(judged, recipe_pools(each)) for each in recipes
    )


def _sizes(judged: JudgedArm, recipe: Recipe, pool: Pool) -> list[Fact[int]]:
    """The GPUs of one worker: as allotted, and as its engine uses them. A row may fairly report either."""
    run = next(run for each, run in zip(judged.recipes, judged.runs, strict=True) if each is recipe)
    engines = (judged.job.facts(server).gpus for server in run.servers if server.role == pool.role)
    stated = recipe.get("roles", pool.role, "gpus")
    is_from_row = stated is not None and stated.is_bound  # and so says nothing of the row
    allotted = [Fact(*pool.gpus_each)] if pool.gpus_each and not is_from_row else []
    return allotted + [size for size in engines if size]


def _totals(recipe: Recipe, sizes: list[list[Fact[int]]]) -> list[int]:
    counts = [pool.workers.value for pool in recipe_pools(recipe) if pool.workers]
    if len(counts) < len(sizes):
        return []
    return [sum(n * each[end].value for n, each in zip(counts, sizes, strict=True)) for end in (0, -1)]


def script_gpus(judged: JudgedArm, run: JobRun) -> list[Fact[int]]:
    """The counts that a run may take. Servers that all start add up; any others are alternatives."""
    sizes = [size for server in run.servers if (size := judged.job.facts(server).gpus)]
    if len(sizes) < len(run.servers):
        return []
    if len(sizes) > 1 and all(server.certain for server in run.servers):
        return [Fact(sum(size.value for size in sizes), sizes[-1].at)]
    return sizes


def _script_gpus(judged: JudgedArm, run: JobRun) -> Iterator[ArmFault | Passed]:
    sizes, reported = script_gpus(judged, run), gpus(judged.row)
    if run.failure or any(found.certain for found in run.missing):
        return
    if sizes and all(size.value == reported for size in sizes):
        yield Passed(f"`{judged.key}` reports the GPUs that its server takes.")
    elif sizes and len(run.servers) == len(sizes) and all(size.value > reported for size in sizes):
        yield _wrong_count(judged, sizes[0], "server takes")
    elif not takes_fewer(judged, run):  # which `label-mismatch` reports, as a `tp` that is not passed on
        at = run.servers[0].at if run.servers else Location(judged.job.scripts[0], 1)
        predicate = f"reports {count(reported, 'GPU')}, but how many its script takes cannot be read"
        yield judged.fault(
            human, GPUS_RULE, predicate, judged.worker_at(0, "tp"), at, fix="Check it by hand."
        )


def takes_fewer(judged: JudgedArm, run: JobRun) -> bool:
    """Several servers, or one on an undecided branch or in a loop, may be replicas that add up."""
    sizes = script_gpus(judged, run)
    alone = len(run.servers) == 1 and run.servers[0].certain
    return alone and bool(sizes) and sizes[0].value < gpus(judged.row)


def _wrong_count(judged: JudgedArm, taken: Fact[int], subject: str, index: int = 0) -> ArmFault:
    reported = gpus(judged.row)
    predicate = f"reports {count(reported, 'GPU')}, but its {subject} {taken.value}"
    if judged.job.multinode and not is_agentic(judged.row):
        # Such a job counts its own GPUs, and names its result files after them.
        severity = human if judged.proof is human else warning
        predicate += ". Its throughput is divided by the true count, so only the label is wrong"
    else:
        severity, (fewer, more) = judged.proof, sorted((reported, taken.value))
        direction = "high" if reported < taken.value else "low"
        predicate += f", so its throughput per GPU is {more / max(fewer, 1):.3g} times too {direction}"
    return judged.fault(
        severity, GPUS_RULE, predicate, judged.worker_at(index, "tp"), taken.at, fix=_GPUS_FIX
    )
