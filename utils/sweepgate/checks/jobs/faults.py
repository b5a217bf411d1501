"""A fault of one arm's job, whose fault it is, and how many of them become one finding."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from sweepgate.checks.review.checks import Passed
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, Severity, error, human, warning
from sweepgate.core.revision import Revision
from sweepgate.core.wording import count, quoted
from sweepgate.execution.job import arm_job
from sweepgate.execution.recipes import Recipe
from sweepgate.execution.runs import JobRun
from sweepgate.execution.source_text import code_text
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.config import Arm
from sweepgate.plan.configs.schema import ROLES
from sweepgate.plan.point import Worker
from sweepgate.plan.rows import is_agentic, workers

# A `case` on the concurrency, or a test of it, that holds a failing `exit`.
_EXITS_BY_CONC = re.compile(
    r"(?:case [^\n]*\bCONC\b(?:(?!\nesac).)*?|(?:\[|\(\()[^\n]*\bCONC\b[^\n]*(?:\n[^\n]*){0,2})\bexit [1-9]",
    re.DOTALL,
)


class ArmFault(NamedTuple):
    finding: Finding
    key: str
    cause: object  # faults with an equal cause are mended by one edit


class JudgedArm:
    """An arm, with its job and the runs by which it is judged."""

    def __init__(self, revision: Revision, arm: Arm) -> None:
        self.revision, self.arm, self.key = revision, arm, arm.config.key
        self.job = arm_job(revision, arm)
        self.row = self.job.rows[0]

    @cached_property
    def recipes(self) -> list[Recipe]:
        return self.job.recipes_of()

    @cached_property
    def runs(self) -> list[JobRun]:
        """One run covers all concurrencies, unless the script's answer depends on them.

        A multi-node script takes long to follow, and is judged by its first job.
        """
        job = self.job
        if job.uses_recipe:
            return job.serving_runs()
        if any(start.failure or start.trace.missing for start in job.starts if not start.scripts):
            return []
        if job.multinode:
            return job.node_runs(self.row)
        runs = job.serving_runs()
        may_refuse = any(_EXITS_BY_CONC.search(code_text(self.revision, path)) for path in job.scripts)
        if len(job.rows) > 1 and (may_refuse or not all(map(self._is_decided, runs))):
            return list({id(run): run for row in job.rows for run in job.serving_runs(row)}.values())
        return runs

    @property
    def proof(self) -> Severity:
        """How grave a contradiction is. It proves nothing if the job may run another file."""
        if not self.job.recipes and (clone := self.job.clone) and not clone.is_pinned:
            return warning  # the branch or tag may have moved since the user fetched it
        if self.job.uses_recipe:
            return error if self.job.is_direct or len(self.recipes) == 1 else human
        sure = self.job.started_scripts and all(len(start.scripts) < 2 for start in self.job.starts)
        return error if sure else human

    def worker(self, index: int) -> Worker:
        return workers(self.row)[index]

    def worker_at(self, index: int, field: str) -> Location:
        """Where the arm gives a field of its only worker, or of its prefill (0) or decode (1) workers."""
        if not self.job.multinode:
            return self.arm.at(field)
        return self.arm.at(ROLES[index] if ROLES[index] in self.arm.data else "worker", field)

    def field_at(self, field: str) -> Location:
        in_config = field in self.arm.config.data and field not in self.arm.data
        return self.arm.config.at(field) if in_config else self.arm.at(field)

    def fault(
        self, severity: Severity, rule: str, predicate: str, at: Location, other: Location, *, fix: str
    ) -> ArmFault:
        """`other` is the second place. Arms are wrong for one reason if they share the place in the code."""
        finding = severity(rule, f"`{self.key}` {predicate}.", at, fix=fix, related=[other])
        in_code = other if at.path == self.arm.config.path else at
        return ArmFault(finding, self.key, (rule, severity, in_code, re.sub(r"\d+", "", predicate)))

    def _is_decided(self, run: JobRun) -> bool:
        """Whether a look at each concurrency could tell no more."""
        if sum(not server.certain for server in run.servers) > 1:
            return False
        readable = (self.job.facts(server) for server in run.servers if server.complete)
        return all(
            facts.gpus and facts.ep and facts.speculation and (facts.offload or not is_agentic(self.row))
            for facts in readable
        )


Judge = Callable[[JudgedArm], Iterable[ArmFault | Passed]]


@lru_cache(maxsize=1024)
def _judged_arm(revision: Revision, key: str, index: int) -> JudgedArm:
    return JudgedArm(revision, load_configs(revision)[key].arms[index])


def judged_arm(revision: Revision, arm: Arm) -> JudgedArm:
    """The same object each time, so that the judges share its runs."""
    return _judged_arm(revision, arm.config.key, arm.position)


def judge_arm(revision: Revision, arm: Arm, judge: Judge) -> list[ArmFault | Passed]:
    """Raises `BadFile` if the arm's recipe cannot be read."""
    if not arm_job(revision, arm).rows:
        return []
    return list(dict.fromkeys(judge(judged_arm(revision, arm))))


def parted(faults: list[ArmFault], before: Revision, judge: Judge) -> tuple[list[ArmFault], list[ArmFault]]:
    """The faults that a change brings, and those that the same configs already had."""
    earlier = {fault.key: _messages(before, fault.key, judge) for fault in faults}
    had: Counter[str] = Counter()
    new: list[ArmFault] = []
    old: list[ArmFault] = []
    for fault in faults:
        # The base's arms are judged only until one has the fault.
        message = fault.finding.message
        while not had[message] and (found := next(earlier[fault.key], None)):
            had[found] += 1
        (old if had[message] else new).append(fault)
        had[message] = max(had[message] - 1, 0)
    return new, old


def _messages(revision: Revision, key: str, judge: Judge) -> Iterator[str]:
    """Of the faults of a config's arms. What cannot be read is left to the rules for configs and recipes."""
    catalog = load_configs(revision)
    with suppress(BadFile):
        for arm in catalog[key].arms if key in catalog else ():
            with suppress(BadFile):
                found = judge_arm(revision, arm, judge)
                yield from (item.finding.message for item in found if isinstance(item, ArmFault))


def grouped(faults: Iterable[ArmFault]) -> list[Finding]:
    """One finding for one cause, and for the arms of a config that are wrong in the same words."""
    by_cause: dict[object, list[ArmFault]] = defaultdict(list)
    for fault in faults:
        by_cause[fault.cause].append(fault)
    by_words: dict[object, list[ArmFault]] = defaultdict(list)
    for same in by_cause.values():
        by_words[same[0].finding.severity, same[0].finding.message] += same
    return [_summary(first, others) for first, *others in by_words.values()]


def _summary(first: ArmFault, others: list[ArmFault]) -> Finding:
    finding, message = first.finding, first.finding.message
    if keys := [key for key in dict.fromkeys(other.key for other in others) if key != first.key]:
        message += f" So it is with {quoted(keys, len(keys))}."
    elif more := {other.finding.location for other in others} - {finding.location}:
        message += f" So it is with {count(len(more), 'more arm')}."
    places = (at for fault in (first, *others) for at in (fault.finding.location, *fault.finding.related))
    related = tuple(at for at in dict.fromkeys(places) if at and at != finding.location)
    return replace(finding, message=message, related=related)
