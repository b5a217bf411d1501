"""`append-only: true`: sweep only the points that are new, and prove that the old ones still stand."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sweepgate.core.change import Change
from sweepgate.core.findings import Finding, Location, error
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import NameSettings
from sweepgate.core.wording import count
from sweepgate.plan.changelog.entries import Entry
from sweepgate.plan.configs.catalog import changed_keys, load_configs
from sweepgate.plan.configs.schema import SCENARIOS
from sweepgate.plan.expand import Expander, config_rows
from sweepgate.plan.model import PlanFlags, selected_keys, selected_scenarios
from sweepgate.plan.point import CurveKey
from sweepgate.plan.rows import (
    Job,
    Row,
    is_multinode,
    points_of,
    recipe_points,
    workload,
)

_FULL_SWEEP = "Undo that, or drop `append-only` to sweep the config in full."


def is_append_only(entries: Sequence[Entry]) -> bool:
    return any(entry.data.get("append-only") for entry in entries)


def new_points(jobs: list[Job], before: Revision) -> list[Job]:
    """The jobs less the points that their config had before; a multi-node row lists just its new ones."""
    known = {
        key: {point for row in config_rows(before, key) for point in recipe_points(row)}
        for key in {job.key for job in jobs}
    }
    fresh = []
    for job in jobs:
        if concs := [conc for what, conc in recipe_points(job.row) if (what, conc) not in known[job.key]]:
            fresh.append(job.changed({"conc": concs}) if is_multinode(job.row) else job)
    return fresh


def append_only_findings(change: Change, entries: Sequence[Entry], flags: PlanFlags) -> list[Finding]:
    """Why these entries cannot be planned as append-only; nothing if none of them is."""
    if not is_append_only(entries):
        return []
    flag_at = next(entry.at("append-only") for entry in entries if entry.data.get("append-only"))
    if ordinary := [entry for entry in entries if not entry.data.get("append-only")]:
        message = "This entry is not append-only, but another of this change is."
        return [_fault(message, ordinary[0].at(), "Move one of them to another PR.")]
    if flags.all_evals or flags.evals_only:
        return [
            _fault("An append-only sweep runs no evals.", flag_at, "Drop the all-evals or evals-only label.")
        ]
    new = load_configs(change.head)
    scope: dict[str, set[str]] = defaultdict(set)
    for entry in entries:
        for key in selected_keys([entry], new):
            scope[key].update(selected_scenarios(entry))
    return list(_scope_faults(change, scope, flag_at)) or list(_point_faults(change, scope, flag_at))


def _scope_faults(change: Change, scope: dict[str, set[str]], flag_at: Location) -> Iterator[Finding]:
    old, new = load_configs(change.before), load_configs(change.head)
    for key in old.keys:
        if key not in new:
            yield _fault(f"`{key}` is removed by an append-only change.", flag_at)
    for key in changed_keys(change.before, change.head):
        if key not in scope:
            yield _fault(f"`{key}` changes, but no append-only entry selects it.", new[key].at())
        elif old.get(key) is None:
            yield _fault(f"`{key}` is new, so it has no curve to append to.", new[key].at())
        elif {arm.scenario for arm in old[key].arms} != {arm.scenario for arm in new[key].arms}:
            yield _fault(f"The scenarios of `{key}` change.", new[key].at("scenarios"))
        else:
            for name in SCENARIOS:
                if name in scope[key]:
                    continue
                if _rows(change.before, key, name) != _rows(change.head, key, name):
                    message = f"`{name}` of `{key}` changes, but no entry selects it."
                    yield _fault(message, new[key].at("scenarios", name))


def _rows(revision: Revision, key: str, scenario: str) -> list[Row]:
    return [job.row for job in Expander.at(revision).jobs([key]) if job.arm.scenario == scenario]


def _point_faults(change: Change, scope: dict[str, set[str]], flag_at: Location) -> Iterator[Finding]:
    expander, anything_new = Expander.at(change.head), False
    names = load_settings(change.head)[NameSettings]
    for key in scope:
        before, jobs = config_rows(change.before, key), expander.jobs([key])
        surviving = {point for job in jobs for point in recipe_points(job.row)}
        if lost := [
            (row, point[1]) for row in before for point in recipe_points(row) if point not in surviving
        ]:
            first = f"{workload(lost[0][0])} at concurrency {lost[0][1]}"
            message = (
                f"`{key}` loses or changes {count(len(lost), 'existing point')}, the first being {first}."
            )
            yield _fault(message, expander.catalog[key].at())
            anything_new = True
            continue
        images: dict[CurveKey, set[str]] = defaultdict(set)
        for row in before:
            images[points_of(row)[0].named(names).curve].add(row["image"])
        for job in new_points(jobs, change.before):
            anything_new = True
            point = job.points[0]
            if images[point.named(names).curve] != {point.image}:
                place = f"{workload(job.row)} at concurrency {point.conc}"
                yield _fault(f"The new point of `{key}`, {place}, joins no existing curve.", job.arm.at())
    if not anything_new:
        yield _fault("The append-only entries add no point.", flag_at, "Add a point, or remove the entry.")


def _fault(message: str, at: Location, fix: str = _FULL_SWEEP) -> Finding:
    return error("append-only", message, at, fix=fix)
