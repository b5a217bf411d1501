"""The investigation: all that a recovery establishes before it writes anything."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, warning
from sweepgate.core.git import Commit
from sweepgate.core.github.records import Pull
from sweepgate.core.layout import CHANGELOG_PATH
from sweepgate.core.wording import quoted
from sweepgate.core.yaml import read_yaml
from sweepgate.plan.changelog.diff import added_entries
from sweepgate.plan.changelog.entries import Entry
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.model import selected_keys, selected_scenarios, unknown_key_findings
from sweepgate.reuse.decision import Cause, Obstacle, label_obstacles
from sweepgate.reuse.diagnosis import LANDED, Diagnosis, authorization_at_merge, diagnose
from sweepgate.reuse.evidence import SweepEvidence, gather_evidence
from sweepgate.reuse.history import entry_content
from sweepgate.reuse.messages import explain_unrecoverable
from sweepgate.reuse.push_run import PushRun, find_push_run
from sweepgate.reuse.recover.branch import RecoveryBranch
from sweepgate.reuse.redispatch import Redispatches
from sweepgate.reuse.workspace import Workspace


@dataclass(frozen=True)
class Investigation:
    workspace: Workspace
    lost: Pull  # the PR whose results did not land
    merge: Commit
    diagnosis: Diagnosis
    evidence: SweepEvidence
    cautions: list[Finding]
    branch: RecoveryBranch
    swept_since: list[str]  # the configs whose newer numbers the recovery would replace

    @property
    def needs_reason(self) -> bool:
        return self.evidence.drifted or bool(self.swept_since)

    @property
    def findings(self) -> list[Finding]:
        return [*self.cautions, *self.evidence.execution.findings(), *self.evidence.results.findings]


def investigate(
    workspace: Workspace, lost: Pull, merge: Commit, entries: list[Entry], run_id: int | None
) -> Investigation:
    swept_since = _swept_since(entries, merge, workspace.main)
    superseded = list(_superseded(entries, merge, workspace.main, swept_since))
    read_yaml(workspace.main, CHANGELOG_PATH)  # raises if it is broken: nothing can be appended then
    then = workspace.as_of(merge)  # the loss is judged by the merge's procedure, and made good by main's
    push_run = PushRun.of(then, find_push_run(then, merge.sha))
    if push_run.run and not push_run.run.finished:
        fix = "Wait for it. If it is running GPU jobs that the PR already ran, cancel it."
        raise Refused(f"Push run {push_run.run.id} has not finished.", fix=fix, rule="target-running")
    sweeps, authorization = then.sweeps(lost), authorization_at_merge(then, lost, push_run)
    sweep = sweeps.to_recover(authorization, run_id)
    if isinstance(sweep, Obstacle):
        raise Refused.of([explain_unrecoverable(sweep, lost, workspace.policy)])
    diagnosis = diagnose(then, sweeps, merge, push_run, authorization)
    evidence = gather_evidence(workspace, lost, sweep, entries, merge)
    cautions = [
        *_doubts(then, lost, diagnosis),
        *_redispatched(workspace, lost, merge, push_run),
        *superseded,
    ]
    branch = RecoveryBranch(
        workspace.checkout, lost.number, entries, evidence.swept, sweep.run.id, workspace.policy
    )
    return Investigation(workspace, lost, merge, diagnosis, evidence, cautions, branch, swept_since)


def _swept_since(entries: Sequence[Entry], merge: Commit, main: Commit) -> list[str]:
    """A copy of the merge's own entry is its recovery."""
    own = set(map(entry_content, entries))
    later = [entry for entry in added_entries(merge, main) if entry_content(entry) not in own]
    replacing = [entry for entry in later if not entry.data.get("append-only")]
    catalog = load_configs(merge)

    def swept_by(entries: Sequence[Entry]) -> set[tuple[str, str]]:
        return {
            (key, scenario)
            for entry in entries
            if not entry.only_evals
            for key in selected_keys([entry], catalog)
            for scenario in selected_scenarios(entry)
        }

    return sorted({key for key, _ in swept_by(entries) & swept_by(replacing)})


def _superseded(
    entries: Sequence[Entry], merge: Commit, main: Commit, swept_since: list[str]
) -> Iterator[Finding]:
    """The configs that main has changed since. Refuses entries whose configs cannot be read at the merge."""
    then, now = load_configs(merge), load_configs(main)
    unknown = [finding for entry in entries for finding in unknown_key_findings(entry, then)]
    if faults := then.unreadable or unknown:
        raise Refused.of(faults)
    for key in selected_keys(entries, then):
        merged = then[key].data
        if (config := now.get(key)) is None:
            fix = "The gate rejects an entry for it: restore the config, or let the results go."
            yield warning("superseded", f"Main has dropped `{key}` since the merge.", fix=fix)
        elif key in swept_since:
            message = f"A later PR has swept `{key}`; these older numbers would replace its newer ones."
            yield warning("superseded", message, fix="Let the results go, unless that PR's were lost too.")
        elif config.data != merged:
            message = (
                f"Main has changed `{key}` since the merge; these older numbers would become its latest."
            )
            yield warning("superseded", message, config.at(), fix="Check that no newer sweep has landed.")


def _redispatched(workspace: Workspace, lost: Pull, merge: Commit, push_run: PushRun) -> Iterator[Finding]:
    if again := Redispatches(workspace, lost.merged_at or lost.created_at).find(merge.sha, push_run.run):
        message = f"Run {again.run.id} has since asked for the ingest of PR {lost.number} again."
        yield warning("looks-landed", message, fix="`sweepgate audit` tells whether that succeeded.")


def _doubts(workspace: Workspace, lost: Pull, diagnosis: Diagnosis) -> Iterator[Finding]:
    if diagnosis.reason == LANDED:
        message = f"The push run of PR {lost.number} handed its results over, so they may have landed."
        yield warning("looks-landed", message, fix="Look at the ingest first; re-running that may be enough.")
    obstacles = label_obstacles(lost, workspace.policy)
    labels = [
        label for found in obstacles if found.cause is not Cause.CONFLICTING_LABELS for label in found.labels
    ]
    if labels:
        message = f"PR {lost.number} is labelled {quoted(labels)}, so its sweep may not have been a full one."
        yield warning("partial-coverage", message)
