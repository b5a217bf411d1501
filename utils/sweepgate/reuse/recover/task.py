"""The `recover` task."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from sweepgate.core.errors import ExitCode, NeedsPerson, Refused
from sweepgate.core.findings import error, errors_in, warning
from sweepgate.core.github.client import MOST_COMMITS
from sweepgate.core.github.records import Pull
from sweepgate.core.output import Outcome
from sweepgate.core.output.console import join_reports
from sweepgate.core.revision import require_one_changelog
from sweepgate.core.wording import quoted
from sweepgate.plan.changelog.entries import PLACEHOLDER
from sweepgate.reuse.commits import commit_message
from sweepgate.reuse.decision import Cause
from sweepgate.reuse.history import find_merge, merged_entries
from sweepgate.reuse.landing import Merged, MergeOptions
from sweepgate.reuse.messages import APPEND_AGAIN, execution_blocks
from sweepgate.reuse.recover import record
from sweepgate.reuse.recover.case import Investigation, investigate
from sweepgate.reuse.recover.progress import find_progress
from sweepgate.reuse.recover.publish import Publication
from sweepgate.reuse.recover.verify import verify
from sweepgate.reuse.workspace import Workspace, pushed

_FIELDS = ("cause", "source", "execution", "rows", "branch", "head", "carrier")
_PUBLISHED_FIELDS = ("recovery_pr", "merge", "push_run", "ingest_run")


@dataclass(frozen=True)
class RecoveryRequest:
    number: int
    run_id: int | None = None
    publish: MergeOptions | None = None  # None: stop at the local branch
    drift_reason: str | None = None


def recover_pull(workspace: Workspace, request: RecoveryRequest) -> Outcome:
    return join_reports(_steps(workspace, request))


def _steps(workspace: Workspace, request: RecoveryRequest) -> Iterator[Outcome]:
    yield Outcome(fields=dict.fromkeys(_FIELDS + _PUBLISHED_FIELDS))
    require_one_changelog(workspace.main.entries)  # its README alone freezes the file that we append to
    lost, options = workspace.github.pull(request.number), request.publish
    merge = find_merge(workspace, lost)
    entries = merged_entries(workspace, lost, merge)
    so_far = find_progress(workspace, lost.number, merge, entries, resuming=options is not None)
    recovery = so_far.recovery
    yield Outcome(fields={"recovery_pr": recovery and recovery.number})
    if recovery and so_far.verified:
        said = f"Nothing is left to do: PR {recovery.number} recovered it."
        yield Outcome(blocks=[said], fields={"merge": recovery.merge_commit_sha})
        return

    # Once the recovery is merged, its source is settled, and only the verification and the audit remain.
    run_id = so_far.run_id if so_far.merged else request.run_id or so_far.run_id
    case = investigate(workspace, lost, merge, entries, run_id)
    fields = case.diagnosis.to_json() | {"keys": case.evidence.keys} | case.evidence.to_json()
    yield Outcome(case.findings, [*execution_blocks(case.evidence.execution), record.summary(case)], fields)
    if options and recovery and recovery.merged:
        sha = recovery.merge_commit_sha or ""
        merged = Merged(sha, commit_message(sha, workspace.checkout))
        yield from _verify(case, recovery, merged, options, request.drift_reason)
        return
    _require_sound(case)
    if case.branch.needs_carrier:
        _require_carriable(case)
    if options:
        yield from _publish(case, recovery, options, request.drift_reason)
    else:
        yield _build_locally(case, recovery)


def _require_sound(case: Investigation) -> None:
    run_id = case.branch.run_id
    if case.evidence.changed:
        message = f"Run {run_id} does not describe what was merged: the PR changed what runs."
        raise Refused(message, fix="Name a later run, or sweep again.", rule=Cause.EXECUTION_CHANGED.value)
    if errors_in(case.evidence.results.findings):
        message = f"The results of run {run_id} are not fit to publish."
        fix = "Re-run its faulty jobs, or name another run."
        raise Refused(message, fix=fix, rule=Cause.ARTIFACTS_REJECTED.value)


def _require_carriable(case: Investigation) -> None:
    """A carrier helps only if the recovery PR then lists the source where the resolver looks."""
    workspace, branch, number = case.workspace, case.branch, case.lost.number
    carried = int(workspace.checkout.git("rev-list", "--count", f"{workspace.main.sha}..{branch.source.sha}"))
    if not carried:
        run = case.diagnosis.push_run.run
        message = (
            f"Run {branch.run_id} swept {branch.source.name}, which a merge commit has brought into main. "
            "No new PR can list that commit, so none can reuse the run."
        )
        fix = (
            f"PR {number} still lists it. See that it has one full-sweep label, comment "
            f"`{workspace.policy.command_for(branch.run_id)}` there, then re-run {run.html_url}"
            if run
            else APPEND_AGAIN
        )
        raise Refused(message, fix=fix, rule="source-on-main")
    # The recovery's own first two commits may be listed before them.
    if carried + 2 > MOST_COMMITS and not workspace.policy.procedure.own_resolver:
        message = (
            f"A carrier would bring {carried} commits into the recovery PR, and main's resolver sees only "
            f"the first {MOST_COMMITS}."
        )
        fix = "Give main sweepgate's utils/find_reusable_sweep_run.py, which has no such limit."
        raise Refused(message, fix=fix, rule=Cause.TOO_MANY_COMMITS.value)


def _build_locally(case: Investigation, recovery: Pull | None) -> Outcome:
    workspace, branch = case.workspace, case.branch
    url = workspace.pull_url(recovery.number if recovery else PLACEHOLDER)
    tip = branch.find_published(workspace, recovery) if recovery else None
    head = branch.keep_locally(branch.completed(tip, workspace.main, url), workspace.main)
    accept = ' --accept-drift "<reason>"' if case.needs_reason else ""
    tip_name = "carrier" if branch.needs_carrier else "head"
    said = (
        f"Built `{branch.name}` here, with {tip_name} {head.name}. Nothing was written to GitHub.\n"
        f"Next: sweepgate recover --pr {case.lost.number} --run {branch.run_id} --publish{accept}"
    )
    return Outcome(blocks=[said], fields=branch.to_json(head.sha))


def _publish(
    case: Investigation, recovery: Pull | None, options: MergeOptions, drift_reason: str | None
) -> Iterator[Outcome]:
    if case.evidence.results.failure:
        raise case.evidence.results.failure
    if case.evidence.drifted and not drift_reason:
        message = "It is not proved that the merge runs what the sweep ran."
        fix = 'Read the hunks. If the numbers still hold, add `--accept-drift "<reason>"`.'
        raise NeedsPerson(message, fix=fix, rule="drift-not-accepted")
    if case.swept_since and not drift_reason:
        message = f"The recovery would put older numbers over a later sweep of {quoted(case.swept_since)}."
        fix = 'If you want that, add `--accept-drift "<reason>"`.'
        raise NeedsPerson(message, fix=fix, rule="drift-not-accepted")
    published = yield from Publication(case, options, drift_reason).carry_out(recovery)
    recovery, head, merged = published.recovery, published.head, published.merged
    with suppress(Refused):  # the local branch is only a convenience now
        case.branch.keep_locally(head, case.workspace.main)
    if merged:
        yield from _verify(case, pushed(recovery, head), merged, options, drift_reason)
    else:
        url = case.workspace.pull_url(recovery.number)
        yield Outcome(blocks=[f"{url} is green. To finish, run this again without `--no-merge`."])


def _verify(
    case: Investigation, recovery: Pull, merged: Merged, options: MergeOptions, drift_reason: str | None
) -> Iterator[Outcome]:
    workspace = case.workspace
    yield Outcome(
        blocks=[f"{workspace.pull_url(recovery.number)} is merged as {merged.sha[:9]}."],
        fields=case.branch.to_json(recovery.head.sha) | {"merge": merged.sha},
    )
    verified = yield from verify(workspace, merged.sha, case.branch.run_id, options.timeout)
    audit = record.audit(case, recovery, merged, verified, drift_reason)
    workspace.github.keep_comment(recovery.number, record.AUDIT_MARKER, audit)
    fix = "Check it yourself, or run this again with a token that can read it."
    audited = f"The audit comment is on PR {recovery.number}."
    if verified.ingest:
        gaps = [warning("not-verified", gap, fix=fix) for gap in verified.gaps]
        yield Outcome(gaps, [f"Ingest run {verified.ingest.id} succeeded. {audited}"])
    else:
        gaps = [error("not-verified", gap, fix=fix) for gap in verified.gaps]
        said = f"The recovery is merged, but its ingest is not verified. {audited}"
        yield Outcome(gaps, [said], exit_code=ExitCode.COULD_NOT_CHECK)
