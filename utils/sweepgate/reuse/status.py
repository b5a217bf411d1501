"""The `status` task: if this PR merges now, will its results land?"""

from sweepgate.core.errors import ExitCode
from sweepgate.core.findings import errors_in
from sweepgate.core.output import Outcome
from sweepgate.reuse.assessment import Assessment, assess, build_attachment, push_attachment
from sweepgate.reuse.evidence import execution_blocks, execution_text, keeping, sweep_text
from sweepgate.reuse.workspace import Workspace

UNCHECKED, NO_ENTRIES = "not-verified", "no-entries"


def pull_status(workspace: Workspace, number: int, *, attach: bool, publish: bool) -> Outcome:
    found = assess(workspace, workspace.github.pull(number))
    outcome = report(found)
    with keeping(outcome):
        if attach and (sweep := found.sweep) and not sweep.in_pull:
            carrier = build_attachment(workspace, found, sweep)
            if publish:
                found = push_attachment(workspace, found, sweep, carrier)
                outcome = report(found)
            done = "now attaches" if publish else "would, with `--publish`, attach"
            outcome.blocks.append(f"Carrier {carrier.name} {done} run {sweep.run.id} to PR {number}.")
            outcome.fields["carrier"] = carrier.sha
    if publish:
        with keeping(outcome):
            _set_commit_status(workspace, found)
    return outcome


def report(found: Assessment) -> Outcome:
    cause = _cause(found)
    outcome = Outcome(found.findings, exit_code=ExitCode.COULD_NOT_CHECK if cause == UNCHECKED else None)
    outcome.fields = {
        "reusable": cause is None,
        "cause": cause,
        "causes": found.causes,
        "head": found.trial.head.sha,
        **found.evidence_json(),
    }
    if found.execution:
        outcome.blocks += execution_blocks(found.execution)
    facts = [
        f"Sweep: {sweep_text(found.sweep)}" if found.sweep else "",
        f"Execution: {execution_text(found.execution)}" if found.execution else "",
        f"Results: {found.results.summary}" if found.results else "",
    ]
    outcome.blocks += filter(None, ["\n".join(filter(None, facts)), _verdict(found)])
    return outcome


def _cause(found: Assessment) -> str | None:
    if not found.entries:
        return NO_ENTRIES
    if found.causes:
        return found.causes[0]
    return UNCHECKED if found.results and found.results.failure else None


def _verdict(found: Assessment) -> str:
    number, cause = found.pull.number, _cause(found)
    if cause == NO_ENTRIES:
        return f"PR {number} adds no changelog entry, so it has no results to land."
    if cause == UNCHECKED:
        return f"Not known: the results of PR {number} could not be checked."
    if cause or not found.sweep:
        return f"No: PR {number} is not ready to merge with reuse ({', '.join(found.causes)})."
    return f"Yes: if PR {number} merges now, the results of run {found.sweep.run.id} will land."


def _set_commit_status(workspace: Workspace, found: Assessment) -> None:
    errors = errors_in(found.findings)
    workspace.github.set_status(
        found.trial.head.sha,
        context=workspace.policy.status_context,
        state="failure" if errors else "error" if _cause(found) == UNCHECKED else "success",
        description=errors[0].message if errors else _verdict(found),
        url=found.sweep.run.html_url if found.sweep else None,
    )
