"""Recent merges whose results never landed."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from functools import cached_property
from itertools import islice

from sweepgate.core.findings import Finding, note
from sweepgate.core.git_revisions import Commit
from sweepgate.core.github import clock
from sweepgate.core.github.errors import Rejected
from sweepgate.core.github.records import Pull, Run
from sweepgate.core.repository_name import CHANGELOG_PATH
from sweepgate.core.wording import listing
from sweepgate.plan.changelog.diff import added_entries, diff_changelogs
from sweepgate.plan.changelog.entries import Entry
from sweepgate.reuse.audit.loss import Loss, lost_in_hand_over, lost_in_ingest
from sweepgate.reuse.carrier.commits import first_parent, parents_of
from sweepgate.reuse.carrier.workspace import Workspace
from sweepgate.reuse.recover.diagnosis import Target, authorization_at_merge, is_push_run, push_run
from sweepgate.reuse.recover.downstream import Ingests, titled_with
from sweepgate.reuse.recover.history import Logged, earlier_recovery, main_log

_RUNS_ARE_KEPT = timedelta(days=90)  # by default


class MergeAudit:
    """A merge that landed costs two or three requests; the runs of all of them come in one listing."""

    def __init__(self, workspace: Workspace, last: int) -> None:
        self._workspace = workspace
        self.merges = list(main_log(workspace, f"--max-count={last}", "--", f":/{CHANGELOG_PATH}"))
        self._unknown: list[str] = []
        self._forgotten: list[str] = []
        self._ingests = Ingests(workspace)
        self._runs: dict[str, Run] = {}
        self._ingest_runs: list[Run] | None = []
        if self.merges:
            policy, since = workspace.policy, min(merge.time for merge in self.merges) - timedelta(days=1)
            runs = workspace.github.runs(policy.workflow, event="push", since=since)
            self._runs = {run.head_sha: run for run in reversed(runs) if is_push_run(run, policy)}
            self._ingest_runs = self._ingests.since(since)

    def losses(self) -> list[Loss]:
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
        if target.run and not target.run.finished:
            return None
        if target.run is None and self._past_retention(logged, pull):
            self._forgotten.append(f"PR {pull.number}")
            return None
        authorization = authorization_at_merge(workspace, pull, target)
        landed = target.landed(authorization)
        if (landed and not failed_ingest) or earlier_recovery(workspace, pull.number, merge, entries):
            return None
        if landed and failed_ingest:
            return lost_in_ingest(pull, merge, target, failed_ingest)
        return lost_in_hand_over(workspace, pull, merge, target, authorization)

    def _past_retention(self, logged: Logged, pull: Pull) -> bool:
        """A missing push run proves nothing once GitHub has deleted the PR's own, older runs too."""
        old = clock.now() - (pull.merged_at or logged.time) > _RUNS_ARE_KEPT
        return old and not self._workspace.sweeps(pull).runs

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
                return self._lately_merged.get(logged.pull_number) or github.pull(logged.pull_number)
            for pull in github.pulls_with_commit(logged.sha):
                if pull.merge_commit_sha == logged.sha:
                    return pull
        self._unknown.append(logged.sha[:9])
        return None

    @cached_property
    def _lately_merged(self) -> dict[int, Pull]:
        """One page of the list saves a request for most merges."""
        with suppress(Rejected):
            return {
                pull.number: pull
                for pull in islice(self._workspace.github.pulls("closed"), 100)
                if pull.merged
            }
        return {}

    def _failed_ingest(self, push: Run | None) -> Run | None:
        ingest = self._ingests.deciding(titled_with(self._ingest_runs or [], push.id)) if push else None
        return ingest if ingest and ingest.failed else None
