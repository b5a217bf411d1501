"""A plan whose configs meet the strict schema, with what is wrong or surprising about it."""

from collections.abc import Sequence

from sweepgate.core.change import Change
from sweepgate.core.findings import Finding
from sweepgate.plan.build import build_plan
from sweepgate.plan.changelog.entries import Entry
from sweepgate.plan.configs.check import require_sound
from sweepgate.plan.matrix.expand import Expander
from sweepgate.plan.model import Plan, PlanFlags
from sweepgate.plan.rules import plan_findings
from sweepgate.plan.selection import selected_keys


def checked_plan(change: Change, flags: PlanFlags, entries: Sequence[Entry]) -> tuple[Plan, list[Finding]]:
    """Raises `Refused` when there can be no plan."""
    expander = Expander.at(change.head)
    warnings = require_sound(expander.catalog, selected_keys(entries, expander.catalog)) if entries else []
    plan = build_plan(change, flags, entries)
    return plan, list(dict.fromkeys([*warnings, *plan_findings(plan, expander, flags)]))
