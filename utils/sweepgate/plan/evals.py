"""Which rows also run an accuracy eval."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from sweepgate.core.settings.sections import MatrixSettings
from sweepgate.plan.rows import Job, Row, concurrencies, is_agentic, is_multinode, recipe

_AGENTIC_GROUP = ("model", "runner", "framework", "precision")
_FIXED_GROUP = (*_AGENTIC_GROUP, "spec-decoding", "dp-attn")

Group = dict[int, Row]  # by position in the matrix


def select_evals(
    jobs: list[Job], settings: MatrixSettings, *, evals_only: bool = False, all_evals: bool = False
) -> list[Job]:
    """Set `run-eval` on every row. With either flag, keep only the selected rows, as eval-only jobs."""
    groups: dict[Hashable, Group] = defaultdict(dict)
    for index, (_, row) in enumerate(jobs):
        if (
            (evals_only or all_evals)
            if is_agentic(row)
            else (row["isl"], row["osl"]) in settings.eval_sequences
        ):
            groups[_group_key(row)][index] = row
    chosen: dict[int, Row] = {}
    for group in groups.values():
        chosen.update(_every_point(group) if all_evals else _sample(group, settings.min_eval_conc))
    if evals_only or all_evals:
        marks = {"run-eval": True, "eval-only": True}
        return [jobs[index].changed(marks | chosen[index]) for index in sorted(chosen)]
    return [
        job.changed({"run-eval": index in chosen} | chosen.get(index, {})) for index, job in enumerate(jobs)
    ]


def _group_key(row: Row) -> Hashable:
    if is_multinode(row):
        return recipe(row)
    return tuple(row[name] for name in (_AGENTIC_GROUP if is_agentic(row) else _FIXED_GROUP))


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
    yield (
        first,
        {"conc": concs}
        | ({"eval-conc": concs[-1]} if is_agentic(group[first]) else {"eval-all-concs": True}),
    )
