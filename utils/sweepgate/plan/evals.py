"""Which rows also run an accuracy eval.

Rows with `srt-recipe` follow InferenceX's later rules: agentic rows are selected by default, each eval names
its framework and suite, and evals that would score the same servers twice are dropped.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from sweepgate.core.settings.sections import MatrixSettings
from sweepgate.plan.configs.schema import RECIPE
from sweepgate.plan.rows import Job, Row, concurrencies, is_agentic, is_multinode, recipe, workers

_AGENTIC_GROUP = ("model", "runner", "framework", "precision")
_FIXED_GROUP = (*_AGENTIC_GROUP, "spec-decoding", "dp-attn")
_USUAL_SUITE = {"eval-framework": "lm-eval", "eval-suite": ""}
_SAME_EVAL = (*_AGENTIC_GROUP, "model-prefix", "spec-decoding", "disagg", "isl", "osl", *_USUAL_SUITE)
_ONLY_EVAL = {"run-eval": True, "eval-only": True}

Group = dict[int, Row]  # by position in the matrix


def select_evals(
    jobs: list[Job], settings: MatrixSettings, *, evals_only: bool = False, all_evals: bool = False
) -> list[Job]:
    """Set `run-eval` on every row. With either flag, keep only the selected rows, as eval-only jobs."""
    alone = evals_only or all_evals
    chosen = _chosen([job.row for job in jobs], settings, alone=alone, every_point=all_evals)
    selected: dict[int, Job] = {}
    copies: list[Job] = []
    for index, job in enumerate(jobs):
        usual = chosen[index] | (_USUAL_SUITE if RECIPE in job.row else {}) if index in chosen else None
        if own_suite := _own_suite(job.row, settings):
            selected[index] = job.changed(own_suite)
            if usual:
                copies.append(job.changed(usual))
        elif usual is not None:
            selected[index] = job.changed(usual)
    kept = {id(job) for job in distinct_evals([*selected.values(), *copies])}
    selected = {index: job for index, job in selected.items() if id(job) in kept}
    copies = [_eval_only(job) for job in copies if id(job) in kept]
    if alone:
        return [*map(_eval_only, selected.values()), *copies]
    marked = (
        selected.get(index, job).changed({"run-eval": index in selected}) for index, job in enumerate(jobs)
    )
    return [*marked, *copies]


def distinct_evals(jobs: list[Job]) -> list[Job]:
    """One of the evals that score the same servers: the first without KV offloading, else the first."""
    best: dict[Hashable, Job] = {}
    for job in sorted(jobs, key=lambda job: job.row.get("kv-offloading", "none") != "none"):
        if RECIPE in job.row:
            best.setdefault(_what_is_scored(job.row), job)
    return [job for job in jobs if RECIPE not in job.row or best[_what_is_scored(job.row)] is job]


def _what_is_scored(row: Row) -> Hashable:
    roles = tuple((each.tp, each.ep, each.dp_attention, each.num_workers) for each in workers(row))
    concs = (row["eval-conc"],) if "eval-conc" in row else tuple(concurrencies(row))
    return (*map(row.get, _SAME_EVAL), roles, concs)


def _eval_only(job: Job) -> Job:
    """An eval measures no power, so it cannot be required to."""
    return Job(
        job.arm, {name: held for name, held in job.row.items() if name != "require-power"} | _ONLY_EVAL
    )


def _own_suite(row: Row, settings: MatrixSettings) -> Row:
    """Some models' vendors have a suite of their own, which every agentic row runs."""
    suite = settings.eval_suites.get(row["model-prefix"]) if RECIPE in row and is_agentic(row) else None
    if suite is None:
        return {}
    conc = {"eval-conc": max(row["conc"])} if is_multinode(row) else {}
    return {"eval-framework": suite.framework, "eval-suite": suite.suite, **conc}


def _chosen(rows: list[Row], settings: MatrixSettings, *, alone: bool, every_point: bool) -> Group:
    """The rows that run the usual eval, each with the fields it gains."""
    groups: dict[Hashable, Group] = defaultdict(dict)
    for index, row in enumerate(rows):
        if is_agentic(row):
            eligible = alone or RECIPE in row
        else:
            eligible = (row.get("isl"), row.get("osl")) in settings.eval_sequences
        if eligible:
            groups[_group_key(row)][index] = row
    chosen: Group = {}
    for group in groups.values():
        chosen.update(_every_point(group) if every_point else _sample(group, settings.min_eval_conc))
    return chosen | dict(_small_deployments(rows, chosen))


def _group_key(row: Row) -> Hashable:
    if is_multinode(row):
        return recipe(row)
    if is_agentic(row):
        names = (*_FIXED_GROUP, "image") if RECIPE in row else _AGENTIC_GROUP
        return "agentic", *(row[name] for name in names)
    return tuple(row[name] for name in _FIXED_GROUP)


def _small_deployments(rows: list[Row], chosen: Group) -> Iterator[tuple[int, Row]]:
    """A multi-node agentic deployment whose concurrencies are all too low still gets one eval."""
    deployments: dict[Hashable, Group] = defaultdict(dict)
    for index, row in enumerate(rows):
        if RECIPE in row and is_multinode(row) and is_agentic(row):
            deployments[tuple(row[name] for name in _AGENTIC_GROUP)][index] = row
    for group in deployments.values():
        if chosen.keys().isdisjoint(group):
            yield from _sample(group, least=1)


def _sample(group: Group, least: int) -> Iterator[tuple[int, Row]]:
    """The rows selected by default, each with the fields it gains."""
    peak = max(group, key=lambda index: max(concurrencies(group[index])))
    row = group[peak]
    if is_multinode(row):
        if max(row["conc"]) >= least:
            yield peak, {"eval-conc": max(row["conc"])}
    elif is_agentic(row):
        yield peak, {}
    elif eligible := sorted({member["conc"] for member in group.values() if member["conc"] >= least}):
        wanted = (eligible[-1], eligible[len(eligible) // 2])
        yield from ((index, {}) for index, member in group.items() if member["conc"] in wanted)


def _every_point(group: Group) -> Iterator[tuple[int, Row]]:
    first = min(group)
    if not is_multinode(group[first]):
        yield from ((index, {}) for index in group)
        return
    concs = sorted({conc for row in group.values() for conc in row["conc"]})
    if is_agentic(group[first]):
        yield first, {"conc": concs, "eval-conc": concs[-1]}
    else:
        yield first, {"conc": concs, "eval-all-concs": True}
