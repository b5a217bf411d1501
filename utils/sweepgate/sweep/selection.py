"""The rows that a sweep runs: those of some configs, of a change's plan, or one given as JSON."""

import json
from collections import Counter
from collections.abc import Sequence

from sweepgate.core.change import Change
from sweepgate.core.errors import CannotCheck
from sweepgate.core.wording import listing
from sweepgate.plan.build import build_plan
from sweepgate.plan.changelog.entries import Entry
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.check import require_sound
from sweepgate.plan.environment import job_environment, result_filename
from sweepgate.plan.matrix.query import Query
from sweepgate.plan.matrix.rows import Row, canonical, fingerprint, is_eval, workload
from sweepgate.plan.model import Plan, PlanFlags
from sweepgate.results.artifacts.planned import PlannedJob

_QUEUE_FIELDS = ("priority", "queue-token", "skip-queue-pr")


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


def narrowed(rows: Sequence[Row], concs: Sequence[int], *, evals: bool) -> list[Row]:
    """A multi-node job is kept whole, since its recipe decides what it measures."""
    offered = [(row, PlannedJob(row, is_eval(row)).concs) for row in rows if evals or not is_eval(row)]
    kept = [row for row, measured in offered if not concs or set(concs) & set(measured)]
    if not kept:
        on_offer = listing(sorted({conc for _, measured in offered for conc in measured}), 20)
        fix = f"The concurrencies are: {on_offer}." if offered else "`plan` and `matrix` show the rows."
        raise CannotCheck("These flags select no job.", fix=fix)
    return _told_apart(list({canonical(row): row for row in kept}.values()))


def parse_row(text: str) -> Row:
    fix = "Give one row of a plan, as `plan --format json` prints it."
    try:
        row = {name: held for name, held in json.loads(text).items() if name not in _QUEUE_FIELDS}
        job_environment(row, "")
        workload(row)
        hash(tuple(PlannedJob(row, is_eval(row)).points))
    except KeyError as fault:
        raise CannotCheck(f"`--row` lacks {fault}.", fix=fix) from None
    except (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError) as fault:
        raise CannotCheck(f"`--row` is not a row in JSON: {fault}.", fix=fix) from None
    return row


def _told_apart(rows: list[Row]) -> list[Row]:
    """Evals carry no fingerprint, so two that differ only in image or recipe would share an artifact."""
    names = Counter(result_filename(row, "") for row in rows)
    return [
        row | {"recipe-fingerprint": fingerprint(row)} if names[result_filename(row, "")] > 1 else row
        for row in rows
    ]
