"""The tasks that the jobs of run-sweep.yml call."""

import os
from pathlib import Path
from typing import Annotated

from invoke import Collection

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.flags import Text
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.output import Outcome
from sweepgate.core.output.actions import write_step_outputs
from sweepgate.core.wording import listing


@command
def decide(call: Call, repo: flags.Repo = None) -> Outcome:
    """In Actions: say what runs for this event, as the step output `mode` (nothing, sweep or reuse)."""
    from sweepgate.core.github.event import require_trigger
    from sweepgate.core.settings import load_settings
    from sweepgate.core.settings.sections import RepositorySettings
    from sweepgate.sweep.ci.decision import supersedes
    from sweepgate.sweep.ci.setup import decide_for, decision_outcome

    trigger = require_trigger(call.checkout)
    decision = decide_for(call.checkout, trigger, lambda: call.github(repo))
    labels = load_settings(call.checkout.commit(trigger.head))[RepositorySettings]
    cancel = str(supersedes(trigger, decision, labels)).lower()
    write_step_outputs({"mode": decision.mode.value, "supersedes": cancel})
    return decision_outcome(decision)


@command
def cancel_earlier(
    call: Call,
    run: Annotated[Text, "The PR's run that takes their place."] = None,
    publish: Annotated[bool, "Cancel them. Without this, only name them."] = False,
    repo: flags.Repo = None,
) -> Outcome:
    """In Actions: cancel a PR's earlier sweeps that are still running."""
    from sweepgate.sweep.ci.superseded import earlier_runs

    run_id, github = flags.required_number("run", run), call.github(repo)
    earlier = [found.id for found in earlier_runs(github, run_id)]
    cancelled = [found for found in earlier if publish and github.cancel_run(found)]
    said = f"Cancelled {len(cancelled)} of the earlier runs: {listing(map(str, earlier)) or 'none'}."
    return Outcome(blocks=[said], fields={"earlier": earlier, "cancelled": cancelled})


@command
def setup(
    call: Call, out: Annotated[Text, "The folder for the plan and its rows."] = None, repo: flags.Repo = None
) -> Outcome:
    """In Actions: decide, plan, and write the matrices of this event as step outputs."""
    from sweepgate.core.github.event import require_trigger
    from sweepgate.plan.rows import KEY_FIELD
    from sweepgate.results.planned import write_swept_configs
    from sweepgate.sweep.ci.setup import decide_for, set_up, setup_outcome

    folder, trigger = Path(flags.required("out", out)), require_trigger(call.checkout)
    decision = decide_for(call.checkout, trigger, lambda: call.github(repo))
    prepared = set_up(call.checkout, trigger, decision, os.environ.get("GITHUB_RUN_ID", "local"))
    if prepared.plan and not call.dry:
        prepared.write(folder)
        keys = (row[KEY_FIELD] for row in prepared.rows)
        write_swept_configs(folder, call.checkout.commit(trigger.head), keys)
    write_step_outputs(prepared.outputs)
    return setup_outcome(prepared)


@command
def trigger_ingest(
    call: Call,
    merge_run: Annotated[Text, "The run of the push to main."] = None,
    source_run: Annotated[Text, "The run that holds the results (default: the merge run)."] = None,
    agentic: Annotated[bool, "The plan has agentic benchmarks."] = False,
    publish: Annotated[bool, "Send the request."] = False,
    repo: flags.Repo = None,
) -> Outcome:
    """Ask the ingest workflow to load a run. Validate the run first, with `artifacts --run`."""
    from sweepgate.core.settings import load_settings
    from sweepgate.core.settings.sections import ReuseSettings
    from sweepgate.sweep.ci.setup import request_ingest

    merge = flags.required_number("merge-run", merge_run)
    source = flags.number("source-run", source_run) if source_run else merge
    runs, fields = f"source run {source}, merge run {merge}", {"source_run": source, "merge_run": merge}
    if not publish:
        return Outcome(blocks=[f"Add `--publish` to request the ingest of {runs}."], fields=fields)
    policy = load_settings(call.checkout.commit("HEAD"))[ReuseSettings]
    receiver = request_ingest(call.github(repo), policy, source, merge, agentic=agentic)
    return Outcome(blocks=[f"Asked {receiver} to ingest {runs}."], fields=fields)


ci = Collection("ci", decide, cancel_earlier, setup, trigger_ingest)
