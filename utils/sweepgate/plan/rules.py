"""Whether a plan would do what its entries ask."""

from collections import defaultdict
from collections.abc import Iterator

from sweepgate.core.findings import Finding, error
from sweepgate.core.settings import SETTINGS_PATH
from sweepgate.core.settings.matrix import MatrixSettings
from sweepgate.core.wording import listing
from sweepgate.plan.append_only import is_append_only
from sweepgate.plan.build import entry_jobs
from sweepgate.plan.changelog.entries import Entry
from sweepgate.plan.matrix.expand import Expander
from sweepgate.plan.matrix.filters import Filters
from sweepgate.plan.matrix.rows import Job, is_agentic, is_eval, sequence_name
from sweepgate.plan.matrix.rules import lost_eval_findings, twin_findings
from sweepgate.plan.model import Plan, PlanFlags, bucket
from sweepgate.plan.selection import selected_keys, selected_scenarios


def plan_findings(plan: Plan, expander: Expander, flags: PlanFlags) -> Iterator[Finding]:
    evals = [job for job in plan.jobs if is_eval(job.row)]
    for entry in plan.entries:
        yield from _empty_entry(entry, expander, flags)
        if not (is_append_only(plan.entries) or entry.data.get("eval-min-prefill-ep")):
            yield from lost_eval_findings(
                _selection(entry, expander), evals, expander.settings, evals_only=True
            )
    yield from unserved_sequences(plan.jobs, expander.settings)
    yield from _oversized_buckets(plan, expander.settings)
    yield from twin_findings([job for job in plan.jobs if not is_eval(job.row)])


def unserved_sequences(jobs: list[Job], settings: MatrixSettings) -> Iterator[Finding]:
    served = listing(f"{isl}/{osl}" for isl, osl in settings.sequences)
    items = {
        (job.key, job.row["isl"], job.row["osl"]): job.arm
        for job in jobs
        if not is_agentic(job.row) and (job.row["isl"], job.row["osl"]) not in settings.sequences
    }
    for (key, isl, osl), arm in items.items():
        message = f"{key}: no job runs isl/osl {isl}/{osl}; the pairs that get jobs are {served}."
        fix = f"Use one of those, or add the pair to `matrix.sequences` in {SETTINGS_PATH}."
        yield error("unserved-sequence", message, arm.config.at(*arm.keys[:-2], "isl"), fix=fix)


def _selection(entry: Entry, expander: Expander) -> list[Job]:
    return expander.jobs(
        selected_keys([entry], expander.catalog), Filters(scenarios=selected_scenarios(entry))
    )


def _empty_entry(entry: Entry, expander: Expander, flags: PlanFlags) -> Iterator[Finding]:
    if any(entry_jobs([entry], expander, flags)):
        return
    if not _selection(entry, expander):
        reason = f"its configs have no {' or '.join(selected_scenarios(entry))} scenario"
        fix = "Correct or remove `scenario-type`."
    else:
        settings = expander.settings
        names = listing(sequence_name(*pair) for pair in settings.eval_sequences)
        reason = (
            f"only evals are asked for, and those run on {names} from concurrency {settings.min_eval_conc}"
        )
        if least := entry.data.get("eval-min-prefill-ep"):
            reason += f" with a prefill `ep` of {least} or more"
        fix = "Drop `evals-only` or `all-evals`, or name a config that has such rows."
    yield error("empty-selection", f"The entry starts no job: {reason}.", entry.at(), fix=fix)


def _oversized_buckets(plan: Plan, settings: MatrixSettings) -> Iterator[Finding]:
    buckets: dict[str, list[Job]] = defaultdict(list)
    for job in [] if settings.split_buckets else plan.jobs:
        buckets[".".join(bucket(job.row))].append(job)
    for name, jobs in buckets.items():
        if len(jobs) > settings.max_bucket_rows:
            message = f"`{name}` has {len(jobs)} rows, but one matrix holds {settings.max_bucket_rows}."
            fix = (
                f"Split the sweep over several PRs by config key, or set `matrix.split-buckets` in "
                f"{SETTINGS_PATH} if the workflow splits large buckets."
            )
            yield error("bucket-too-large", message, plan.entries[0].at(), fix=fix)
