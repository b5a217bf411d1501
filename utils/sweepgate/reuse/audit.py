"""The `audit` task: results that never landed, and results that are about to be lost."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cache
from itertools import islice

from sweepgate.core.findings import Finding, error, errors_in, note, warning
from sweepgate.core.git import Commit
from sweepgate.core.github import clock
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.errors import Rejected
from sweepgate.core.github.records import Pull, WorkflowRun
from sweepgate.core.output import Block, Outcome, Table
from sweepgate.core.revision import require_one_changelog
from sweepgate.core.wording import count, listing
from sweepgate.plan.changelog.diff import added_entries, diff_changelogs
from sweepgate.plan.changelog.entries import Entry, parse_link
from sweepgate.reuse.authorization import Authorization
from sweepgate.reuse.commits import first_parent, parents_of
from sweepgate.reuse.decision import Cause, Obstacle
from sweepgate.reuse.diagnosis import Diagnosis, authorization_at_merge, diagnose
from sweepgate.reuse.evidence import gather_evidence
from sweepgate.reuse.history import (
    RECOVERY_BRANCH_PREFIX,
    MainCommit,
    asks_for_video,
    changelog_commits,
    earlier_recovery,
    only_video,
    with_results,
)
from sweepgate.reuse.ingests import Ingests, started_after
from sweepgate.reuse.messages import expiry_warning, explain, explain_unrecoverable
from sweepgate.reuse.push_run import PushRun, find_push_run, is_push_run
from sweepgate.reuse.redispatch import Redispatches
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
        push_run = self.diagnosis.push_run
        ran_to_its_end = push_run.run is not None and push_run.run.conclusion == "failure"
        return ran_to_its_end and push_run.dispatched and any(job.succeeded for job in push_run.jobs.on_gpus)

    def to_json(self) -> dict[str, object]:
        source = self.sweep and self.sweep.to_json()
        where = {"pr": self.pull.number, "merge": self.merge.sha}
        return where | self.diagnosis.to_json() | {"source": source, "command": self.command}


def _lost_in_ingest(pull: Pull, merge: Commit, push_run: PushRun, ingest: WorkflowRun) -> LostMerge:
    observed = [f"Ingest run {ingest.id} ended as `{ingest.conclusion}`."]
    return LostMerge(pull, merge, Diagnosis("ingest-failed", observed, push_run), f"Re-run {ingest.html_url}")


def _lost_in_hand_over(
    workspace: Workspace, pull: Pull, merge: Commit, push_run: PushRun, authorization: Authorization
) -> LostMerge:
    sweeps = workspace.sweeps(pull)
    diagnosis = diagnose(workspace, sweeps, merge, push_run, authorization)
    if push_run.run and pull.head.ref.startswith(RECOVERY_BRANCH_PREFIX):
        fix = f"It is a recovery: fix the cause and re-run {push_run.run.html_url}"
        return LostMerge(pull, merge, diagnosis, fix)
    return _recoverable(workspace, pull, merge, diagnosis, sweeps.to_recover(authorization))


def _recoverable(
    workspace: Workspace, pull: Pull, merge: Commit, diagnosis: Diagnosis, sweep: SweepRun | Obstacle
) -> LostMerge:
    command = f"sweepgate recover --pr {pull.number}"
    if isinstance(sweep, Obstacle):
        refusal = explain_unrecoverable(sweep, pull, workspace.policy)
        fix = f"`{command}` finds no source. {refusal.message} {refusal.fix}"
        return LostMerge(pull, merge, diagnosis, fix, command)
    command += f" --run {sweep.run.id}"
    deadline = f" before its results expire on {sweep.expires_at:%Y-%m-%d}" if sweep.expires_at else ""
    return LostMerge(pull, merge, diagnosis, f"Run `{command}`{deadline}.", command, sweep)


class Gap(StrEnum):
    """Why it is not known whether a merge's results landed."""

    NO_PULL = "no-pull"
    RUNS_DELETED = "runs-deleted"
    INGESTS_UNREADABLE = "ingests-unreadable"
    INGEST_UNMATCHED = "ingest-unmatched"
    NO_INGEST = "no-ingest"
    OUTSIDE_SOURCE = "outside-source"
    RUNNING = "running"
    VIDEO = "video"


@dataclass(frozen=True)
class UnverifiedMerge:
    commit: MainCommit
    gap: Gap

    @property
    def name(self) -> str:
        number = self.commit.pull_number
        return f"PR {number}" if number and self.gap is not Gap.NO_PULL else self.commit.sha[:9]

    def to_json(self) -> dict[str, object]:
        return {"pr": self.commit.pull_number, "merge": self.commit.sha, "reason": self.gap.value}


_GAPS = {
    Gap.NO_PULL: "These commits add entries, but GitHub knows no PR for them: {names}.",
    Gap.RUNS_DELETED: "GitHub no longer keeps the runs of {names}.",
    Gap.INGESTS_UNREADABLE: "The ingests in {ingests} cannot be read, so were not checked for {names}.",
    Gap.INGEST_UNMATCHED: "No ingest in {ingests} could be matched with {names}: some are still running, "
    "or their logs were not read.",
    Gap.NO_INGEST: "No ingest in {ingests} names the push run of {names}, so it may never have run.",
    Gap.OUTSIDE_SOURCE: "{names} reused another PR's run, which is not proved to have run what was merged.",
    Gap.RUNNING: "The push run or the ingest of {names} is still running.",
    Gap.VIDEO: "It is not checked whether the videos of {names} were published.",
}
_REMEDIES = {
    Gap.NO_INGEST: "If the results are not published, run `sweepgate recover` for each.",
    Gap.OUTSIDE_SOURCE: "Check the published numbers. `sweepgate recover --pr N` shows what differs.",
}


def _gap_findings(unverified: list[UnverifiedMerge], ingests: str) -> Iterator[Finding]:
    """One for each kind of gap; a warning if there is something to do. `ingests` is their repository."""
    for gap, message in _GAPS.items():
        if names := listing([merge.name for merge in unverified if merge.gap is gap]):
            severity, fix = (warning, _REMEDIES[gap]) if gap in _REMEDIES else (note, None)
            yield severity("not-verified", message.format(names=names, ingests=ingests), fix=fix)


def _went_through(ingest: WorkflowRun | Gap | None) -> bool:
    return isinstance(ingest, WorkflowRun) and ingest.succeeded


def _landed(commit: MainCommit, entries: list[Entry]) -> UnverifiedMerge | None:
    return UnverifiedMerge(commit, Gap.VIDEO) if asks_for_video(entries) else None


def _is_synced(then: Workspace, pull: Pull, entries: list[Entry]) -> bool:
    """A fork's merge of upstream brings entries whose results were never its own to ingest."""
    links = (parse_link(entry.link) for entry in entries)
    own = then.github.repository
    foreign = all(link and not link.is_in(own) and link.number != pull.number for link in links)
    if not (foreign and then.policy.procedure.by_pin):
        return False
    sweep = then.sweeps(pull).to_recover(then.read_authorization(pull.number))
    return isinstance(sweep, Obstacle) and not (sweep.partial or sweep.cause is Cause.ARTIFACTS_EXPIRED)


class MergeAudit:
    """A merge that landed costs a few requests; the runs of all of them come in one listing."""

    def __init__(self, workspace: Workspace, since: datetime, ingests: Ingests) -> None:
        """`since` is before the oldest merge."""
        self.workspace, self.ingests = workspace, ingests
        self._redispatches = Redispatches(workspace, since)
        github, workflow = workspace.github, workspace.policy.push_workflow
        self._list_push_runs = cache(lambda: github.runs(workflow, event="push", since=since))
        self._list_ingest_runs = cache(lambda: ingests.since(since))
        self._list_lately_merged = cache(lambda: _lately_merged(github))

    def examine(self, commit: MainCommit) -> LostMerge | UnverifiedMerge | None:
        """None if its results landed, or it has none."""
        merge = self.workspace.checkout.commit(commit.sha)
        if not (entries := self._entries(merge)):
            return None
        then = self.workspace.as_of(merge)
        push_run = PushRun.of(then, self._push_run(then, commit.sha))
        if push_run.run and not push_run.run.finished:
            return UnverifiedMerge(commit, Gap.RUNNING)
        ingest = self._ingest(push_run.run, entries) if push_run.run and push_run.surely_landed else None
        if _went_through(ingest):
            return self._check_source(then, commit, push_run, entries) or _landed(commit, entries)
        if (pull := self._pull(commit)) is None:
            return UnverifiedMerge(commit, ingest if isinstance(ingest, Gap) else Gap.NO_PULL)
        if earlier_recovery(self.workspace, pull.number, merge, entries):
            return None
        if push_run.run is None and self._past_retention(commit, pull):
            return UnverifiedMerge(commit, Gap.RUNS_DELETED)
        return self._follow(then, commit, pull, push_run, entries, ingest)

    def _follow(
        self,
        then: Workspace,
        commit: MainCommit,
        pull: Pull,
        push_run: PushRun,
        entries: list[Entry],
        ingest: WorkflowRun | Gap | None,
    ) -> LostMerge | UnverifiedMerge | None:
        """A merge whose push run alone does not show that it landed."""
        merge = then.main
        authorization = Authorization() if ingest else authorization_at_merge(then, pull, push_run)
        if push_run.run and push_run.landed(authorization):
            ingest = ingest or self._ingest(push_run.run, entries)
        if not _went_through(ingest) and (again := self._redispatches.find(commit.sha, push_run.run)):
            ingest = self._ingest(again.merge_run, entries, again.run)
        if ingest is None:
            synced = _is_synced(then, pull, entries)
            return None if synced else _lost_in_hand_over(then, pull, merge, push_run, authorization)
        if isinstance(ingest, Gap):
            return UnverifiedMerge(commit, ingest)
        return (
            _landed(commit, entries) if ingest.succeeded else _lost_in_ingest(pull, merge, push_run, ingest)
        )

    def _check_source(
        self, then: Workspace, commit: MainCommit, push_run: PushRun, entries: list[Entry]
    ) -> LostMerge | UnverifiedMerge | None:
        """The pin procedure ingests whatever run a comment names, so a green ingest may be of another's."""
        pull = self._pull(commit) if then.policy.procedure.by_pin else None
        if pull is None or pull.head.ref.startswith(RECOVERY_BRANCH_PREFIX):
            return None
        merge, sweeps = then.main, then.sweeps(pull)
        authorization = authorization_at_merge(then, pull, push_run)
        sweep = sweeps.outside_pin(authorization)
        if sweep is None or earlier_recovery(self.workspace, pull.number, merge, entries):
            return None
        if not (sweep.holds_results and then.origin.find_commit(sweep.sha)):
            return UnverifiedMerge(commit, Gap.OUTSIDE_SOURCE)
        evidence = gather_evidence(then, pull, sweep, entries, merge)
        faults = errors_in([*evidence.execution.findings(), *evidence.results.findings])
        if evidence.changed or any(fault.rule == "outside-source" for fault in faults):
            said = f"It reused run {sweep.run.id}, which {sweep.foreign} and did not run what was merged."
            diagnosis = Diagnosis("outside-source", [said, "That run's numbers were ingested."], push_run)
            return _recoverable(then, pull, merge, diagnosis, sweeps.to_recover(Authorization()))
        unproved = evidence.drifted or evidence.results.failure or faults
        return UnverifiedMerge(commit, Gap.OUTSIDE_SOURCE) if unproved else None

    def _push_run(self, then: Workspace, sha: str) -> WorkflowRun | None:
        """The listing is of main's workflow. A merge under an older procedure is looked up by itself."""
        listed = (
            run for run in self._list_push_runs() if run.head_sha == sha and is_push_run(run, then.policy)
        )
        return next(listed, None) or find_push_run(then, sha)

    def _ingest(
        self, push: WorkflowRun, entries: list[Entry], asked_by: WorkflowRun | None = None
    ) -> WorkflowRun | Gap:
        if only_video(entries):
            return Gap.VIDEO
        if (listed := self._list_ingest_runs()) is None:
            return Gap.INGESTS_UNREADABLE
        runs = started_after(listed, asked_by or push)
        if found := self.ingests.find(runs, None, push):
            return found if found.finished else Gap.RUNNING
        return Gap.NO_INGEST if self.ingests.rules_out(runs, push) else Gap.INGEST_UNMATCHED

    def _past_retention(self, commit: MainCommit, pull: Pull) -> bool:
        """A missing push run proves nothing once GitHub has deleted the PR's own, older runs too."""
        old = clock.now() - (pull.merged_at or commit.time) > _RUNS_ARE_KEPT
        return old and not self.workspace.sweeps(pull).list_runs()

    def _entries(self, merge: Commit) -> list[Entry]:
        """Those that the merge added and that no revert has taken away."""
        if not parents_of(merge):
            return []
        added = added_entries(first_parent(merge), merge)
        gone = {entry.text.strip() for entry in diff_changelogs(merge, self.workspace.main).removed}
        return [entry for entry in with_results(added) if entry.text.strip() not in gone]

    def _pull(self, commit: MainCommit) -> Pull | None:
        github = self.workspace.github
        with suppress(Rejected):
            if commit.pull_number:
                return self._list_lately_merged().get(commit.pull_number) or github.pull(commit.pull_number)
            for pull in github.pulls_with_commit(commit.sha):
                if pull.merge_commit_sha == commit.sha:
                    return pull
        return None


def _lately_merged(github: GitHub) -> dict[int, Pull]:
    """One page of the list saves a request for most merges."""
    with suppress(Rejected):
        return {pull.number: pull for pull in islice(github.pulls("closed"), 100) if pull.merged}
    return {}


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


def _swept_pulls(workspace: Workspace, most: int) -> list[Pull]:
    """Those with a full-sweep label, the last updated first; then any others, if reuse needs no label."""
    labels = set(workspace.policy.reusable_labels)
    labelled: list[Pull] = []
    others: list[Pull] = []
    for pull in islice(workspace.github.pulls("open"), _MOST_LISTED):
        if pull.state == "open" and not pull.from_fork and labels & set(pull.label_names):
            labelled.append(pull)
        elif pull.state == "open" and workspace.policy.procedure.by_pin:
            others.append(pull)
        if len(labelled) == most:
            break
    return [*labelled, *others][:most]


def _risks(workspace: Workspace, pull: Pull) -> Iterator[SweepAtRisk]:
    decision = workspace.sweeps(pull).decide(workspace.read_authorization(pull.number))
    if sweep := decision.sweep:
        if orphaned := decision.obstacle(Cause.ORPHANED_SOURCE):
            yield SweepAtRisk(pull, sweep, explain(orphaned, decision, workspace.policy).as_severity(warning))
        for finding in expiry_warning(sweep, pull, workspace.policy):
            yield SweepAtRisk(pull, sweep, finding)


def audit_repository(workspace: Workspace, last: int) -> Outcome:
    require_one_changelog(workspace.main.entries)
    commits, ingests = list(islice(changelog_commits(workspace), last)), Ingests(workspace)
    since = min((commit.time for commit in commits), default=clock.now()) - timedelta(days=1)
    verdicts = list(map(MergeAudit(workspace, since, ingests).examine, commits))
    lost = [verdict for verdict in verdicts if isinstance(verdict, LostMerge)]
    unverified = [verdict for verdict in verdicts if isinstance(verdict, UnverifiedMerge)]
    pulls = _swept_pulls(workspace, last)
    at_risk = [risk for pull in pulls for risk in _risks(workspace, pull)]
    blocks: list[Block] = []
    if lost:
        rows = [(one.pull.number, one.merge.sha[:9], one.diagnosis.title, one.command) for one in lost]
        blocks.append(Table(("PR", "Merge", "Cause", "Recover with"), rows))
    which = "" if workspace.policy.procedure.by_pin else " with a full sweep"
    blocks.append(
        f"Looked at the last {count(len(commits), 'change')} to the changelog and "
        f"{count(len(pulls), 'open PR')}{which}: {len(lost)} lost, "
        f"{len({risk.pull.number for risk in at_risk})} at risk, {len(unverified)} not verified."
    )
    findings = [*(one.finding for one in lost), *(risk.finding for risk in at_risk)]
    fields = {
        "lost": [one.to_json() for one in lost],
        "at_risk": [risk.to_json() for risk in at_risk],
        "unverified": [merge.to_json() for merge in unverified],
    }
    return Outcome([*findings, *_gap_findings(unverified, ingests.repository)], blocks, fields)
