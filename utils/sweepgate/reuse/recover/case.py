"""The investigation: all that a recovery establishes before it writes anything."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, warning
from sweepgate.core.git import Commit
from sweepgate.core.github.records import Pull, WorkflowRun
from sweepgate.core.repository_name import CHANGELOG_PATH
from sweepgate.core.settings.sections import ReuseSettings
from sweepgate.core.wording import listing
from sweepgate.core.yaml import read_yaml
from sweepgate.execution.compare import compare_execution
from sweepgate.execution.verdicts import ExecutionComparison
from sweepgate.plan.changelog.entries import Entry
from sweepgate.reuse.authorization import Authorization
from sweepgate.reuse.decision import Cause, PullSweeps, label_obstacles
from sweepgate.reuse.evidence import Results, check_results
from sweepgate.reuse.recover.branch import RecoveryBranch
from sweepgate.reuse.recover.diagnosis import (
    LANDED,
    Diagnosis,
    PushRun,
    authorization_at_merge,
    diagnose,
    push_run,
)
from sweepgate.reuse.recover.history import scope_keys, superseded_findings
from sweepgate.reuse.sweep import SweepRun, foreign, unfit
from sweepgate.reuse.workspace import Workspace

_RULE = "no-source"
_SWEEP_AGAIN = "Only a new sweep can replace them: open a PR that appends the entry again."


def named_source(workspace: Workspace, sweeps: PullSweeps, run_id: int) -> SweepRun:
    run, pull = workspace.github.run(run_id), sweeps.pull
    if flaw := _flaw(run, sweeps, workspace.policy):
        fix = "Leave out `--run` to have the PR's sweep found."
        raise Refused(f"Run {run.id} is no sweep of PR {pull.number}: it {flaw}.", fix=fix, rule=_RULE)
    sweep = sweeps.examine(run)
    if sweep.holds_results:
        return sweep
    if sweep.results:
        raise _expired(sweep)
    fix = "It may have run only the gate. Leave out `--run` to have the PR's sweep found."
    raise Refused(f"Run {run.id} has no result artifacts.", fix=fix, rule=_RULE)


def found_source(workspace: Workspace, sweeps: PullSweeps, authorization: Authorization) -> SweepRun:
    """The run that the PR pinned, if it will do; else the newest successful one with results."""
    policy, pinned = workspace.policy, authorization.pinned
    runs = [run for run in sweeps.runs if not _flaw(run, sweeps, policy)]
    expired = None
    for run in sorted(runs, key=lambda run: (run.id != pinned, not run.succeeded)):
        sweep = sweeps.examine(run)
        if sweep.holds_results and (run.succeeded or run.id == pinned):
            return sweep
        if sweep.holds_results:
            fix = f"To take its partial results, add `--run {run.id}`."
            message = (
                f"PR {sweeps.pull.number} has no successful sweep; run {run.id} ended as `{run.conclusion}`."
            )
            raise Refused(message, fix=fix, rule=_RULE)
        expired = expired or (sweep if sweep.results else None)
    if expired:
        raise _expired(expired)
    raise Refused(f"No run of PR {sweeps.pull.number} has results.", fix=_SWEEP_AGAIN, rule=_RULE)


def _flaw(run: WorkflowRun, sweeps: PullSweeps, policy: ReuseSettings) -> str | None:
    return unfit(run, sweeps.pull, policy, pinned=True) or foreign(run, sweeps.pull)


def _expired(sweep: SweepRun) -> Refused:
    return Refused(
        f"The results of run {sweep.run.id} have expired.", fix=_SWEEP_AGAIN, rule="artifacts-expired"
    )


@dataclass(frozen=True)
class Investigation:
    workspace: Workspace
    pull: Pull
    merge: Commit
    entries: list[Entry]
    keys: list[str]
    diagnosis: Diagnosis
    sweep: SweepRun
    source: Commit
    execution: ExecutionComparison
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
) -> Investigation:
    keys = scope_keys(entries, merge)
    read_yaml(workspace.main, CHANGELOG_PATH)  # raises if it is broken: nothing can be appended then
    target = PushRun.of(workspace, push_run(workspace, merge.sha))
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
    return Investigation(workspace, pull, merge, entries, keys, diagnosis, sweep, source, execution, cautions)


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
