"""Shows every config that a change reaches, each with the way from its launcher to the changed line."""

from collections.abc import Iterator

from sweepgate.core.change import Change
from sweepgate.core.findings import Location
from sweepgate.core.grouping import group_by
from sweepgate.core.output import Block, Outcome, Verbatim
from sweepgate.core.revision import require_tree
from sweepgate.core.wording import count
from sweepgate.execution.chains import Chain, chain_to
from sweepgate.execution.reach import reached_configs
from sweepgate.plan.changed_rows import row_changes
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.expand import Expander
from sweepgate.plan.rows import is_eval, measured_concurrencies


def explain_change(change: Change) -> Outcome:
    require_tree(change.head)
    found: dict[str, list[Chain]] = {key: [] for key in load_configs(change.head).keys}
    for rows in row_changes(change):
        found[rows.key].append(Chain((rows.place(change.head),), f"the config {rows.describe()}"))
    for path, keys in reached_configs(change).items():
        for key in keys:
            found[key] += filter(None, [chain_to(change, path, key)])
    reached = {key: [_as_shown(change, chain) for chain in chains] for key, chains in found.items() if chains}
    total = (
        f"From {change.base_ref} to {change.head_ref}, the change reaches {count(len(reached), 'config')}."
    )
    configs = [{"key": key, "chains": list(map(_to_json, chains))} for key, chains in reached.items()]
    points = [
        {"key": job.key, "conc": conc, "eval": is_eval(job.row), "row": job.row}
        for job in Expander.at(change.head).jobs(reached)
        for conc in measured_concurrencies(job.row)
    ]
    return Outcome([], [*_blocks(reached), total], {"configs": configs, "points": points})


def _as_shown(change: Change, chain: Chain) -> Chain:
    return chain._replace(places=tuple(Location(change.head.repository_path(p), n) for p, n in chain.places))


def _blocks(reached: dict[str, list[Chain]]) -> Iterator[Block]:
    """Configs that are reached in the very same ways are shown together."""
    for ways, keys in group_by(reached, lambda key: tuple(reached[key])).items():
        lines = list(keys)
        for places, reason in ways:
            lines += (f"    {'-> ' if index else ''}{place}" for index, place in enumerate(places))
            lines[-1] += f": {reason}"
        yield Verbatim("\n".join(lines))


def _to_json(chain: Chain) -> dict[str, object]:
    return {"places": [place._asdict() for place in chain.places], "reason": chain.reason}
