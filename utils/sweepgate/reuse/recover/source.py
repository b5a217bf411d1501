"""The sweep that a recovery replays. Unlike a merge's source, it may be orphaned."""

from sweepgate.core.errors import Refused
from sweepgate.core.github.records import Run
from sweepgate.core.settings.reuse import ReuseSettings
from sweepgate.reuse.authorization import Authorization
from sweepgate.reuse.carrier.workspace import Workspace
from sweepgate.reuse.facts import PullSweeps
from sweepgate.reuse.sweep import Sweep, foreign, unfit

_RULE = "no-source"
_SWEEP_AGAIN = "Only a new sweep can replace them: open a PR that appends the entry again."


def named_source(workspace: Workspace, sweeps: PullSweeps, run_id: int) -> Sweep:
    run, pull = workspace.github.run(run_id), sweeps.pull
    if flaw := _flaw(run, sweeps, workspace.policy):
        fix = "Leave out `--run` to have the PR's sweep found."
        raise Refused(f"Run {run.id} is no sweep of PR {pull.number}: it {flaw}.", fix=fix, rule=_RULE)
    sweep = sweeps.examine(run)
    if sweep.holds_results:
        return sweep
    if sweep.results:
        raise _expired(sweep)
    fix = "It may have run only the gate. Leave out `--run` to have the PR's sweep found."
    raise Refused(f"Run {run.id} has no result artifacts.", fix=fix, rule=_RULE)


def found_source(workspace: Workspace, sweeps: PullSweeps, authorization: Authorization) -> Sweep:
    """The run that the PR pinned, if it will do; else the newest successful one with results."""
    policy, pinned = workspace.policy, authorization.pinned
    runs = [run for run in sweeps.runs if not _flaw(run, sweeps, policy)]
    expired = None
    for run in sorted(runs, key=lambda run: (run.id != pinned, not run.succeeded)):
        sweep = sweeps.examine(run)
        if sweep.holds_results and (run.succeeded or run.id == pinned):
            return sweep
        if sweep.holds_results:
            fix = f"To take its partial results, add `--run {run.id}`."
            message = (
                f"PR {sweeps.pull.number} has no successful sweep; run {run.id} ended as `{run.conclusion}`."
            )
            raise Refused(message, fix=fix, rule=_RULE)
        expired = expired or (sweep if sweep.results else None)
    if expired:
        raise _expired(expired)
    raise Refused(f"No run of PR {sweeps.pull.number} has results.", fix=_SWEEP_AGAIN, rule=_RULE)


def _flaw(run: Run, sweeps: PullSweeps, policy: ReuseSettings) -> str | None:
    return unfit(run, sweeps.pull, policy, pinned=True) or foreign(run, sweeps.pull)


def _expired(sweep: Sweep) -> Refused:
    return Refused(
        f"The results of run {sweep.run.id} have expired.", fix=_SWEEP_AGAIN, rule="artifacts-expired"
    )
