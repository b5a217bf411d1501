"""The tasks that show jobs: of some configs, or of a change."""

from typing import Annotated

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.costs import Ledger, known_seconds
from sweepgate.cli.commands.flags import Text, Texts
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.errors import CannotCheck
from sweepgate.core.output import Block, Outcome


@command
def matrix(
    call: Call,
    key: Annotated[Texts, "A config key, or a pattern with * and ? (default: all)."] = None,
    model_prefix: Annotated[
        Texts, "The start of a config key: glm5 also takes glm5.1, and glm5- does not."
    ] = None,
    precision: Annotated[Texts, "Only this precision."] = None,
    framework: Annotated[Texts, "Only this framework."] = None,
    runner_type: Annotated[Texts, "Only this runner label."] = None,
    scenario_type: Annotated[Texts, "Only fixed-seq-len, agentic-coding or video-generation."] = None,
    seq_lens: Annotated[Texts, "Only this sequence, such as 1k1k or 8k1k; agentic rows stay."] = None,
    conc: Annotated[Texts, "Only this concurrency."] = None,
    min_conc: Annotated[Text, "The lowest concurrency."] = None,
    max_conc: Annotated[Text, "The highest concurrency."] = None,
    max_tp: Annotated[Text, "Drop single-node fixed-sequence arms with a higher tp."] = None,
    max_ep: Annotated[Text, "Lower ep to this in single-node fixed-sequence arms."] = None,
    step_size: Annotated[str, "The factor between the concurrencies of a range (default: 2)."] = "2",
    runner_node_filter: Annotated[
        Text, "Repeat each row for every node of its label whose name holds this text."
    ] = None,
    single_node: Annotated[bool, "Only single-node configs."] = False,
    multi_node: Annotated[bool, "Only multi-node configs."] = False,
    no_evals: Annotated[bool, "Select no evals."] = False,
    evals_only: flags.EvalsOnly = False,
    all_evals: Annotated[bool, "Only evals, at every point."] = False,
    head: flags.Head = None,
    rows: flags.Rows = False,
    db: Ledger = None,
) -> Outcome:
    """Show the rows of some configs, with jobs, GPUs and GPU hours."""
    from sweepgate.execution.resources import meter_for_many
    from sweepgate.plan import tables
    from sweepgate.plan.expand import Expander
    from sweepgate.plan.filters import Filters
    from sweepgate.plan.query import Query, planned_jobs, run_query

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
        only_shown=True,
    )
    if query.fault:
        raise CannotCheck(query.fault)
    revision = call.checkout.benchmark_tree(head)
    expander = Expander.at(revision)
    selected, found = run_query(query, expander)
    jobs = planned_jobs(query, expander)
    meter = meter_for_many(revision, jobs, known_seconds(db, or_usual=True))
    blocks: list[Block] = [*tables.show(jobs, meter, rows=rows), f"{tables.headline(jobs)}."] if jobs else []
    fields = {"rows": [job.row for job in selected], **tables.totals(jobs, meter)}
    return Outcome(found, blocks, fields)


@command
def plan(
    call: Call,
    base: flags.Base = None,
    head: flags.Head = None,
    trim_conc: Annotated[bool, "Only the lowest concurrency of each arm."] = False,
    all_evals: Annotated[bool, "Evals at every point."] = False,
    evals_only: flags.EvalsOnly = False,
    rows: flags.Rows = False,
    since: flags.Since = None,
    db: Ledger = None,
) -> Outcome:
    """Show the jobs that a change's new changelog entries start, and their GPU hours."""
    from sweepgate.core.change import resolve_change
    from sweepgate.core.revision import require_tree
    from sweepgate.execution.resources import meter_at
    from sweepgate.plan import tables
    from sweepgate.plan.changelog.diff import readable_diff
    from sweepgate.plan.model import PlanFlags
    from sweepgate.plan.rules import checked_plan

    change = resolve_change(call.checkout, base, head)
    require_tree(change.head)
    diff = readable_diff(change.before, change.head)
    plan_flags = PlanFlags(trim_conc, all_evals, evals_only)
    planned, found = checked_plan(change, plan_flags, diff.added)
    total = f"{tables.headline(planned.all_jobs)}." if diff.added else "The change adds no changelog entry."
    meter = meter_at(change.head, known_seconds(db, or_usual=True))
    fields = tables.totals(planned.all_jobs, meter) | {"plan": planned.to_json()}
    outcome = Outcome(found, [*tables.show(planned.all_jobs, meter, rows=rows), total], fields)
    if since is None:
        return outcome
    from sweepgate.execution.since import decide_since, with_decisions

    earlier = resolve_change(call.checkout, change.base_ref, since)
    return with_decisions(outcome, decide_since(change, planned.jobs, earlier, plan_flags), since, meter)
