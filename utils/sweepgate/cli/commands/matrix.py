"""The tasks that show jobs: of some configs, or of a change."""

from typing import Any

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.errors import CannotCheck
from sweepgate.core.output import Block, Outcome

_SHARED_HELP: dict[str, Any] = {
    "head": flags.HEAD_HELP,
    "evals_only": "Only the default evals.",
    "rows": "List every row, not just the totals.",
}


@command(
    repeatable=(
        "key",
        "model_prefix",
        "precision",
        "framework",
        "runner_type",
        "scenario_type",
        "seq_lens",
        "conc",
    ),
    key="A config key, or a pattern with * and ? (default: all).",
    model_prefix="The start of a config key: glm5 also takes glm5.1, and glm5- does not.",
    precision="Only this precision.",
    framework="Only this framework.",
    runner_type="Only this runner label.",
    scenario_type="Only fixed-seq-len or agentic-coding.",
    seq_lens="Only this sequence, such as 1k1k or 8k1k; agentic rows stay.",
    conc="Only this concurrency.",
    min_conc="The lowest concurrency.",
    max_conc="The highest concurrency.",
    max_tp="Drop single-node fixed-sequence arms with a higher tp.",
    max_ep="Lower ep to this in single-node fixed-sequence arms.",
    step_size="The factor between the concurrencies of a range (default: 2).",
    runner_node_filter="Repeat each row for every node of its label whose name holds this text.",
    single_node="Only single-node configs.",
    multi_node="Only multi-node configs.",
    no_evals="Select no evals.",
    all_evals="Only evals, at every point.",
    **_SHARED_HELP,
)
def matrix(
    call: Call,
    key: list[str] | None = None,
    model_prefix: list[str] | None = None,
    precision: list[str] | None = None,
    framework: list[str] | None = None,
    runner_type: list[str] | None = None,
    scenario_type: list[str] | None = None,
    seq_lens: list[str] | None = None,
    conc: list[str] | None = None,
    min_conc: str | None = None,
    max_conc: str | None = None,
    max_tp: str | None = None,
    max_ep: str | None = None,
    step_size: str = "2",
    runner_node_filter: str | None = None,
    single_node: bool = False,
    multi_node: bool = False,
    no_evals: bool = False,
    evals_only: bool = False,
    all_evals: bool = False,
    head: str | None = None,
    rows: bool = False,
) -> Outcome:
    """Show the rows of some configs, with jobs and GPUs per runner."""
    from sweepgate.plan import tables
    from sweepgate.plan.configs.catalog import require_configs
    from sweepgate.plan.expand import Expander
    from sweepgate.plan.filters import Filters
    from sweepgate.plan.query import Query, run_query

    filters = Filters(
        scenarios=scenario_type or (),
        sequences=seq_lens or (),
        concs=[flags.number("conc", value) for value in conc or ()] or (),
        step=flags.number("step-size", step_size),
        min_conc=flags.number("min-conc", min_conc),
        max_conc=flags.number("max-conc", max_conc),
        max_tp=flags.number("max-tp", max_tp),
        max_ep=flags.number("max-ep", max_ep),
        node_text=runner_node_filter,
    )
    query = Query(
        patterns=key or (),
        key_prefixes=model_prefix or (),
        precisions=precision or (),
        frameworks=framework or (),
        runner_labels=runner_type or (),
        multinode=None if single_node == multi_node else multi_node,
        filters=filters,
        no_evals=no_evals,
        evals_only=evals_only,
        all_evals=all_evals,
        drop_twins=True,
    )
    if query.fault:
        raise CannotCheck(query.fault)
    revision = call.checkout.commit(head) if head else call.checkout.working_tree()
    require_configs(revision)
    jobs, found = run_query(query, Expander.at(revision))
    blocks: list[Block] = [*tables.show(jobs, rows=rows), f"{tables.headline(jobs)}."] if jobs else []
    return Outcome(found, blocks, {"rows": [job.row for job in jobs], "runners": tables.runner_load(jobs)})


@command(
    base=flags.BASE_HELP,
    trim_conc="Only the lowest concurrency of each arm.",
    all_evals="Evals at every point.",
    **_SHARED_HELP,
)
def plan(
    call: Call,
    base: str | None = None,
    head: str | None = None,
    trim_conc: bool = False,
    all_evals: bool = False,
    evals_only: bool = False,
    rows: bool = False,
) -> Outcome:
    """Show the jobs that a change's new changelog entries start."""
    from sweepgate.core.change import resolve_change
    from sweepgate.plan import tables
    from sweepgate.plan.changelog.diff import diff_changelogs
    from sweepgate.plan.configs.catalog import require_configs
    from sweepgate.plan.model import PlanFlags
    from sweepgate.plan.rules import checked_plan

    change = resolve_change(call.checkout, base, head)
    require_configs(change.head)
    diff = diff_changelogs(change.before, change.head)
    diff.after.require_readable()
    planned, found = checked_plan(change, PlanFlags(trim_conc, all_evals, evals_only), diff.added)
    total = f"{tables.headline(planned.jobs)}." if diff.added else "The change adds no changelog entry."
    return Outcome(found, [*tables.show(planned.jobs, rows=rows), total], planned.fields())
