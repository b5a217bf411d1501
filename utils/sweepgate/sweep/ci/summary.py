"""What the deciding jobs show, and hand to the jobs after them."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from sweepgate.core.output import Block, Outcome, Table, Verbatim, actions
from sweepgate.core.wording import count
from sweepgate.sweep.ci.decision import Decision, Mode
from sweepgate.sweep.ci.setup import Setup

_HEADLINES = {Mode.NOTHING: "Nothing runs", Mode.SWEEP: "A sweep runs", Mode.REUSE: "No GPU job runs"}


def of_decision(decision: Decision) -> Outcome:
    blocks: list[Block] = [f"{_HEADLINES[decision.mode]}: {decision.reason}."]
    if decision.resolution:
        # `recover` reads this from the job's log, to confirm which run was reused.
        blocks.append(Verbatim(json.dumps(decision.resolution.outputs, indent=2)))
    return Outcome(decision.remarks, blocks, {"mode": decision.mode.value, "reason": decision.reason})


def of_setup(setup: Setup) -> Outcome:
    outcome = of_decision(setup.decision)
    outcome.fields |= setup.schedule._asdict()
    outcome.blocks += [f"The canary goes first: {ticket['title']}." for ticket in setup.schedule.canary]
    if batches := setup.schedule.batches:
        rows = [(batch["name"], batch["part"], len(batch["jobs"])) for batch in batches]
        outcome.blocks.append(
            Table(("matrix", "part", "jobs"), rows, count(len(batches), "matrix", "matrices"))
        )
    return outcome


def hand_on(outputs: Mapping[str, str]) -> None:
    if path := os.environ.get("GITHUB_OUTPUT"):
        actions.write_outputs(Path(path), outputs)
