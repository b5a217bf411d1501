"""From an event to everything that the rest of the sweep workflow needs."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sweepgate.core.change import resolve_change
from sweepgate.core.errors import Refused
from sweepgate.core.git import Checkout
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.event import Trigger
from sweepgate.core.layout import PRIORITY_PATH
from sweepgate.core.output import Block, Outcome, Table, Verbatim
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import MatrixSettings, RepositorySettings, ReuseSettings
from sweepgate.core.wording import count
from sweepgate.core.yaml import read_yaml
from sweepgate.plan.build import build_plan
from sweepgate.plan.priority import Policy, Queue
from sweepgate.plan.rows import KEY_FIELD, Row, is_eval, is_replay
from sweepgate.results.artifacts.layout import CHANGELOG, CHANGELOG_FILE
from sweepgate.reuse.commits import commit_message
from sweepgate.reuse.procedure import ReusePolicy
from sweepgate.reuse.resolver import Resolution, Resolver, ResolverEvent
from sweepgate.sweep.ci.carrying import Division, divide
from sweepgate.sweep.ci.decision import Mode, SweepDecision, decide
from sweepgate.sweep.ci.schedule import Batch, Matrices, carry_batches, schedule

PLAN_FILE, ROWS_FILE = "plan.json", "rows.jsonl"
MOST_OUTPUT_CHARACTERS = 480_000  # GitHub allows a job 1 MB, counted as UTF-16
_HEADLINES = {Mode.NOTHING: "Nothing runs", Mode.SWEEP: "A sweep runs", Mode.REUSE: "No GPU job runs"}


@dataclass(frozen=True)
class Setup:
    decision: SweepDecision
    plan: dict[str, Any] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    schedule: Matrices = field(default_factory=lambda: Matrices([], []))
    division: Division | None = None  # of a PR's sweep
    carried: list[Batch] = field(default_factory=list)

    @property
    def source_run(self) -> str:
        """The id of the run to reuse, if any."""
        reused = self.decision.mode is Mode.REUSE and self.decision.resolution
        return reused.outputs["reuse-source-run-id"] if reused else ""

    @property
    def agentic(self) -> bool:
        return any(map(is_replay, self.rows))

    @property
    def outputs(self) -> dict[str, str]:
        """Step outputs. All but `mode` and `source-run-id` are JSON."""
        values = {
            "canary": self.schedule.canary,
            "batches": self.schedule.batches,
            "carried": self.carried,
            "fail-fast": self.decision.fail_fast,
            "fast-agentic": self.decision.fast_agentic,
            "benchmarks": not all(map(is_eval, self.rows)),
            "evals": any(map(is_eval, self.rows)),
            "agentic": self.agentic,
        }
        texts = {name: json.dumps(value, separators=(",", ":")) for name, value in values.items()}
        return {"mode": self.decision.mode.value, "source-run-id": self.source_run, **texts}

    def write(self, folder: Path) -> None:
        """The plan, its rows one to a line, and the changelog artifact in a subfolder."""
        (folder / CHANGELOG).mkdir(parents=True, exist_ok=True)
        (folder / PLAN_FILE).write_text(json.dumps(self.plan))
        (folder / ROWS_FILE).write_text("".join(f"{json.dumps(row)}\n" for row in self.rows))
        (folder / CHANGELOG_FILE).write_text(json.dumps(self.plan["changelog_metadata"]))
        if self.division:
            self.division.write(folder)


def decide_for(checkout: Checkout, trigger: Trigger, connect: Callable[[], GitHub]) -> SweepDecision:
    """Gather what `decide` needs. Events that it can settle alone need no token."""
    head = checkout.commit(trigger.head)
    settings = load_settings(head)

    def resolve() -> Resolution:
        event = ResolverEvent(trigger.name, trigger.ref, head.sha, trigger.action, trigger.pull)
        return Resolver(connect(), ReusePolicy.of(settings), checkout).resolve(event)

    message = commit_message(head.sha, checkout)
    return decide(trigger, message, settings[RepositorySettings], settings[ReuseSettings].branch, resolve)


def set_up(
    checkout: Checkout,
    trigger: Trigger,
    decision: SweepDecision,
    run_id: str,
    connect: Callable[[], GitHub],
    *,
    carry: bool,
) -> Setup:
    """A carried job leaves the matrices, so `carry` is only for a workflow that uploads its result."""
    if decision.mode is Mode.NOTHING:
        return Setup(decision)
    change = resolve_change(checkout, trigger.base, trigger.head)
    built = build_plan(change, decision.flags)._replace(
        base_ref=change.before.sha, head_ref=str(change.head.sha)
    )
    if policy := read_yaml(change.head, PRIORITY_PATH):
        built = Policy(policy).queued(built, Queue(trigger.name, trigger.labels, run_id, trigger.pull))
    plan = built.to_json()
    rows = [row | {KEY_FIELD: job.key} for job, row in zip(built.jobs, built.rows, strict=True)]
    if not rows:
        return Setup(replace(decision, mode=Mode.NOTHING, reason="the change plans no job"))
    if decision.mode is Mode.REUSE:
        return Setup(decision, plan, rows)
    most_rows = load_settings(change.head)[MatrixSettings].max_bucket_rows
    division = None
    if carry and trigger.pull and run_id.isdecimal():
        division = divide(connect(), trigger, change, built.rows, built.jobs, int(run_id))
    carried = division.indexes if division else ()
    matrices = schedule(rows, with_canary=decision.canary, most_rows=most_rows, carried=carried)
    copies = carry_batches(division.carried if division else (), most_rows)
    setup = Setup(decision, plan, rows, matrices, division, copies)
    if sum(map(len, setup.outputs.values())) > MOST_OUTPUT_CHARACTERS:
        message = f"The plan has {len(rows):,} jobs, too many for one workflow run even to name."
        raise Refused(message, fix="Divide the changelog entries between several PRs.")
    return setup


def decision_outcome(decision: SweepDecision) -> Outcome:
    blocks: list[Block] = [f"{_HEADLINES[decision.mode]}: {decision.reason}."]
    if decision.resolution:
        # `recover` reads this from the job's log, to confirm which run was reused.
        blocks.append(Verbatim(json.dumps(decision.resolution.outputs, indent=2)))
    return Outcome(decision.remarks, blocks, {"mode": decision.mode.value, "reason": decision.reason})


def setup_outcome(setup: Setup) -> Outcome:
    decided = decision_outcome(setup.decision)
    blocks = list(decided.blocks)
    blocks += [f"The canary goes first: {item['title']}." for item in setup.schedule.canary]
    if batches := setup.schedule.batches:
        rows = [(batch["name"], batch["part"], len(batch["jobs"])) for batch in batches]
        blocks.append(Table(("matrix", "part", "jobs"), rows, count(len(batches), "matrix", "matrices")))
    divided = setup.division.outcome() if setup.division else Outcome()
    fields = {**decided.fields, **setup.schedule._asdict(), "carried": setup.carried, **divided.fields}
    return Outcome(decided.findings, [*blocks, *divided.blocks], fields)
