"""Running benchmarks."""

import os
from pathlib import Path
from typing import Annotated

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.flags import Text, Texts
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.errors import CannotCheck
from sweepgate.core.output import Outcome


@command
def sweep(
    call: Call,
    key: Annotated[
        Texts, "A config key, or a pattern with *. Repeat it for more. Without it, the change's plan is run."
    ] = None,
    base: Annotated[
        Text, "Run what the changelog entries added since this ref ask for (default: the default branch)."
    ] = None,
    row: Annotated[
        Text, "Run one row of a plan, given as JSON, as a workflow's job does. Nothing is collected."
    ] = None,
    out: Annotated[Text, "The folder for the artifacts. Jobs that are finished there are skipped."] = None,
    node: Annotated[
        Texts,
        "A node of configs/runners.yaml (default: the label's first). Repeat it to run jobs side by side.",
    ] = None,
    conc: Annotated[Texts, "Run only the jobs with this concurrency. Repeat it for more."] = None,
    arm: Annotated[
        Texts,
        "Run only this arm: its number in the config, or a word of its setup or recipe. Repeat it for more.",
    ] = None,
    no_evals: Annotated[bool, "Leave out the eval jobs."] = False,
    evals_only: Annotated[bool, "Run only the eval jobs."] = False,
    all_evals: Annotated[bool, "Run an eval at every concurrency."] = False,
    no_canary: Annotated[bool, "Do not try the smallest job alone first."] = False,
    keep_going: Annotated[
        bool, "Start the other jobs even after one has failed, unless it was the canary."
    ] = False,
    again: Annotated[bool, "Run finished jobs too, and replace their results."] = False,
    timeout: Annotated[
        str, "Minutes after which a job is stopped, waiting in a queue included (default: 480)."
    ] = "480",
    fast_agentic: Annotated[bool, "Shorten agentic replays. Such results are not for publishing."] = False,
    tools: Annotated[Text, "A folder with llama-server, aiperf or lm_eval, searched before PATH."] = None,
    model_path: Annotated[
        Text, "The model's weights (a folder, or a GGUF file), so that nothing is downloaded."
    ] = None,
    dry_run: Annotated[bool, "Print each job's command and environment, and run nothing."] = False,
) -> Outcome:
    """Run configs, or the plan of a change, here or on Slurm, and leave a folder of artifacts."""
    from sweepgate.core.change import resolve_change
    from sweepgate.plan.model import PlanFlags
    from sweepgate.sweep import selection
    from sweepgate.sweep.folder import OutputFolder
    from sweepgate.sweep.job import JobOptions
    from sweepgate.sweep.local import LocalSweep

    dry_run |= call.dry
    if sum(map(bool, (key, base, row is not None))) > 1:
        raise CannotCheck("`--key`, `--base` and `--row` each choose the jobs.", fix="Give one of them.")
    if row is not None and not node and "RUNNER_NAME" in os.environ:
        node = [os.environ["RUNNER_NAME"]]
    if not (minutes := flags.amount("timeout", timeout)):
        raise CannotCheck(
            "`--timeout 0` would stop every job at once.", fix="Give the minutes that a job may take."
        )
    options = JobOptions(
        nodes=node or (),
        canary=not no_canary,
        fail_fast=not keep_going,
        again=again,
        timeout_minutes=minutes,
        fast_agentic=fast_agentic,
        tools=_existing("tools", tools),
        model_path=_existing("model-path", model_path),
    )
    path = Path((out or "run") if dry_run else flags.required("out", out)).expanduser()
    folder = OutputFolder(path, call.checkout.root / call.checkout.working_tree().layout.folder)
    if row is not None:
        work = LocalSweep(
            [selection.parse_row(row)], call.checkout.working_tree(), folder, options, in_workflow=True
        )
    else:
        change = resolve_change(call.checkout, "HEAD" if key else base)
        wanted = PlanFlags(all_evals=all_evals, evals_only=evals_only)
        plan = (
            selection.plan_for_keys(change, key, wanted) if key else selection.plan_for_change(change, wanted)
        )
        concs = [flags.number("conc", value) for value in conc or ()]
        rows = selection.narrowed(selection.of_arms(plan, arm or ()), concs, evals=not no_evals)
        work = LocalSweep(rows, change.head, folder, options, plan.metadata)
    selection.require_submitters(work.rows, options.nodes, work.tree, assigned=work.in_workflow)
    return work.preview() if dry_run else work.run()


def _existing(flag: str, value: str | None) -> Path | None:
    path = Path(value).expanduser().absolute() if value else None
    if path and not path.exists():
        raise CannotCheck(f"`--{flag} {value}` does not exist.")
    return path
