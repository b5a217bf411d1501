"""A matrix asked for by flags: by config keys, or by traits over all configs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, error, warning
from sweepgate.core.wording import did_you_mean, listing
from sweepgate.plan.configs.catalog import Catalog
from sweepgate.plan.configs.check import config_findings, has_sound_shape, require_sound
from sweepgate.plan.configs.config import Config
from sweepgate.plan.evals import select_evals
from sweepgate.plan.expand import EVERYTHING, Expander
from sweepgate.plan.filters import Filters
from sweepgate.plan.rows import Job, concurrencies, workload
from sweepgate.plan.rules import invented_findings, lost_eval_findings, without_twins

_MOST_LISTED = 40


class Query(NamedTuple):
    patterns: Sequence[str] = ()  # none: every config
    key_prefixes: Sequence[str] = ()
    precisions: Sequence[str] = ()
    frameworks: Sequence[str] = ()
    runner_labels: Sequence[str] = ()
    multinode: bool | None = None
    filters: Filters = EVERYTHING
    no_evals: bool = False
    evals_only: bool = False
    all_evals: bool = False
    drop_twins: bool = False
    only_shown: bool = False  # no job is started from the rows

    @property
    def is_survey(self) -> bool:
        """Whether it looks over all configs, so that a fault of one must not hide the rows of the others."""
        return self.only_shown and not self.patterns

    @property
    def fault(self) -> str | None:
        if self.no_evals and (self.evals_only or self.all_evals):
            return "`--no-evals` cannot go with `--evals-only` or `--all-evals`."
        return self.filters.fault

    def candidates(self, catalog: Catalog) -> list[str]:
        """The keys that the patterns name, before any trait is looked at."""
        for pattern in self.patterns:
            if not catalog.matching(pattern) and not catalog.unreadable:
                fix = did_you_mean(pattern, catalog.keys, "Name a key of a master file.")
                raise Refused(f"`{pattern}` matches no config.", fix=fix, rule="unknown-config")
        return list(
            dict.fromkeys(key for pattern in self.patterns or ["*"] for key in catalog.matching(pattern))
        )

    def admits(self, config: Config) -> bool:
        wanted = {"precision": self.precisions, "framework": self.frameworks, "runner": self.runner_labels}
        return (
            all(config.data[field] in values for field, values in wanted.items() if values)
            and config.key.startswith(tuple(self.key_prefixes) or "")
            and self.multinode in (None, bool(config.data.get("multinode")))
        )


def run_query(query: Query, expander: Expander) -> tuple[list[Job], list[Finding]]:
    """The rows, and what is surprising about them. Selecting nothing is an error among the findings."""
    catalog = expander.catalog
    candidates = query.candidates(catalog)
    found = require_sound(catalog, [] if query.is_survey else candidates)
    _require_known(query.runner_labels, catalog)
    keys = _admitted(query, catalog)
    if query.is_survey:
        found += _faults_in_passing(catalog, candidates, keys)
    elif keys != candidates:
        found = require_sound(catalog, keys)  # no warnings about configs that are not shown
    jobs = expander.jobs(keys, query.filters)
    distinct, twins = without_twins(jobs)
    found += [*twins, *(invented_findings(jobs) if query.filters != EVERYTHING else ())]
    chosen = jobs = distinct if query.drop_twins else jobs
    if not query.no_evals:
        chosen = select_evals(jobs, expander.settings, evals_only=query.evals_only, all_evals=query.all_evals)
        evals = [job for job in chosen if job.row["run-eval"]]
        found += lost_eval_findings(
            jobs, evals, expander.settings, evals_only=query.evals_only or query.all_evals
        )
    if not chosen:
        fix = (
            "No selected row is eligible for an eval."
            if jobs
            else _on_offer(expander.jobs(_readable(catalog, candidates)))
        )
        found.append(error("empty-selection", "The flags select no row.", fix=fix))
    return chosen, found


def planned_jobs(query: Query, expander: Expander) -> list[Job]:
    """The jobs that a sweep of the query's rows starts. In a sweep, each eval is a job of its own."""
    jobs = expander.jobs(_admitted(query, expander.catalog), query.filters)
    if query.no_evals:
        return jobs
    evals = select_evals(jobs, expander.settings, evals_only=True, all_evals=query.all_evals)
    return evals if query.evals_only or query.all_evals else [*jobs, *evals]


def _admitted(query: Query, catalog: Catalog) -> list[str]:
    return [key for key in _readable(catalog, query.candidates(catalog)) if query.admits(catalog[key])]


def _readable(catalog: Catalog, keys: list[str]) -> list[str]:
    return [key for key in keys if has_sound_shape(catalog[key], catalog)]


def _faults_in_passing(catalog: Catalog, candidates: list[str], shown: list[str]) -> Iterator[Finding]:
    """A config that cannot be read has no rows, and is an error. Any other that is shown only warns."""
    for config in map(catalog.__getitem__, candidates):
        if not has_sound_shape(config, catalog):
            yield from config_findings(config, catalog)
        elif config.key in shown:
            yield from (found.as_severity(warning) for found in config_findings(config, catalog))
    yield from catalog.faults


def _require_known(labels: Sequence[str], catalog: Catalog) -> None:
    for label in labels:
        if label not in (known := catalog.runners.labels):
            fix = did_you_mean(label, known, f"Use one of {', '.join(known)}.")
            raise Refused(f"`{label}` is not in {catalog.runners_path}.", fix=fix, rule="unknown-runner")


def _on_offer(jobs: list[Job]) -> str:
    offers = {
        name: {job.row[name] for job in jobs} for name in ("model-prefix", "precision", "framework", "runner")
    }
    offers["workload"] = {workload(job.row) for job in jobs}
    offers["concurrency"] = {conc for job in jobs for conc in concurrencies(job.row)}
    return (
        "On offer: "
        + "; ".join(f"{name} {listing(sorted(values), _MOST_LISTED)}" for name, values in offers.items())
        + "."
    )
