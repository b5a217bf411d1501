"""The maintainer's tasks: status, merge, recover and audit."""

from typing import TYPE_CHECKING, Annotated

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.flags import Text
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.errors import CannotCheck
from sweepgate.core.output import Outcome

if TYPE_CHECKING:
    from sweepgate.reuse.landing import MergeOptions
    from sweepgate.reuse.workspace import Workspace


@command
def status(
    call: Call,
    pr: Annotated[Text, "The open PR."] = None,
    attach: Annotated[
        bool, "If its sweep is orphaned but ran what the PR now runs, build a carrier that brings it back."
    ] = False,
    publish: Annotated[
        bool, "Set a commit status on the PR's head; with --attach, also pin the run and push the carrier."
    ] = False,
    repo: flags.Repo = None,
) -> Outcome:
    """Tell whether a PR's results will land if it merges now, and what to do if not."""
    from sweepgate.reuse.status import pull_status

    number = flags.required_number("pr", pr)
    workspace = _workspace(call, repo, merges=True)
    return pull_status(workspace, number, attach=attach, publish=publish)


@command
def merge(
    call: Call,
    pr: Annotated[Text, "The open PR."] = None,
    run: Annotated[
        Text,
        "The sweep to reuse, as an id or URL (default: the authorized one, else the newest with results).",
    ] = None,
    publish: Annotated[bool, "Do it. Without this, only say what would be done."] = False,
    no_merge: flags.NoMerge = False,
    admin: flags.Admin = False,
    timeout: flags.Wait = "1800",
    repo: flags.Repo = None,
) -> Outcome:
    """Merge a PR so that its sweep is reused: authorize, bring main in, wait for checks, squash."""
    from sweepgate.reuse.merge import merge_pull

    number, options = flags.required_number("pr", pr), _merge_options(publish, no_merge, admin, timeout)
    workspace = _workspace(call, repo, merges=True)
    return merge_pull(workspace, number, _run_id(run, workspace), options)


@command
def recover(
    call: Call,
    pr: Annotated[Text, "The merged PR whose results did not land."] = None,
    run: Annotated[
        Text,
        "Its sweep, as an id or URL (default: the pinned one, else the newest successful one with results).",
    ] = None,
    publish: Annotated[
        bool, "Open the recovery PR, merge it and verify the ingest. Without this, only build a local branch."
    ] = False,
    accept_drift: Annotated[
        Text, "Why the numbers hold although main changed what runs. The audit records it."
    ] = None,
    no_merge: flags.NoMerge = False,
    admin: flags.Admin = False,
    timeout: flags.Wait = "1800",
    repo: flags.Repo = None,
) -> Outcome:
    """Get a merged PR's results ingested from the sweep that already ran. No GPU job starts."""
    from sweepgate.reuse.recover.task import RecoveryRequest, recover_pull

    number, options = flags.required_number("pr", pr), _merge_options(publish, no_merge, admin, timeout)
    if accept_drift is not None and not accept_drift.strip():
        raise CannotCheck("`--accept-drift` needs a reason.", fix="Say why the numbers still hold.")
    workspace = _workspace(call, repo)
    return recover_pull(workspace, RecoveryRequest(number, _run_id(run, workspace), options, accept_drift))


@command
def audit(
    call: Call,
    last: Annotated[
        str, "How many changes to the changelog, and how many open PRs, to look at (default: 50)."
    ] = "50",
    repo: flags.Repo = None,
) -> Outcome:
    """List recent merges whose results never landed, and sweeps that are orphaned or about to expire."""
    from sweepgate.reuse.audit import audit_repository

    most = flags.number("last", last)
    return audit_repository(_workspace(call, repo), most)


def _workspace(call: Call, repo: str | None, *, merges: bool = False) -> "Workspace":
    from sweepgate.reuse.workspace import FOR_COMMITS, FOR_MERGES, open_workspace, require_git

    require_git(call.checkout, FOR_MERGES if merges else FOR_COMMITS)
    return open_workspace(call.checkout, repo)


def _run_id(run: str | None, workspace: "Workspace") -> int | None:
    from sweepgate.core.github.links import parse_run

    return None if run is None else parse_run(run, workspace.github.repository)


def _merge_options(publish: bool, no_merge: bool, admin: bool, timeout: str) -> "MergeOptions | None":
    from sweepgate.reuse.landing import MergeOptions

    options = MergeOptions(flags.amount("timeout", timeout), merge=not no_merge, admin=admin)
    return options if publish else None
