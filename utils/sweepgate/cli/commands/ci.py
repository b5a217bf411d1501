"""The tasks that the jobs of run-sweep.yml call."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from invoke import Collection

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.flags import Text
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.output import Outcome
from sweepgate.core.output.actions import write_step_outputs
from sweepgate.core.wording import listing

Comment = Annotated[bool, "Keep a comment on the PR that says what runs and what is carried."]


@command
def decide(call: Call, repo: flags.Repo = None) -> Outcome:
    """In Actions: say what runs for this event, as the step output `mode` (nothing, sweep or reuse)."""
    from sweepgate.core.github.event import require_trigger
    from sweepgate.core.settings import load_settings
    from sweepgate.core.settings.sections import RepositorySettings
    from sweepgate.sweep.ci.setup import decide_for, decision_outcome
    from sweepgate.sweep.ci.superseded import supersedes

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
    call: Call,
    out: Annotated[Text, "The folder for the plan and its rows."] = None,
    carry: Annotated[
        bool, "Leave out what the PR has measured already. The workflow must then call carry.yml."
    ] = False,
    publish: Comment = False,
    repo: flags.Repo = None,
) -> Outcome:
    """In Actions: decide, plan, carry what a PR has measured, and write the matrices as step outputs."""
    from sweepgate.core.github.event import require_trigger
    from sweepgate.plan.rows import KEY_FIELD
    from sweepgate.results.planned import write_swept_configs
    from sweepgate.sweep.ci.carrying import post_comment
    from sweepgate.sweep.ci.setup import decide_for, set_up, setup_outcome

    folder, trigger = Path(flags.required("out", out)), require_trigger(call.checkout)
    decision = decide_for(call.checkout, trigger, lambda: call.github(repo))
    run_id = os.environ.get("GITHUB_RUN_ID", "local")
    prepared = set_up(call.checkout, trigger, decision, run_id, lambda: call.github(repo), carry=carry)
    if prepared.plan and not call.dry:
        prepared.write(folder)
        jobs = [(row[KEY_FIELD], row) for row in prepared.rows]
        write_swept_configs(folder, call.checkout.commit(trigger.head), jobs)
    write_step_outputs(prepared.outputs)
    outcome = setup_outcome(prepared)
    if publish and prepared.division:
        remarks = post_comment(call.github(repo), trigger, int(run_id), prepared.division)
        return replace(outcome, findings=[*outcome.findings, *remarks])
    return outcome


@command
def carry(
    call: Call,
    plan: Annotated[Text, "The plan, as utils/process_changelog.py prints it."] = None,
    out: Annotated[Text, "The folder for to-run.json, to be uploaded as the artifact `sweep-plan`."] = None,
    publish: Comment = False,
    repo: flags.Repo = None,
) -> Outcome:
    """In a workflow that plans for itself: take out of a plan what the PR has measured already."""
    from sweepgate.core.github.event import require_trigger
    from sweepgate.sweep.ci.carrying import post_comment
    from sweepgate.sweep.ci.given_plan import narrow_plan

    file, folder = flags.required("plan", plan), Path(flags.required("out", out))
    trigger = require_trigger(call.checkout)
    run_id = flags.number("run", os.environ.get("GITHUB_RUN_ID"))
    narrowed = narrow_plan(call.checkout, trigger, file, run_id, lambda: call.github(repo))
    if not call.dry:
        narrowed.write(folder)
    write_step_outputs(narrowed.outputs)
    if not (narrowed.division and run_id):
        return Outcome(blocks=["Only a PR's sweep carries results, so the whole plan runs."])
    remarks = post_comment(call.github(repo), trigger, run_id, narrowed.division) if publish else []
    return replace(narrowed.division.outcome(), findings=remarks)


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
    from sweepgate.results.ingest.dispatch import request_ingest

    merge = flags.required_number("merge-run", merge_run)
    source = flags.number("source-run", source_run) if source_run else merge
    runs, fields = f"source run {source}, merge run {merge}", {"source_run": source, "merge_run": merge}
    if not publish:
        return Outcome(blocks=[f"Add `--publish` to request the ingest of {runs}."], fields=fields)
    policy = load_settings(call.checkout.commit("HEAD"))[ReuseSettings]
    receiver = request_ingest(call.github(repo), policy, source, merge, agentic=agentic)
    return Outcome(blocks=[f"Asked {receiver} to ingest {runs}."], fields=fields)


ci = Collection("ci", decide, cancel_earlier, setup, carry, trigger_ingest)
