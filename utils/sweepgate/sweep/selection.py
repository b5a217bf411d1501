"""The rows that a sweep runs, and the machines that may run them."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sweepgate.core.change import Change
from sweepgate.core.errors import CannotCheck, Refused
from sweepgate.core.findings import Location
from sweepgate.core.revision import Revision
from sweepgate.core.scalars import as_text
from sweepgate.core.wording import listing
from sweepgate.plan.build import build_plan
from sweepgate.plan.changelog.entries import Entry
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.check import require_sound
from sweepgate.plan.configs.schema import RECIPE
from sweepgate.plan.configs.spelling import strictly_normalised
from sweepgate.plan.environment import job_environment, launcher_path, result_filename
from sweepgate.plan.model import Plan, PlanFlags
from sweepgate.plan.query import Query
from sweepgate.plan.rows import (
    KEY_FIELD,
    QUEUE_FIELDS,
    Job,
    Row,
    canonical,
    fingerprint,
    is_eval,
    measured_concurrencies,
    points_of,
    workload,
)


class KeyedRow(NamedTuple):
    key: str  # of its config; a row given alone may not say
    row: Row


def plan_for_keys(change: Change, patterns: Sequence[str], flags: PlanFlags) -> Plan:
    """What a changelog entry with these keys would run, so that the rows are those of a PR's sweep."""
    catalog = load_configs(change.head)
    keys = Query(patterns=patterns).candidates(catalog)
    require_sound(catalog, keys)
    entry = {"config-keys": keys, "description": ["Swept by hand"], "pr-link": "XXX"}
    return build_plan(change, flags, [Entry("", f"- {json.dumps(entry)}\n", 1)])


def plan_for_change(change: Change, flags: PlanFlags) -> Plan:
    plan = build_plan(change, flags)
    if not plan.entries:
        fix = "Name configs with `--key`, or add an entry with `changelog.add`."
        raise CannotCheck(f"No changelog entry is new since `{change.base_ref}`.", fix=fix)
    require_sound(load_configs(change.head), {job.key: None for job in plan.jobs})
    return plan


def require_submitters(
    rows: Sequence[KeyedRow], named: Sequence[str], tree: Revision, *, assigned: bool
) -> None:
    """Any other launcher would run the script of the row's name, and pass its result for the recipe's."""
    for label in dict.fromkeys(row["runner"] for _, row in rows if RECIPE in row):
        from sweepgate.execution.direct import submits_recipes

        for path in map(launcher_path, nodes_for(label, named, tree, assigned=assigned)):
            if not submits_recipes(tree, path):
                message = f"A job has `{RECIPE}`, but this launcher does not read SRT_RECIPE."
                fix = "Run it with the repository's own workflow, or have the launcher submit that recipe."
                raise Refused(message, Location(path), fix=fix, rule="sweep-launcher")


def of_arms(plan: Plan, wanted: Sequence[str]) -> Plan:
    """An arm is named by its number in its config, or by whole words of its description."""
    numbers = {job.arm.identity: job.arm.position + 1 for job in plan.jobs}
    described = {job.arm.identity: _arm_description(job) for job in plan.jobs}
    chosen = set()
    for name in wanted:
        words = re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", re.IGNORECASE)
        found = {
            arm
            for arm, text in described.items()
            if (name == str(numbers[arm]) if name.isdigit() else name and words.search(text))
        }
        if not found:
            arms = "\n".join(f"{numbers[arm]}: {text}" for arm, text in described.items())
            raise CannotCheck(f"`--arm {name}` names no arm.", fix=f"The arms are:\n{arms}")
        chosen |= found
    return plan._replace(jobs=[job for job in plan.jobs if not wanted or job.arm.identity in chosen])


def _arm_description(job: Job) -> str:
    recipe = job.row.get(RECIPE) or job.arm.settings.get("CONFIG_FILE", "")
    return f"{workload(job.row)} {job.points[0].setup} {recipe.rpartition('/')[2]}".strip()


def narrowed(plan: Plan, concs: Sequence[int], *, evals: bool) -> list[KeyedRow]:
    """A multi-node job is kept whole, since its recipe decides what it measures."""
    rows = [KeyedRow(job.key, row) for job, row in zip(plan.jobs, plan.rows, strict=True)]
    offered = [
        (keyed, measured_concurrencies(keyed.row)) for keyed in rows if evals or not is_eval(keyed.row)
    ]
    kept = [keyed for keyed, measured in offered if not concs or set(concs) & set(measured)]
    if not kept:
        on_offer = listing(sorted({conc for _, measured in offered for conc in measured}), 20)
        fix = f"The concurrencies are: {on_offer}." if offered else "`plan` and `matrix` show the rows."
        raise CannotCheck("These flags select no job.", fix=fix)
    return _told_apart(list({canonical(keyed.row): keyed for keyed in kept}.values()))


def parse_row(text: str) -> KeyedRow:
    fix = "Give one row of a plan, as `plan --format json` prints it."
    try:
        row = {name: held for name, held in json.loads(text).items() if name not in QUEUE_FIELDS}
        row = strictly_normalised(row)
        key = as_text(row.pop(KEY_FIELD, None))
        job_environment(row, "")
        workload(row)
        hash(tuple(points_of(row)))
    except KeyError as fault:
        raise CannotCheck(f"`--row` lacks {fault}.", fix=fix) from None
    except (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError) as fault:
        raise CannotCheck(f"`--row` is not a row in JSON: {fault}.", fix=fix) from None
    return KeyedRow(key, row)


def _told_apart(rows: list[KeyedRow]) -> list[KeyedRow]:
    """Evals carry no fingerprint, so two that differ only in image or recipe would share an artifact."""
    names = Counter(result_filename(row, "") for _, row in rows)
    return [
        KeyedRow(
            key,
            row | {"recipe-fingerprint": fingerprint(row)} if names[result_filename(row, "")] > 1 else row,
        )
        for key, row in rows
    ]


def nodes_for(label: str, named: Sequence[str], tree: Revision, *, assigned: bool) -> list[str]:
    """The named nodes that carry the label, or else its first. An `assigned` node needs no listing."""
    runners = load_configs(tree).runners
    listed, at = runners.nodes(label), Location(runners.path)
    if not listed and not named:
        return _namesake(label, tree, at)
    nodes = [node for node in named if assigned or not listed or node in listed] if named else listed[:1]
    if not nodes:
        # The rows would claim hardware that they were not measured on.
        message = f"No node given with `--node` has the label `{label}`."
        raise CannotCheck(message, at, fix=f"Add it to the label, or use one of: {listing(listed)}.")
    for node in nodes:
        if not tree.exists(launcher_path(node)):
            kinds = [path for path in tree.under("runners") if path.startswith("runners/launch_")]
            fix = f"Write it, or start the node's name like one of these: {listing(kinds) or 'none'}."
            message = f"The node `{node}` needs {launcher_path(node)}, which does not exist."
            raise Refused(message, at, fix=fix, rule="sweep-launcher")
    return nodes


def _namesake(label: str, tree: Revision, at: Location) -> list[str]:
    """GitHub finds runners by their own labels, so a sound config's label may be unlisted."""
    from sweepgate.execution.launch import launchers

    found = [launcher for launcher in launchers(tree, label) if tree.exists(launcher.path)]
    if len(found) != 1:
        fix = "Add the label with a node such as `local_0`, or name a node with `--node`."
        raise Refused(f"The label `{label}` has no node.", at, fix=fix, rule="unknown-runner")
    return [f"{found[0].node.partition('_')[0]}_0"]
