"""Recent merges whose results never landed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from sweepgate.carrier.commits import first_parent, parents_of
from sweepgate.carrier.workspace import Workspace
from sweepgate.changelog.diff import added_entries, diff_changelogs
from sweepgate.changelog.entries import Entry
from sweepgate.errors import Refused
from sweepgate.findings import Finding, error, note, warning
from sweepgate.github import clock
from sweepgate.github.errors import Rejected
from sweepgate.github.records import Pull, Run
from sweepgate.readers.git_revisions import Commit
from sweepgate.readers.repository_name import CHANGELOG_PATH
from sweepgate.recover.branch import BRANCH_PREFIX
from sweepgate.recover.diagnosis import (
    Diagnosis,
    Target,
    authorization_at_merge,
    diagnose,
    is_push_run,
    push_run,
)
from sweepgate.recover.downstream import Ingests, titled_with
from sweepgate.recover.history import Logged, earlier_recovery, main_log
from sweepgate.recover.source import found_source
from sweepgate.reuse.authorization import Authorization
from sweepgate.reuse.sweep import Sweep
from sweepgate.wording import count, listing

_START_DELAY = timedelta(minutes=5)  # a merge younger than this may be yet to get its run


@dataclass(frozen=True)
class Loss:
    pull: Pull
    merge: Commit
    diagnosis: Diagnosis
    fix: str
    command: str | None = None
    sweep: Sweep | None = None

    @property
    def finding(self) -> Finding:
        diagnosis, run = self.diagnosis, self.diagnosis.target.run
        some = any(job.succeeded for job in diagnosis.target.jobs.on_gpus)
        partly = some and diagnosis.target.dispatched and run is not None and run.conclusion == "failure"
        fate = "landed only in part" if partly else "never landed"
        message = f"The results of PR {self.pull.number} {fate}: {diagnosis.title}."
        return (warning if partly else error)(
            "results-lost", " ".join([message, *diagnosis.observed]), fix=self.fix
        )

    def to_json(self) -> dict[str, object]:
        source = self.sweep and self.sweep.to_json()
        where = {"pr": self.pull.number, "merge": self.merge.sha}
        return where | self.diagnosis.to_json() | {"source": source, "command": self.command}


class MergeAudit:
    """A merge that landed costs at most four requests; the runs of all of them come in one listing."""

    def __init__(self, workspace: Workspace, last: int) -> None:
        self._workspace = workspace
        self.merges = list(main_log(workspace, f"--max-count={last}", "--", f":/{CHANGELOG_PATH}"))
        self._unknown: list[str] = []
        self._ingests = Ingests(workspace)
        self._runs: dict[str, Run] = {}
        self._ingest_runs: list[Run] | None = []
        if self.merges:
            policy, since = workspace.policy, min(merge.time for merge in self.merges) - timedelta(days=1)
            runs = workspace.github.runs(policy.workflow, event="push", since=since)
            self._runs = {run.head_sha: run for run in reversed(runs) if is_push_run(run, policy.branch)}
            self._ingest_runs = self._ingests.since(since)

    def losses(self) -> list[Loss]:
        return list(filter(None, map(self._examine, self.merges)))

    def notes(self) -> Iterator[Finding]:
        if self._unknown:
            message = (
                f"{count(len(self._unknown), 'commit')} with new entries came from no PR that GitHub knows"
            )
            yield note("not-verified", f"{message}: {listing(self._unknown)}.")
        if self._ingest_runs is None:
            message = f"The ingests in {self._ingests.repository} cannot be read, so were not checked."
            yield note("not-verified", message)

    def _examine(self, logged: Logged) -> Loss | None:
        workspace = self._workspace
        target = Target.of(workspace, self._runs.get(logged.sha))
        failed_ingest = self._failed_ingest(target.run)
        if target.swept and not failed_ingest:
            return None
        merge = workspace.checkout.commit(logged.sha)
        entries = self._entries(merge)
        if not entries or (pull := self._pull(logged)) is None:
            return None
        if target.run is None:
            target = Target.of(workspace, push_run(workspace, logged.sha))
        if not (target.run.finished if target.run else logged.time < clock.now() - _START_DELAY):
            return None
        authorization = authorization_at_merge(workspace, pull, target)
        landed = target.landed(authorization)
        if (landed and not failed_ingest) or earlier_recovery(workspace, pull.number, merge, entries):
            return None
        if landed and failed_ingest:
            observed = [f"Ingest run {failed_ingest.id} ended as `{failed_ingest.conclusion}`."]
            return Loss(
                pull, merge, Diagnosis("ingest-failed", observed, target), f"Re-run {failed_ingest.html_url}"
            )
        return self._recoverable(pull, merge, target, authorization)

    def _recoverable(self, pull: Pull, merge: Commit, target: Target, authorization: Authorization) -> Loss:
        workspace, sweeps = self._workspace, self._workspace.sweeps(pull)
        diagnosis = diagnose(workspace, sweeps, merge, target, authorization)
        if target.run and pull.head.ref.startswith(BRANCH_PREFIX):
            return Loss(
                pull, merge, diagnosis, f"It is a recovery: fix the cause and re-run {target.run.html_url}"
            )
        command = f"sweepgate recover --pr {pull.number}"
        try:
            sweep = found_source(workspace, sweeps, authorization)
        except Refused as refusal:
            why = refusal.findings[0]
            return Loss(
                pull, merge, diagnosis, f"`{command}` finds no source. {why.message} {why.fix}", command
            )
        command += f" --run {sweep.run.id}"
        deadline = f" before its results expire on {sweep.expires_at:%Y-%m-%d}" if sweep.expires_at else ""
        return Loss(pull, merge, diagnosis, f"Run `{command}`{deadline}.", command, sweep)

    def _entries(self, merge: Commit) -> list[Entry]:
        """Those that the merge added and that no revert has taken away."""
        checkout = self._workspace.checkout
        if not parents_of(checkout, merge):
            return []
        added = added_entries(first_parent(checkout, merge), merge)
        gone = {entry.text.strip() for entry in diff_changelogs(merge, self._workspace.main).removed}
        return [entry for entry in added if entry.text.strip() not in gone]

    def _pull(self, logged: Logged) -> Pull | None:
        github = self._workspace.github
        with suppress(Rejected):
            if logged.pull_number:
                return github.pull(logged.pull_number)
            for pull in github.pulls_with_commit(logged.sha):
                if pull.merge_commit_sha == logged.sha:
                    return github.pull(pull.number)
        self._unknown.append(logged.sha[:9])
        return None

    def _failed_ingest(self, push: Run | None) -> Run | None:
        runs = titled_with(self._ingest_runs or [], push.id) if push else []
        return runs[-1] if runs and all(run.failed for run in runs) else None
