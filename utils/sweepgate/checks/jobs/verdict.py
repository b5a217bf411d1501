"""Applies one of the judges to some arms of a change."""

from collections.abc import Iterable
from typing import NamedTuple

from sweepgate.checks.jobs import labels, sizes, starting
from sweepgate.checks.jobs.faults import ArmFault, Judge, judge_arm, parted
from sweepgate.checks.jobs.scope import lost_files, lost_recipes
from sweepgate.checks.review.checks import Passed
from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding
from sweepgate.plan.configs.config import Arm

JUDGES: dict[str, Judge] = {
    starting.RULE: starting.judge_start,
    sizes.WORKERS_RULE: sizes.judge_workers,
    sizes.GPUS_RULE: sizes.judge_gpus,
    labels.RULE: labels.judge_labels,
}


class JobVerdict(NamedTuple):
    new: list[ArmFault]
    old: list[ArmFault]  # the base had them too
    passed: list[Passed]
    unreadable: list[Finding]


def judge_arms(change: Change, arms: Iterable[Arm], rule: str, *, with_base: bool = True) -> JobVerdict:
    """Without the base, every fault counts as new."""
    arms, judge = list(arms), JUDGES[rule]
    found: list[ArmFault | Passed] = []
    unreadable: list[Finding] = []
    for arm in arms:
        try:
            found += judge_arm(change.head, arm, judge)
        except BadFile as fault:
            unreadable += fault.findings
    faults = [item for item in found if isinstance(item, ArmFault)]
    new, old = parted(faults, change.before, judge) if with_base else (faults, [])
    if with_base and rule == starting.RULE:
        reported = {fault.finding.location for fault in faults}
        new += (fault for fault in lost_recipes(change, arms) if fault.finding.location not in reported)
        causes = {fault.cause for fault in new}
        new += (fault for fault in lost_files(change, arms) if fault.cause not in causes)
    return JobVerdict(new, old, [item for item in found if isinstance(item, Passed)], unreadable)
