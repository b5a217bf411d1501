"""Holds to its job every point that a change alters, reaches or sweeps; with notes, every point there is."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from sweepgate.checks.registry import rule_set
from sweepgate.checks.validate.validation import Validation
from sweepgate.core.cache import cached_findings
from sweepgate.core.change import Change
from sweepgate.core.cores import map_on_two_cores
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error, human, note, warning
from sweepgate.core.grouping import group_by
from sweepgate.core.wording import count, listing, quoted
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.config import Arm
from sweepgate.plan.model import selected_keys

if TYPE_CHECKING:
    from sweepgate.checks.jobs.faults import ArmFault

_MANY_ARMS = 16
_OUTSIDE_RULE = "recipe-not-found"


@rule_set(shows_notes=True)
def job_rules(validation: Validation) -> list[Finding]:
    """An old GPU count that is about to be published again is shown unasked, as a note."""
    change, swept = validation.change, []
    with suppress(BadFile):
        swept = selected_keys(validation.diff.added, load_configs(change.head))
    inputs = [repr((swept, validation.notes)), *change.cache_inputs]
    return cached_findings("jobs", inputs, lambda: _findings(change, swept, notes=validation.notes))


class _Judged(NamedTuple):
    """What is wrong with some arms of one config."""

    new: dict[str, list[ArmFault]]  # by rule
    old: dict[str, list[ArmFault]]
    absent: list[_AbsentRecipe]


class _AbsentRecipe(NamedTuple):
    key: str
    name: str
    at: Location
    is_old: bool  # the base named it too


def _findings(change: Change, swept: list[str], *, notes: bool) -> Iterator[Finding]:
    from sweepgate.checks.jobs.faults import grouped
    from sweepgate.checks.jobs.scope import arms_of, is_followed_to_nodes, touched_arms, unique
    from sweepgate.checks.jobs.sizes import GPUS_RULE
    from sweepgate.checks.jobs.starting import RULE
    from sweepgate.checks.jobs.verdict import JUDGES
    from sweepgate.checks.review.scope import Scope

    touched = unique([*touched_arms(Scope(change)), *arms_of(change.head, swept)])
    places = {arm.identity for arm in touched}
    everything = arms_of(change.head, load_configs(change.head).keys) if notes else []
    arms = unique([*touched, *everything])
    by_config = group_by(arms, lambda arm: (arm.config.key, arm.identity in places))
    # The longest go first, or one core would be left alone with one of them.
    order = sorted(by_config, key=lambda key: -sum(map(is_followed_to_nodes, by_config[key])))
    found = map_on_two_cores(
        lambda key: _judged(change, by_config[key], touched=key[1]), order, at_once=len(touched) > _MANY_ARMS
    )
    by_key = dict(zip(order, found, strict=True))
    judged = [by_key[key] for key in by_config]
    missing: set[Location | None] = set()
    for rule in JUDGES:
        new = [fault for each in judged for fault in each.new[rule]]
        old = [fault for each in judged for fault in each.old[rule] if fault.finding.severity is not human]
        to_run = [fault for fault in old if fault.key in swept and fault.finding.severity is error]
        if rule == RULE:
            missing = {fault.finding.location for fault in new + old}
            # The new entry is the change's own, and it asks for jobs that cannot start.
            new, old = new + to_run, [fault for fault in old if fault not in to_run]
        if not notes:
            old = to_run if rule == GPUS_RULE else []
        yield from grouped(new)
        yield from (finding.inherited() for finding in grouped(old))
    absent = [recipe for each in judged for recipe in each.absent if recipe.at not in missing]
    yield from _outside_recipes(absent, notes=notes)


def _judged(change: Change, arms: list[Arm], *, touched: bool) -> _Judged:
    """Every fault of an arm that the change does not touch is an old one."""
    from sweepgate.checks.jobs.verdict import JUDGES, judge_arms

    new: dict[str, list[ArmFault]] = {}
    old: dict[str, list[ArmFault]] = {}
    for rule in JUDGES:
        verdict = judge_arms(change, arms, rule, with_base=touched)
        new[rule], old[rule] = (verdict.new, verdict.old) if touched else ([], verdict.new)
    return _Judged(new, old, list(_absent_recipes(change, arms)))


def _absent_recipes(change: Change, arms: list[Arm]) -> Iterator[_AbsentRecipe]:
    from sweepgate.checks.jobs.scope import arms_of
    from sweepgate.checks.jobs.starting import absent_recipes
    from sweepgate.execution.job import arm_job

    for arm in arms:
        with suppress(BadFile):
            for file in absent_recipes(arm_job(change.head, arm)):
                key, at = arm.config.key, arm.setting_at(file.setting)
                had = (earlier.settings.get(file.setting) for earlier in arms_of(change.before, [key]))
                yield _AbsentRecipe(key, file.name, at, arm.settings.get(file.setting) in had)


def _outside_recipes(absent: list[_AbsentRecipe], *, notes: bool) -> Iterator[Finding]:
    """Only a warning: a launcher may take the recipe from a clone of another repository."""
    new: dict[str, dict[str, Location]] = {}
    old: dict[str, dict[str, Location]] = {}
    for key, name, at, is_old in absent:
        (old if is_old else new).setdefault(key, {}).setdefault(name, at)
    fix = "Add it. If the launcher clones it from elsewhere, name a clone in SWEEPGATE_CLONES to check it."
    for key, names in new.items():
        first, *rest = names.values()
        named = quoted(names, 3)
        message = f"{key}: {named} {'are no files' if rest else 'is no file'} of this repository."
        yield warning(_OUTSIDE_RULE, message, first, fix=fix, related=rest)
    if notes and old:
        first, *rest = (next(iter(names.values())) for names in old.values())
        recipes = count(len({name for names in old.values() for name in names}), "recipe")
        message = f"{count(len(old), 'config')} name {recipes} that this repository lacks: {listing(old)}."
        yield note(_OUTSIDE_RULE, f"Already on the base: {message}", first, fix=fix, related=rest)
