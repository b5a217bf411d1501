"""Shows what the points of one config run."""

from sweepgate.core.errors import CannotCheck
from sweepgate.core.output import Outcome, Table
from sweepgate.core.revision import Revision
from sweepgate.core.wording import did_you_mean
from sweepgate.execution.job import arm_job
from sweepgate.plan.configs.catalog import load_configs, require_configs
from sweepgate.plan.rows import concurrencies


def explain_config(revision: Revision, key: str, conc: int | None) -> Outcome:
    require_configs(revision)
    catalog = load_configs(revision)
    if key not in catalog:
        raise CannotCheck(f"There is no config `{key}`.", fix=did_you_mean(key, catalog.keys))
    jobs = [arm_job(revision, arm) for arm in catalog[key].arms]
    points = [
        {"key": key, "conc": each, "launchers": job.launchers, "script": next(iter(job.scripts), None)}
        for job in jobs
        for row in job.rows
        for each in concurrencies(row)
        if conc in (None, each)
    ]
    table = Table(["concurrency", "script"], [[point["conc"], point["script"]] for point in points])
    return Outcome([], [table], {"points": points})
