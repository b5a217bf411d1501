"""The tasks that the jobs of run-sweep.yml call."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from invoke import Collection

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.output import Outcome
from sweepgate.core.output.actions import write_step_outputs

if TYPE_CHECKING:
    from sweepgate.core.github.client import GitHub

_REPO_HELP = "The GitHub repository, as owner/name (default: GITHUB_REPOSITORY)."


def _connect(call: Call, repo: str | None) -> GitHub:
    from sweepgate.core.github.client import connect
    from sweepgate.core.repository_name import repository_name

    return connect(repository_name(call.checkout, repo))


def _decide(call: Call, repo: str | None = None) -> Outcome:
    """In Actions: say what runs for this event, as the step output `mode` (nothing, sweep or reuse)."""
    from sweepgate.sweep.ci import setup as summary
    from sweepgate.sweep.ci.setup import decide_for
    from sweepgate.sweep.ci.trigger import read_trigger

    decision = decide_for(call.checkout, read_trigger(call.checkout), lambda: _connect(call, repo))
    write_step_outputs({"mode": decision.mode.value})
    return summary.of_decision(decision)


def _setup(call: Call, out: str | None = None, repo: str | None = None) -> Outcome:
    """In Actions: decide, plan, and write the matrices of this event as step outputs."""
    from sweepgate.sweep.ci import setup as summary
    from sweepgate.sweep.ci.setup import decide_for, set_up
    from sweepgate.sweep.ci.trigger import read_trigger

    folder, trigger = Path(flags.required("out", out)), read_trigger(call.checkout)
    decision = decide_for(call.checkout, trigger, lambda: _connect(call, repo))
    setup = set_up(call.checkout, trigger, decision, os.environ.get("GITHUB_RUN_ID", "local"))
    if setup.plan and not call.dry:
        setup.write(folder)
    write_step_outputs(setup.outputs)
    return summary.of_setup(setup)


def _trigger_ingest(
    call: Call,
    merge_run: str | None = None,
    source_run: str | None = None,
    agentic: bool = False,
    publish: bool = False,
    repo: str | None = None,
) -> Outcome:
    """Ask the ingest workflow to load a run. Validate the run first, with `artifacts --run`."""
    from sweepgate.core.settings import load_settings
    from sweepgate.core.settings.sections import ReuseSettings
    from sweepgate.sweep.ci.setup import request_ingest

    merge = flags.required_number("merge-run", merge_run)
    source = flags.number("source-run", source_run) if source_run else merge
    runs, fields = f"source run {source}, merge run {merge}", {"source_run": source, "merge_run": merge}
    if call.dry or not publish:
        return Outcome(blocks=[f"Add `--publish` to request the ingest of {runs}."], fields=fields)
    policy = load_settings(call.checkout.commit("HEAD"))[ReuseSettings]
    receiver = request_ingest(_connect(call, repo), policy, source, merge, agentic=agentic)
    return Outcome(blocks=[f"Asked {receiver} to ingest {runs}."], fields=fields)


ci = Collection("ci")
ci.add_task(command(repo=_REPO_HELP)(_decide), "decide")
ci.add_task(command(out="The folder for the plan and its rows.", repo=_REPO_HELP)(_setup), "setup")
ci.add_task(
    command(
        merge_run="The run of the push to main.",
        source_run="The run that holds the results (default: the merge run).",
        agentic="The plan has agentic benchmarks.",
        publish="Send the request.",
        repo=_REPO_HELP,
    )(_trigger_ingest),
    "trigger-ingest",
)
