"""The configs whose generated rows a change alters."""

from typing import NamedTuple

from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Location, errors_in
from sweepgate.core.revision import Revision
from sweepgate.core.settings import SETTINGS_PATH
from sweepgate.core.wording import quoted
from sweepgate.plan.configs.catalog import changed_keys, load_configs
from sweepgate.plan.configs.check import runner_findings
from sweepgate.plan.configs.schema import ALL_SCENARIOS
from sweepgate.plan.expand import Expander
from sweepgate.plan.filters import Filters
from sweepgate.plan.rows import Job, recipe_points

_WITH_VIDEO = Filters(scenarios=ALL_SCENARIOS)


class RowChange(NamedTuple):
    key: str
    gained: list[Job]  # rows with a point that the base lacks
    lost: list[Job]
    is_new: bool

    @property
    def fields(self) -> list[str]:
        """The row fields that take a value they did not have, or lose one."""
        if not (self.gained and self.lost):
            return []
        names = dict.fromkeys(
            name for job in (*self.gained, *self.lost) for name in job.row if name != "exp-name"
        )
        return [name for name in names if _values(self.gained, name) != _values(self.lost, name)]

    def place(self, head: Revision) -> Location:
        config = load_configs(head)[self.key]
        if own := [name for name in self.fields if name in config.data]:
            return config.at(own[0])
        return self.gained[0].arm.at() if self.gained and not self.is_new else config.at()

    def describe(self) -> str:
        if self.is_new:
            return "is new"
        if not (self.gained and self.lost):
            return "gains points" if self.gained else "loses points"
        return f"changes {quoted(self.fields) or 'its points'}"


def row_changes(change: Change) -> list[RowChange]:
    """A removed config is not among them, nor is one that cannot be expanded at the head."""
    found = []
    for key in _candidates(change):
        now, was = _jobs(change.head, key), _jobs(change.before, key) or []
        if now is None:
            continue
        gained, lost = _beyond(now, was), _beyond(was, now)
        if gained or lost:
            found.append(RowChange(key, gained, lost, is_new=key not in load_configs(change.before)))
    return found


def _candidates(change: Change) -> list[str]:
    old, new = load_configs(change.before), load_configs(change.head)
    keys = changed_keys(change.before, change.head)
    if old.unreadable:
        # The change repairs a file whose configs the base hides; all of them would look new.
        return [key for key in keys if key in old]
    memory_may_differ = {new.runners_path, SETTINGS_PATH} & set(change.paths)
    if memory_may_differ and change.head.exists(new.runners_path) and not errors_in(runner_findings(new)):
        # Offloading rows hold a share of the node's memory.
        blocks = (new[key].block for key in new.keys)
        keys += (block.key for block in blocks if "dram" in block.text or not block.stands_alone)
    if fields := set(old.extra_fields) ^ set(new.extra_fields):
        keys += (key for key in new.keys if any(name in new[key].block.text for name in fields))
    return list(dict.fromkeys(keys))


def _jobs(revision: Revision, key: str) -> list[Job] | None:
    try:
        return Expander.at(revision).jobs([key], _WITH_VIDEO) if key in load_configs(revision) else None
    except BadFile:
        return None


def _beyond(jobs: list[Job], others: list[Job]) -> list[Job]:
    known = {point for job in others for point in recipe_points(job.row)}
    return [job for job in jobs if not known.issuperset(recipe_points(job.row))]


def _values(jobs: list[Job], name: str) -> set[str]:
    return {repr(job.row.get(name)) for job in jobs}
