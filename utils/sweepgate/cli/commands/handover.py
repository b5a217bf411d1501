"""The maintainer's tasks: status, merge, recover and audit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.errors import CannotCheck
from sweepgate.core.output import Outcome

if TYPE_CHECKING:
    from sweepgate.reuse.landing import MergeOptions
    from sweepgate.reuse.workspace import Workspace

_REPO = "The GitHub repository, as owner/name (default: GITHUB_REPOSITORY, else origin)."
_NO_MERGE = "With --publish: stop at a green PR."
_ADMIN = "With --publish: merge past branch policy, never past a failing or pending check."
_TIMEOUT = "Seconds that each wait may take (default: 1800). Running again resumes."


@command(
    pr="The open PR.",
    attach="If its sweep is orphaned but ran what the PR now runs, build a carrier that brings it back.",
    publish="Set a commit status on the PR's head; with --attach, also pin the run and push the carrier.",
    repo=_REPO,
)
def status(
    call: Call, pr: str | None = None, attach: bool = False, publish: bool = False, repo: str | None = None
) -> Outcome:
    """Tell whether a PR's results will land if it merges now, and what to do if not."""
    from sweepgate.reuse.status import pull_status

    number = flags.required_number("pr", pr)
    workspace = _workspace(call, repo, merges=True)
    return pull_status(workspace, number, attach=attach, publish=publish and not call.dry)


@command(
    pr="The open PR.",
    run="The sweep to reuse, as an id or URL (default: the authorized one, else the newest with results).",
    publish="Do it. Without this, only say what would be done.",
    no_merge=_NO_MERGE,
    admin=_ADMIN,
    timeout=_TIMEOUT,
    repo=_REPO,
)
def merge(
    call: Call,
    pr: str | None = None,
    run: str | None = None,
    publish: bool = False,
    no_merge: bool = False,
    admin: bool = False,
    timeout: str = "1800",
    repo: str | None = None,
) -> Outcome:
    """Merge a PR so that its sweep is reused: authorize, bring main in, wait for checks, squash."""
    from sweepgate.reuse.merge import merge_pull

    number, options = flags.required_number("pr", pr), _merge_options(call, publish, no_merge, admin, timeout)
    workspace = _workspace(call, repo, merges=True)
    return merge_pull(workspace, number, _run_id(run, workspace), options)


@command(
    pr="The merged PR whose results did not land.",
    run="Its sweep, as an id or URL (default: the pinned one, else the newest successful one with results).",
    publish="Open the recovery PR, merge it and verify the ingest. Without this, only build a local branch.",
    accept_drift="Why the numbers hold although main changed what runs. The audit records it.",
    no_merge=_NO_MERGE,
    admin=_ADMIN,
    timeout=_TIMEOUT,
    repo=_REPO,
)
def recover(
    call: Call,
    pr: str | None = None,
    run: str | None = None,
    publish: bool = False,
    accept_drift: str | None = None,
    no_merge: bool = False,
    admin: bool = False,
    timeout: str = "1800",
    repo: str | None = None,
) -> Outcome:
    """Get a merged PR's results ingested from the sweep that already ran. No GPU job starts."""
    from sweepgate.reuse.recover.task import RecoveryRequest, recover_pull

    number, options = flags.required_number("pr", pr), _merge_options(call, publish, no_merge, admin, timeout)
    if accept_drift is not None and not accept_drift.strip():
        raise CannotCheck("`--accept-drift` needs a reason.", fix="Say why the numbers still hold.")
    workspace = _workspace(call, repo)
    return recover_pull(workspace, RecoveryRequest(number, _run_id(run, workspace), options, accept_drift))


@command(
    last="How many changes to the changelog, and how many open PRs, to look at (default: 50).", repo=_REPO
)
def audit(call: Call, last: str = "50", repo: str | None = None) -> Outcome:
    """List recent merges whose results never landed, and sweeps that are orphaned or about to expire."""
    from sweepgate.reuse.audit import audit_repository

    most = flags.number("last", last)
    return audit_repository(_workspace(call, repo), most)


def _workspace(call: Call, repo: str | None, *, merges: bool = False) -> Workspace:
    from sweepgate.reuse.workspace import FOR_COMMITS, FOR_MERGES, open_workspace, require_git

    require_git(call.checkout, FOR_MERGES if merges else FOR_COMMITS)
    return open_workspace(call.checkout, repo)


def _run_id(run: str | None, workspace: Workspace) -> int | None:
    from sweepgate.core.github.links import parse_run

    return None if run is None else parse_run(run, workspace.github.repository)


def _merge_options(
    call: Call, publish: bool, no_merge: bool, admin: bool, timeout: str
) -> MergeOptions | None:
    from sweepgate.reuse.landing import MergeOptions

    options = MergeOptions(flags.amount("timeout", timeout), merge=not no_merge, admin=admin)
    return options if publish and not call.dry else None
