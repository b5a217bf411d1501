"""The `recover` task."""

from contextlib import suppress
from dataclasses import dataclass

from sweepgate.core.errors import NeedsPerson, Refused
from sweepgate.core.findings import errors_in, warning
from sweepgate.core.github.records import Pull
from sweepgate.core.output import Outcome
from sweepgate.execution.verdicts import ExecutionVerdict
from sweepgate.plan.changelog.entries import PLACEHOLDER
from sweepgate.reuse.evidence import ARTIFACTS_REJECTED, execution_blocks, keeping
from sweepgate.reuse.landing import Merged, MergeOptions
from sweepgate.reuse.merges import commit_message
from sweepgate.reuse.recover import record
from sweepgate.reuse.recover.case import Investigation, investigate
from sweepgate.reuse.recover.history import find_merge, merged_entries
from sweepgate.reuse.recover.progress import RecoveryProgress, find_progress
from sweepgate.reuse.recover.publish import Publication
from sweepgate.reuse.recover.verify import Verification
from sweepgate.reuse.workspace import Workspace, pushed

_FIELDS = ("cause", "source", "execution", "rows", "branch", "carrier")
_PUBLISHED_FIELDS = ("recovery_pr", "merge", "push_run", "ingest_run")


@dataclass(frozen=True)
class RecoveryRequest:
    number: int
    run_id: int | None = None
    publish: MergeOptions | None = None  # None: stop at the local branch
    drift_reason: str | None = None


def recover_pull(workspace: Workspace, request: RecoveryRequest) -> Outcome:
    outcome = Outcome(fields=dict.fromkeys(_FIELDS + _PUBLISHED_FIELDS))
    with keeping(outcome):
        _Recovery(workspace, request, outcome).run()
    return outcome


@dataclass(frozen=True)
class _Recovery:
    workspace: Workspace
    request: RecoveryRequest
    outcome: Outcome

    def run(self) -> None:
        workspace, request = self.workspace, self.request
        pull = workspace.github.pull(request.number)
        merge = find_merge(workspace, pull)
        entries = merged_entries(workspace, pull, merge)
        so_far = find_progress(workspace, pull.number, merge, entries, resuming=request.publish is not None)
        self.outcome.fields["recovery_pr"] = so_far.pull and so_far.pull.number
        if so_far.pull and so_far.audited:
            self.outcome.fields["merge"] = so_far.pull.merge_commit_sha
            self.outcome.blocks.append(f"Nothing is left to do: PR {so_far.pull.number} recovered it.")
            return
        run_id = so_far.run_id if so_far.merged else request.run_id or so_far.run_id
        case = investigate(workspace, pull, merge, entries, run_id)
        self._show(case, so_far)
        if request.publish is None:
            self._build_locally(case, so_far.pull)
        elif so_far.pull and so_far.merged:
            sha = so_far.pull.merge_commit_sha or ""
            merged = Merged(sha, commit_message(sha, workspace.checkout))
            self._finish(case, so_far.pull, merged, request.publish)
        else:
            self._publish(case, so_far.pull, request.publish)

    def _show(self, case: Investigation, so_far: RecoveryProgress) -> None:
        """Report the evidence; unless the recovery is merged already, refuse on it."""
        outcome = self.outcome
        outcome.findings += [*case.cautions, *case.execution.findings()]
        outcome.blocks += [*execution_blocks(case.execution), summary := record.summary(case)]
        evidence = {"keys": case.keys, "source": case.sweep.to_json(), "execution": case.execution.to_json()}
        outcome.fields |= case.diagnosis.to_json() | evidence
        if case.execution.verdict is ExecutionVerdict.CHANGED and not so_far.merged:
            message = f"Run {case.sweep.run.id} does not describe what was merged: the PR changed what runs."
            raise Refused(message, fix="Name a later run, or sweep again.", rule="execution-changed")
        outcome.findings += case.results.findings
        outcome.fields["rows"] = case.results.rows
        outcome.blocks[-1] = f"{summary}\nResults: {case.results.summary}"
        if errors_in(case.results.findings) and not so_far.merged:
            message = f"The results of run {case.sweep.run.id} are not fit to publish."
            raise Refused(
                message, fix="Re-run its faulty jobs, or name another run.", rule=ARTIFACTS_REJECTED
            )

    def _build_locally(self, case: Investigation, pull: Pull | None) -> None:
        main, branch = self.workspace.main, case.branch
        url = self.workspace.pull_url(pull.number if pull else PLACEHOLDER)
        tip = branch.published(self.workspace, pull) if pull else None
        head = branch.keep_locally(branch.completed(tip, main, url), main)
        self.outcome.fields |= {"branch": branch.name, "carrier": head.sha}
        accept = ' --accept-drift "<reason>"' if case.execution.verdict is ExecutionVerdict.DRIFT else ""
        self.outcome.blocks.append(
            f"Built `{branch.name}` here, with carrier {head.name}. Nothing was written to GitHub.\n"
            f"Next: sweepgate recover --pr {case.pull.number} --run {branch.run_id} --publish{accept}"
        )

    def _publish(self, case: Investigation, pull: Pull | None, options: MergeOptions) -> None:
        if case.results.failure:
            raise case.results.failure
        if case.execution.verdict is ExecutionVerdict.DRIFT and not self.request.drift_reason:
            message = "It is not proved that the merge runs what the sweep ran."
            fix = 'Read the hunks. If the numbers still hold, add `--accept-drift "<reason>"`.'
            raise NeedsPerson(message, fix=fix, rule="drift-not-accepted")
        publication = Publication(case, options, self.request.drift_reason, pull)
        try:
            merged = publication.carry_out()
        finally:
            pull, head = publication.pull, publication.head
            self.outcome.fields |= {
                "branch": head and case.branch.name,
                "carrier": head and head.sha,
                "recovery_pr": pull and pull.number,
            }
        assert pull and head
        with suppress(Refused):  # the local branch is only a convenience now
            case.branch.keep_locally(head, self.workspace.main)
        if merged is None:
            url = self.workspace.pull_url(pull.number)
            self.outcome.blocks.append(f"{url} is green. To finish, run this again without `--no-merge`.")
        else:
            self._finish(case, pushed(pull, head), merged, options)

    def _finish(self, case: Investigation, pull: Pull, merged: Merged, options: MergeOptions) -> None:
        outcome, verified = self.outcome, Verification(self.workspace, case.sweep.run.id, options.timeout)
        outcome.fields |= {"branch": case.branch.name, "carrier": pull.head.sha, "merge": merged.sha}
        outcome.blocks.append(f"{self.workspace.pull_url(pull.number)} is merged as {merged.sha[:9]}.")
        try:
            verified.follow(merged.sha)
        finally:
            push, ingest = verified.push, verified.ingest
            outcome.fields |= {"push_run": push and push.id, "ingest_run": ingest and ingest.id}
        audit = record.audit(case, pull, merged, verified, self.request.drift_reason)
        self.workspace.github.keep_comment(pull.number, record.AUDIT_MARKER, audit)
        fix = "Check it yourself, or run this again with a token that can read it."
        outcome.findings += (warning("not-verified", gap, fix=fix) for gap in verified.gaps)
        state = f"Ingest run {ingest.id} succeeded." if ingest else "The ingest is not verified."
        outcome.blocks.append(f"{state} The audit comment is on PR {pull.number}.")
