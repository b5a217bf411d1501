"""Whether a matrix or a plan would do what was asked: twin points, points nobody wrote, lost evals."""

from collections.abc import Iterator, Sequence

from sweepgate.core.change import Change
from sweepgate.core.findings import Finding, error, warning
from sweepgate.core.grouping import group_by
from sweepgate.core.settings import SETTINGS_PATH, graded
from sweepgate.core.settings.sections import MatrixSettings
from sweepgate.core.wording import count, listing, quoted
from sweepgate.plan.append_only import is_append_only
from sweepgate.plan.build import build_plan, entry_jobs
from sweepgate.plan.changelog.entries import Entry
from sweepgate.plan.configs.catalog import allowed_fields, load_configs
from sweepgate.plan.configs.check import require_sound
from sweepgate.plan.configs.schema import VIDEO
from sweepgate.plan.evals import select_evals
from sweepgate.plan.expand import EVERYTHING, Expander
from sweepgate.plan.filters import Filters
from sweepgate.plan.model import (
    Plan,
    PlanFlags,
    bucket,
    retirement_findings,
    selected_keys,
    selected_scenarios,
)
from sweepgate.plan.point import sequence_name
from sweepgate.plan.rows import (
    Job,
    concurrencies,
    is_eval,
    is_multinode,
    recipe_points,
    workload,
)


def twin_findings(jobs: list[Job]) -> list[Finding]:
    return without_twins(jobs)[1]


def without_twins(jobs: list[Job]) -> tuple[list[Job], list[Finding]]:
    """The jobs with each point kept once, and a warning for each pair of arms that share points."""
    first: dict[tuple[str, int], Job] = {}
    twins: dict[object, tuple[Job, Job, list[int]]] = {}
    kept = []
    for job in jobs:
        fresh = []
        for point in recipe_points(job.row):
            if earlier := first.get(point):
                arms = earlier.arm.identity, job.arm.identity
                twins.setdefault(arms, (earlier, job, []))[2].append(point[1])
            else:
                first[point] = job
                fresh.append(point[1])
        if fresh:
            kept.append(job.changed({"conc": fresh}) if is_multinode(job.row) else job)
    return kept, [_twin_warning(*twin) for twin in twins.values()]


def _twin_warning(earlier: Job, job: Job, concs: list[int]) -> Finding:
    other = "twice" if earlier.key == job.key else f"and so does `{earlier.key}`"
    message = f"`{job.key}` runs {workload(job.row)} at concurrency {listing(dict.fromkeys(concs))} {other}."
    related = {earlier.arm.at()} - {job.arm.at()}
    return warning("twin-points", message, job.arm.at(), fix="Keep each point once.", related=related)


def invented_findings(jobs: list[Job]) -> Iterator[Finding]:
    """Limits and step sizes can produce concurrencies that a config does not list."""
    invented: dict[str, tuple[Job, set[int]]] = {}
    for job in jobs:
        if extra := set(concurrencies(job.row)) - set(EVERYTHING.concurrencies(job.arm)):
            invented.setdefault(job.key, (job, set()))[1].update(extra)
    for key, (job, concs) in invented.items():
        message = f"The flags run `{key}` at concurrency {listing(sorted(concs))}, which it does not list."
        fix = "Use limits that are among its concurrencies."
        yield warning("invented-points", message, job.arm.config.at(), fix=fix)


def lost_eval_findings(
    jobs: list[Job], evals: list[Job], settings: MatrixSettings, *, evals_only: bool
) -> Iterator[Finding]:
    """Evals are chosen across configs, so one that would get an eval alone may get none in company."""
    served = {job.key for job in evals}
    unserved = group_by((job for job in jobs if job.key not in served), lambda job: job.key)
    for key, own in unserved.items():
        if any(job.row["run-eval"] for job in select_evals(own, settings, evals_only=evals_only)):
            message = (
                f"`{key}` gets no eval: they go to another selected config of the same model and runner."
            )
            fix = "Select it on its own, as with a changelog entry of its own, or ask for all evals."
            yield warning("no-eval", message, own[0].arm.config.at(), fix=fix)


def _plan_findings(plan: Plan, expander: Expander, flags: PlanFlags) -> Iterator[Finding]:
    evals = [job for job in plan.jobs if is_eval(job.row)]
    for entry in plan.entries:
        if entry.retired:
            continue
        yield from list(_unasked_video(entry, expander)) or _empty_entry(entry, expander, flags)
        limits_evals = entry.data.get("eval-min-prefill-ep") or entry.data.get("no-evals")
        if not (is_append_only(plan.entries) or limits_evals):
            yield from lost_eval_findings(
                _selection(entry, expander), evals, expander.settings, evals_only=True
            )
    yield from _unchecked_video(plan)
    yield from unserved_sequences(plan.jobs, expander.settings)
    yield from _oversized_buckets(plan, expander.settings)
    yield from twin_findings([job for job in plan.jobs if not is_eval(job.row)])


def unserved_sequences(jobs: list[Job], settings: MatrixSettings) -> Iterator[Finding]:
    served = listing(f"{isl}/{osl}" for isl, osl in settings.sequences)
    items = {
        (job.key, job.row["isl"], job.row["osl"]): job.arm
        for job in jobs
        if "isl" in job.row and (job.row["isl"], job.row["osl"]) not in settings.sequences
    }
    for (key, isl, osl), arm in items.items():
        message = f"{key}: no job runs isl/osl {isl}/{osl}; the pairs that get jobs are {served}."
        fix = f"Use one of those, or add the pair to `matrix.sequences` in {SETTINGS_PATH}."
        yield error("unserved-sequence", message, arm.config.at(*arm.keys[:-2], "isl"), fix=fix)


def _unchecked_video(plan: Plan) -> Iterator[Finding]:
    if plan.video:
        keys = quoted(dict.fromkeys(job.key for job in plan.video))
        message = f"The results of {count(len(plan.video), 'video job')} are not checked: {keys}."
        fix = "Look at the sweep's own check of them, the job `validate-video-results`."
        yield warning("video-not-checked", message, plan.video[0].arm.config.at(), fix=fix)


def _unasked_video(entry: Entry, expander: Expander) -> Iterator[Finding]:
    if VIDEO in selected_scenarios(entry):
        return
    for key in entry.keys:
        if key in expander.catalog and (config := expander.catalog[key]).all_arms and not config.arms:
            message = f"`{key}` only has `{VIDEO}`, which an entry must ask for."
            fix = f"Add `scenario-type: [{VIDEO}]`."
            yield error("empty-selection", message, entry.at("config-keys"), fix=fix)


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
    if settings.split_buckets:
        return
    for name, jobs in group_by(plan.jobs, lambda job: ".".join(bucket(job.row))).items():
        if len(jobs) > settings.max_bucket_rows:
            message = f"`{name}` has {len(jobs)} rows, but one matrix holds {settings.max_bucket_rows}."
            fix = (
                f"Split the sweep over several PRs by config key, or set `matrix.split-buckets` in "
                f"{SETTINGS_PATH} if the workflow splits large buckets."
            )
            yield error("bucket-too-large", message, plan.entries[0].at(), fix=fix)


def checked_plan(change: Change, flags: PlanFlags, entries: Sequence[Entry]) -> tuple[Plan, list[Finding]]:
    """Raises `Refused` when there can be no plan."""
    expander = Expander.at(change.head)
    keys = selected_keys(entries, expander.catalog)
    warnings = require_sound(expander.catalog, keys, allowed_fields(change)) if entries else []
    plan = build_plan(change, flags, entries)
    found = [*warnings, *_plan_findings(plan, expander, flags)]
    for entry in entries:
        found += retirement_findings(entry, load_configs(change.before), expander.catalog)
    return plan, list(dict.fromkeys(graded(found, change.base)))
