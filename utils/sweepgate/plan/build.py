"""From a change's new changelog entries to its jobs."""

from collections.abc import Iterator, Sequence

from sweepgate.core.change import Change
from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, error
from sweepgate.plan.append_only import append_only_findings, is_append_only, new_points
from sweepgate.plan.changelog.diff import readable_diff
from sweepgate.plan.changelog.entries import Entry, entry_faults
from sweepgate.plan.configs.schema import RECIPE
from sweepgate.plan.evals import distinct_evals, select_evals
from sweepgate.plan.expand import Expander
from sweepgate.plan.filters import Filters
from sweepgate.plan.model import (
    Claims,
    Plan,
    PlanFlags,
    selected_keys,
    selected_scenarios,
    unknown_key_findings,
)
from sweepgate.plan.rows import Job, concurrencies, is_agentic, is_multinode, is_video, recipe

NO_FLAGS = PlanFlags()


def build_plan(change: Change, flags: PlanFlags = NO_FLAGS, entries: Sequence[Entry] | None = None) -> Plan:
    """The plan for the entries that the change adds, or for those given. Layout never stops it.

    Configs are read leniently, so that an old revision can be planned.
    """
    if entries is None:
        entries = readable_diff(change.before, change.head).added
    expander = Expander.at(change.head)
    faults = [fault for entry in entries for fault in entry_faults(entry)]
    faults += (fault for entry in entries for fault in unknown_key_findings(entry, expander.catalog))
    faults += _label_faults(entries, flags)
    if entries:
        faults += expander.catalog.unreadable
    if faults := faults or append_only_findings(change, entries, flags):
        raise Refused.of(faults)
    throughput, evals = entry_jobs(entries, expander, flags)
    if is_append_only(entries):
        throughput, evals = new_points(throughput, change.before), []
    fingerprint = expander.catalog.recipes.fingerprint
    stamped = [job.changed({"recipe-fingerprint": fingerprint(job.row)}) for job in throughput]
    video = [job for job in stamped if is_video(job.row)]
    measured = [job for job in stamped if not is_video(job.row)]
    if flags.trim_conc:
        measured = _lowest_concurrency(measured)
    return Plan([*measured, *evals], entries, change.base_ref, change.head_ref, video)


def _label_faults(entries: Sequence[Entry], flags: PlanFlags) -> Iterator[Finding]:
    if not (flags.all_evals or flags.evals_only):
        return
    for entry in entries:
        for name in filter(entry.data.get, ("no-evals", "retired")):
            message = f"An entry with `{name}` runs no evals, but the sweep is asked for evals."
            fix = "Drop the all-evals or evals-only label."
            yield error("changelog-schema", message, entry.at(name), fix=fix)


def entry_jobs(entries: Sequence[Entry], expander: Expander, flags: PlanFlags) -> tuple[list[Job], list[Job]]:
    """Throughput jobs and eval jobs."""
    throughput: list[Job] = []
    evals: list[Job] = []
    throughput_claims, eval_claims = Claims(), Claims()
    for entry in sorted(entries, key=lambda entry: not entry.data.get("all-evals")):
        every_eval, least_ep = bool(entry.data.get("all-evals")), entry.data.get("eval-min-prefill-ep") or 1
        if not (flags.evals_only or entry.only_evals):
            throughput += (job for jobs in _selections(entry, expander, throughput_claims) for job in jobs)
        if entry.data.get("no-evals"):
            continue
        for jobs in _selections(entry, expander, eval_claims):
            chosen = select_evals(
                jobs, expander.settings, evals_only=True, all_evals=every_eval or flags.all_evals
            )
            evals += (
                job for job in chosen if not is_multinode(job.row) or job.row["prefill"]["ep"] >= least_ep
            )
    return throughput, distinct_evals(evals)


def _selections(entry: Entry, expander: Expander, claims: Claims) -> Iterator[list[Job]]:
    groups = claims.claim(selected_keys([entry], expander.catalog), selected_scenarios(entry))
    for scenarios, keys in groups.items():
        yield expander.jobs(keys, Filters(scenarios=scenarios))


def _lowest_concurrency(jobs: list[Job]) -> list[Job]:
    def collapses(job: Job) -> bool:
        return not is_multinode(job.row) or (is_agentic(job.row) and RECIPE in job.row)

    lowest: dict[str, Job] = {}
    for job in sorted(filter(collapses, jobs), key=lambda job: min(concurrencies(job.row))):
        lowest.setdefault(recipe(job.row), job)
    return [
        job.changed({"conc": [min(job.row["conc"])]}) if is_multinode(job.row) else job
        for job in jobs
        if not collapses(job) or lowest[recipe(job.row)] is job
    ]
