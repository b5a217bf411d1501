"""Which arms, concurrencies and nodes of a config a sweep takes."""

from collections.abc import Sequence
from typing import NamedTuple

from sweepgate.plan.configs.config import Arm
from sweepgate.plan.configs.runners import Runners
from sweepgate.plan.configs.schema import ALL_SCENARIOS, FIXED, SCENARIOS
from sweepgate.plan.point import sequence_name
from sweepgate.plan.rows import is_sequence_name


class Filters(NamedTuple):
    """The default takes everything but video."""

    scenarios: Sequence[str] = ()
    sequences: Sequence[str] = ()  # applies to fixed-sequence arms only
    concs: Sequence[int] = ()
    step: int = 2
    min_conc: int | None = None
    max_conc: int | None = None
    max_tp: int | None = None
    max_ep: int | None = None
    node_text: str | None = None
    label_is_a_node: bool = False

    @property
    def fault(self) -> str | None:
        """Why these flags make no sense together."""
        if self.step < 2:
            return "`--step-size` must be at least 2."
        for name in self.scenarios:
            if name not in ALL_SCENARIOS:
                return f"`--scenario-type` must be {' or '.join(ALL_SCENARIOS)}, not `{name}`."
        for name in self.sequences:
            if not is_sequence_name(name):
                return f"`--seq-lens` must be 1k1k, 8k1k or, for another pair, <isl>_<osl>; not `{name}`."
        if self.min_conc and self.max_conc and self.min_conc > self.max_conc:
            return "`--min-conc` is above `--max-conc`."
        return None

    def narrowed(self, arm: Arm) -> Arm | None:
        """The arm as the sweep runs it, or None if it is dropped."""
        if arm.scenario not in (self.scenarios or SCENARIOS):
            return None
        if arm.scenario != FIXED:
            return arm
        if self.sequences and sequence_name(arm.item["isl"], arm.item["osl"]) not in self.sequences:
            return None
        if not _is_fixed_single_node(arm):
            return arm
        if self.max_tp and arm.data["tp"] > self.max_tp:
            return None
        if self.max_ep and (arm.data.get("ep") or 1) > self.max_ep:
            return arm._replace(data=arm.data | {"ep": self.max_ep})
        return arm

    def concurrencies(self, arm: Arm) -> list[int]:
        values = [
            conc for conc in arm.data.get("conc-list") or self._range(arm) if conc >= (self.min_conc or 0)
        ]
        if self.max_conc and values:
            at_the_cap = [self.max_conc] if arm.scenario == FIXED else []
            values = [conc for conc in values if conc <= self.max_conc] or at_the_cap
        return [conc for conc in values if conc in self.concs] if self.concs else values

    def runners(self, label: str, runners: Runners) -> list[str]:
        """The nodes that stand in for a label when `node_text` is set."""
        names = [label, *runners.nodes(label)] if self.label_is_a_node else runners.nodes(label)
        return [name for name in dict.fromkeys(names) if (self.node_text or "") in name]

    def _range(self, arm: Arm) -> list[int]:
        start, end = arm.data["conc-start"], arm.data["conc-end"]
        if _is_fixed_single_node(arm):
            if end < (self.min_conc or 0):
                return []
            start = max(start, self.min_conc or 0)
            end = max(start, min(end, self.max_conc or end))
        return stepped(start, end, self.step)


def stepped(start: int, end: int, step: int) -> list[int]:
    """`start`, multiplied by `step` while it stays below `end`, then `end`."""
    values = []
    while start < end:
        values.append(start)
        start *= step
    return [*values, end]


def _is_fixed_single_node(arm: Arm) -> bool:
    return arm.scenario == FIXED and not arm.config.data.get("multinode")
