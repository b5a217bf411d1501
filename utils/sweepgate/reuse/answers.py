"""What main's workflows themselves made of the reuse command.

Our reading of a comment is only a prediction. A workflow's token sees a private member as an outsider, and
so InferenceX's resolver can ignore a comment that looks sound to us.
"""

import re
from contextlib import suppress
from typing import NamedTuple

from sweepgate.core.findings import Finding, error, warning
from sweepgate.core.github.errors import Rejected
from sweepgate.core.github.records import Comment, WorkflowRun
from sweepgate.reuse.sweep import RunJobs
from sweepgate.reuse.workspace import Workspace

_GATE_OUTPUT = re.compile(r'"skip-pr-sweep":\s*"(true|false)"')
_WORKFLOWS_USER = "github-actions[bot]"
ACCEPTED, REJECTED = "+1", "-1"


class GateAnswer(NamedTuple):
    run: WorkflowRun
    authorized: bool


def read_gate_answer(workspace: Workspace, sha: str) -> GateAnswer | None:
    """The newest answer on a PR's commit. None if the gate gave none, or its log cannot be read."""
    github, names = workspace.github, workspace.policy.jobs
    for run in workspace.sweep_runs_on(sha):
        gates = [] if run.skipped else RunJobs.of(github, run, names).named(*names.gates)
        for job in reversed([job for job in gates if job.succeeded]):
            with suppress(Rejected):
                if found := _GATE_OUTPUT.findall(github.job_log(job.id)):
                    return GateAnswer(run, found[-1] == "true")
    return None


def read_reactions(workspace: Workspace, comment: Comment) -> set[str] | None:
    """The workflow's own. None if main has no such workflow, or this token cannot see them."""
    if workspace.policy.procedure.acknowledges:
        with suppress(Rejected):
            reactions = workspace.github.reactions(comment.id)
            return {one.content for one in reactions if one.author == _WORKFLOWS_USER} & {ACCEPTED, REJECTED}
    return None


def find_objection(workspace: Workspace, sha: str, comment: Comment) -> Finding | None:
    """A workflow's "no" to this very comment. If none has answered yet, a warning that one is likely."""
    if reactions := read_reactions(workspace, comment):
        return rejection(workspace, comment) if REJECTED in reactions else None
    answer = read_gate_answer(workspace, sha)
    if answer and answer.run.created_at >= comment.updated_at:
        return None if answer.authorized else ignored_by_gate(answer.run, comment)
    if may_be_ignored(workspace, comment):
        message = f"{comment.author} is a private member, so main's resolver may ignore comment {comment.id}."
        return warning(
            "reuse-command", message, fix="Merge with `sweepgate merge`, which asks the gate first."
        )
    return None


def may_be_ignored(workspace: Workspace, comment: Comment) -> bool:
    """It counts for us only because our token sees a membership that a workflow's cannot."""
    procedure = workspace.policy.procedure
    if procedure.own_resolver or procedure.by_pin or comment.author_association != "MEMBER":
        return False
    return comment.author is not None and workspace.github.hides_membership(comment.author)


def rejection(workspace: Workspace, comment: Comment) -> Finding:
    workflow = workspace.policy.comment_workflow
    fix = f"The log of {workflow} says why. Mend that, then post the command again."
    return error("reuse-command", f"{workflow} rejected comment {comment.id} with a thumbs-down.", fix=fix)


def ignored_by_gate(run: WorkflowRun, comment: Comment) -> Finding:
    message = (
        f"The gate of run {run.id} does not count comment {comment.id} by {comment.author}, "
        "so a merge would not reuse the sweep."
    )
    fix = (
        "A workflow sees a private member as an outsider. Make the membership public, or have a public "
        "member or a collaborator post the command; then run this again."
    )
    return error("reuse-command", message, fix=fix)
