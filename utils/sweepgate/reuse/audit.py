"""The `audit` task: results that never landed, and results that are about to be lost."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from itertools import islice

from sweepgate.core.findings import Finding, error, note, warning
from sweepgate.core.git import Commit
from sweepgate.core.github import clock
from sweepgate.core.github.errors import Rejected
from sweepgate.core.github.records import Pull, WorkflowRun
from sweepgate.core.output import Block, Outcome, Table
from sweepgate.core.wording import count, listing
from sweepgate.plan.changelog.diff import added_entries, diff_changelogs
from sweepgate.plan.changelog.entries import Entry
from sweepgate.reuse.authorization import Authorization
from sweepgate.reuse.commits import first_parent, parents_of
from sweepgate.reuse.decision import Cause, Obstacle
from sweepgate.reuse.diagnosis import (
    Diagnosis,
    PushRun,
    authorization_at_merge,
    diagnose,
    find_push_run,
    is_push_run,
)
from sweepgate.reuse.history import RECOVERY_BRANCH_PREFIX, MainCommit, changelog_commits, earlier_recovery
from sweepgate.reuse.ingests import Ingests, titled_with
from sweepgate.reuse.messages import expiry_warning, explain, explain_unrecoverable
from sweepgate.reuse.sweep import SweepRun
from sweepgate.reuse.workspace import Workspace

_RUNS_ARE_KEPT = timedelta(days=90)  # by default
_MOST_LISTED = 500  # five requests


@dataclass(frozen=True)
class LostMerge:
    pull: Pull
    merge: Commit
    diagnosis: Diagnosis
    fix: str
    command: str | None = None
    sweep: SweepRun | None = None

    @property
    def finding(self) -> Finding:
        diagnosis = self.diagnosis
        severity, fate = (warning, "landed in part") if self._partial else (error, "never landed")
        sentences = [f"The results of PR {self.pull.number} {fate}: {diagnosis.title}.", *diagnosis.observed]
        return severity("results-lost", " ".join(sentences), fix=self.fix)

    @property
    def _partial(self) -> bool:
        """An ordinary sweep on main in which some jobs failed."""
        target = self.diagnosis.target
        ran_to_its_end = target.run is not None and target.run.conclusion == "failure"
        return ran_to_its_end and target.dispatched and any(job.succeeded for job in target.jobs.on_gpus)

    def to_json(self) -> dict[str, object]:
        source = self.sweep and self.sweep.to_json()
        where = {"pr": self.pull.number, "merge": self.merge.sha}
        return where | self.diagnosis.to_json() | {"source": source, "command": self.command}


def lost_in_ingest(pull: Pull, merge: Commit, target: PushRun, ingest: WorkflowRun) -> LostMerge:
    observed = [f"Ingest run {ingest.id} ended as `{ingest.conclusion}`."]
    return LostMerge(pull, merge, Diagnosis("ingest-failed", observed, target), f"Re-run {ingest.html_url}")


def lost_in_hand_over(
    workspace: Workspace, pull: Pull, merge: Commit, target: PushRun, authorization: Authorization
) -> LostMerge:
    sweeps, command = workspace.sweeps(pull), f"sweepgate recover --pr {pull.number}"
    diagnosis = diagnose(workspace, sweeps, merge, target, authorization)
    if target.run and pull.head.ref.startswith(RECOVERY_BRANCH_PREFIX):
        fix = f"It is a recovery: fix the cause and re-run {target.run.html_url}"
        return LostMerge(pull, merge, diagnosis, fix)
    sweep = sweeps.to_recover(authorization)
    if isinstance(sweep, Obstacle):
        refusal = explain_unrecoverable(sweep, pull, workspace.policy)
        fix = f"`{command}` finds no source. {refusal.message} {refusal.fix}"
        return LostMerge(pull, merge, diagnosis, fix, command)
    command += f" --run {sweep.run.id}"
    deadline = f" before its results expire on {sweep.expires_at:%Y-%m-%d}" if sweep.expires_at else ""
    return LostMerge(pull, merge, diagnosis, f"Run `{command}`{deadline}.", command, sweep)


class MergeAudit:
    """A merge that landed costs two or three requests; the runs of all of them come in one listing."""

    def __init__(self, workspace: Workspace, last: int) -> None:
        self._workspace = workspace
        self.merges = list(islice(changelog_commits(workspace), last))
        self._unknown: list[str] = []
        self._forgotten: list[str] = []
        self._ingests = Ingests(workspace)
        self._lately_merged = cache(self._list_lately_merged)
        self._runs: dict[str, WorkflowRun] = {}
        self._ingest_runs: list[WorkflowRun] | None = []
        if self.merges:
            policy, since = workspace.policy, min(merge.time for merge in self.merges) - timedelta(days=1)
            runs = workspace.github.runs(policy.workflow, event="push", since=since)
            self._runs = {run.head_sha: run for run in reversed(runs) if is_push_run(run, policy)}
            self._ingest_runs = self._ingests.since(since)

    def find_losses(self) -> list[LostMerge]:
        return list(filter(None, map(self._examine, self.merges)))

    def notes(self) -> Iterator[Finding]:
        if self._unknown:
            message = f"These commits add entries, but GitHub knows no PR for them: {listing(self._unknown)}."
            yield note("not-verified", message)
        if self._forgotten:
            yield note("not-verified", f"GitHub no longer keeps the runs of {listing(self._forgotten)}.")
        if self._ingest_runs is None:
            message = f"The ingests in {self._ingests.repository} cannot be read, so were not checked."
            yield note("not-verified", message)

    def _examine(self, commit: MainCommit) -> LostMerge | None:
        workspace = self._workspace
        target = PushRun.of(workspace, self._runs.get(commit.sha))
        failed_ingest = self._failed_ingest(target.run)
        if target.swept and not failed_ingest:
            return None
        merge = workspace.checkout.commit(commit.sha)
        entries = self._entries(merge)
        if not entries or (pull := self._pull(commit)) is None:
            return None
        if target.run is None:
            target = PushRun.of(workspace, find_push_run(workspace, commit.sha))
        if target.run and not target.run.finished:
            return None
        if target.run is None and self._past_retention(commit, pull):
            self._forgotten.append(f"PR {pull.number}")
            return None
        authorization = authorization_at_merge(workspace, pull, target)
        landed = target.landed(authorization)
        if (landed and not failed_ingest) or earlier_recovery(workspace, pull.number, merge, entries):
            return None
        if landed and failed_ingest:
            return lost_in_ingest(pull, merge, target, failed_ingest)
        return lost_in_hand_over(workspace, pull, merge, target, authorization)

    def _past_retention(self, commit: MainCommit, pull: Pull) -> bool:
        """A missing push run proves nothing once GitHub has deleted the PR's own, older runs too."""
        old = clock.now() - (pull.merged_at or commit.time) > _RUNS_ARE_KEPT
        return old and not self._workspace.sweeps(pull).list_runs()

    def _entries(self, merge: Commit) -> list[Entry]:
        """Those that the merge added and that no revert has taken away."""
        checkout = self._workspace.checkout
        if not parents_of(checkout, merge):
            return []
        added = added_entries(first_parent(checkout, merge), merge)
        gone = {entry.text.strip() for entry in diff_changelogs(merge, self._workspace.main).removed}
        return [entry for entry in added if entry.text.strip() not in gone]

    def _pull(self, commit: MainCommit) -> Pull | None:
        github = self._workspace.github
        with suppress(Rejected):
            if commit.pull_number:
                return self._lately_merged().get(commit.pull_number) or github.pull(commit.pull_number)
            for pull in github.pulls_with_commit(commit.sha):
                if pull.merge_commit_sha == commit.sha:
                    return pull
        self._unknown.append(commit.sha[:9])
        return None

    def _list_lately_merged(self) -> dict[int, Pull]:
        """One page of the list saves a request for most merges."""
        with suppress(Rejected):
            return {
                pull.number: pull
                for pull in islice(self._workspace.github.pulls("closed"), 100)
                if pull.merged
            }
        return {}

    def _failed_ingest(self, push: WorkflowRun | None) -> WorkflowRun | None:
        ingest = self._ingests.deciding(titled_with(self._ingest_runs or [], push.id)) if push else None
        return ingest if ingest and ingest.failed else None


@dataclass(frozen=True)
class SweepAtRisk:
    pull: Pull
    sweep: SweepRun
    finding: Finding

    def to_json(self) -> dict[str, object]:
        expires = self.sweep.expires_at and self.sweep.expires_at.isoformat()
        return {
            "pr": self.pull.number,
            "cause": self.finding.rule,
            "source": self.sweep.to_json(),
            "expires": expires,
        }


def swept_pulls(workspace: Workspace, most: int) -> list[Pull]:
    """Those with a full-sweep label, the last updated first."""
    labels = set(workspace.policy.reusable_labels)
    listed = islice(workspace.github.pulls("open"), _MOST_LISTED)
    swept = (p for p in listed if p.state == "open" and not p.from_fork and labels & set(p.label_names))
    return list(islice(swept, most))


def risks(workspace: Workspace, pull: Pull) -> Iterator[SweepAtRisk]:
    decision = workspace.sweeps(pull).decide(workspace.read_authorization(pull.number))
    if sweep := decision.sweep:
        if orphaned := decision.obstacle(Cause.ORPHANED_SOURCE):
            yield SweepAtRisk(pull, sweep, explain(orphaned, decision, workspace.policy).as_severity(warning))
        for finding in expiry_warning(sweep, pull, workspace.policy):
            yield SweepAtRisk(pull, sweep, finding)


def audit_repository(workspace: Workspace, last: int) -> Outcome:
    merges = MergeAudit(workspace, last)
    losses = merges.find_losses()
    pulls = swept_pulls(workspace, last)
    at_risk = [risk for pull in pulls for risk in risks(workspace, pull)]
    blocks: list[Block] = []
    if losses:
        rows = [(loss.pull.number, loss.merge.sha[:9], loss.diagnosis.title, loss.command) for loss in losses]
        blocks.append(Table(("PR", "Merge", "Cause", "Recover with"), rows))
    blocks.append(
        f"Looked at the last {count(len(merges.merges), 'change')} to the changelog and "
        f"{count(len(pulls), 'open PR')} with a full sweep: {len(losses)} lost, "
        f"{len({risk.pull.number for risk in at_risk})} at risk."
    )
    findings = [*(loss.finding for loss in losses), *(risk.finding for risk in at_risk), *merges.notes()]
    fields = {"lost": [loss.to_json() for loss in losses], "at_risk": [risk.to_json() for risk in at_risk]}
    return Outcome(findings, blocks, fields)
