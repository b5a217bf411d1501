"""The investigation: all that a recovery establishes before it writes anything."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, warning
from sweepgate.core.git_revisions import Commit
from sweepgate.core.github.records import Pull
from sweepgate.core.repository_name import CHANGELOG_PATH
from sweepgate.core.wording import listing
from sweepgate.core.yaml_file import read_yaml
from sweepgate.execution.compare import compare_execution
from sweepgate.execution.verdicts import Comparison
from sweepgate.plan.changelog.entries import Entry
from sweepgate.reuse.carrier.workspace import Workspace
from sweepgate.reuse.decision import Cause, label_obstacles
from sweepgate.reuse.recover.branch import RecoveryBranch
from sweepgate.reuse.recover.diagnosis import (
    LANDED,
    Diagnosis,
    Target,
    authorization_at_merge,
    diagnose,
    push_run,
)
from sweepgate.reuse.recover.scope import scope_keys, superseded_findings
from sweepgate.reuse.recover.source import found_source, named_source
from sweepgate.reuse.status.evidence import Results, check_results
from sweepgate.reuse.sweep import Sweep


@dataclass(frozen=True)
class Case:
    workspace: Workspace
    pull: Pull
    merge: Commit
    entries: list[Entry]
    keys: list[str]
    diagnosis: Diagnosis
    sweep: Sweep
    source: Commit
    execution: Comparison
    cautions: list[Finding]

    @cached_property
    def results(self) -> Results:
        """Downloaded when first asked for, which a refusal never does."""
        return check_results(self.workspace, self.sweep, self.source, self.entries)

    @property
    def branch(self) -> RecoveryBranch:
        checkout = self.workspace.checkout
        return RecoveryBranch(checkout, self.pull.number, self.entries, self.source, self.sweep.run.id)


def investigate(
    workspace: Workspace, pull: Pull, merge: Commit, entries: list[Entry], run_id: int | None
) -> Case:
    keys = scope_keys(entries, merge)
    read_yaml(workspace.main, CHANGELOG_PATH)  # raises if it is broken: nothing can be appended then
    target = Target.of(workspace, push_run(workspace, merge.sha))
    if target.run and not target.run.finished:
        fix = "Wait for it. If it is running GPU jobs that the PR already ran, cancel it."
        raise Refused(f"Push run {target.run.id} has not finished.", fix=fix, rule="target-running")
    sweeps, authorization = workspace.sweeps(pull), authorization_at_merge(workspace, pull, target)
    sweep = (
        named_source(workspace, sweeps, run_id) if run_id else found_source(workspace, sweeps, authorization)
    )
    source = workspace.swept_commit(sweep, pull)
    diagnosis = diagnose(workspace, sweeps, merge, target, authorization)
    execution = compare_execution(workspace.checkout, source, merge, keys)
    cautions = [*_doubts(workspace, pull, diagnosis), *superseded_findings(keys, merge, workspace.main)]
    return Case(workspace, pull, merge, entries, keys, diagnosis, sweep, source, execution, cautions)


def _doubts(workspace: Workspace, pull: Pull, diagnosis: Diagnosis) -> Iterator[Finding]:
    if diagnosis.reason == LANDED:
        message = f"The push run of PR {pull.number} handed its results over, so they may have landed."
        yield warning("looks-landed", message, fix="Look at the ingest first; re-running that may be enough.")
    obstacles = label_obstacles(pull, workspace.rules)
    if labels := [
        f"`{label}`"
        for obstacle in obstacles
        if obstacle.cause is not Cause.CONFLICTING_LABELS
        for label in obstacle.labels
    ]:
        message = (
            f"PR {pull.number} is labelled {listing(labels)}, so its sweep may not have been a full one."
        )
        yield warning("partial-coverage", message)
