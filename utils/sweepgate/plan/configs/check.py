"""Everything that is wrong with a config, under the strict schema."""

from collections.abc import Iterable

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, error, errors_in, warning
from sweepgate.core.wording import did_you_mean
from sweepgate.plan.configs.catalog import Catalog
from sweepgate.plan.configs.config import Config
from sweepgate.plan.configs.constraints import constraint_faults
from sweepgate.plan.configs.schema import shape_faults
from sweepgate.plan.configs.shapes import Fault
from sweepgate.plan.configs.spelling import spelling_findings


def config_findings(config: Config, catalog: Catalog) -> list[Finding]:
    try:
        # A revision from before the move to `configs/` predates the strict schema as well.
        faults = shape_faults(config.key, config.block.data, strict=not catalog.old_layout)
    except BadFile as fault:
        return fault.findings
    if faults and _only_holds_anchors(config):
        message = f"`{config.key}` only holds anchors, but every top-level key is read as a config."
        return [
            error("config-schema", message, config.at(), fix="Define each anchor where it is first used.")
        ]
    found = [*_text_findings(config), *map(config.finding, faults)]
    if not faults or not shape_faults(config.key, config.block.data, strict=False):
        found += _relation_findings(config, catalog)
    return found


def require_sound(catalog: Catalog, keys: Iterable[str]) -> list[Finding]:
    """Raise `BadFile` with every error of these configs; return the warnings."""
    configs = [catalog[key] for key in keys]
    places = {config.at() for config in configs}
    found = [fault for fault in catalog.faults if fault in catalog.unreadable or fault.location in places]
    found += runner_findings(catalog)
    found += (finding for config in configs for finding in config_findings(config, catalog))
    if errors := errors_in(dict.fromkeys(found)):
        raise BadFile.of(errors)
    return found


def runner_findings(catalog: Catalog) -> list[Finding]:
    try:
        return catalog.runners.findings()
    except BadFile as fault:
        return fault.findings


def _text_findings(config: Config) -> list[Finding]:
    document = config.block.document
    first = config.block.at.line or 1
    last = first + config.block.text.count("\n")
    found = [repeat for repeat in document.duplicates if first < (repeat.line or 0) <= last]
    if "*" in config.key:
        found.append(config.finding(Fault((config.key,), f"The key `{config.key}` holds `*`.", "Rename it.")))
    return [*found, *spelling_findings(document, config.key)]


def _only_holds_anchors(config: Config) -> bool:
    data = config.block.data
    return "&" in config.block.text and not (isinstance(data, dict) and "scenarios" in data)


def _relation_findings(config: Config, catalog: Catalog) -> list[Finding]:
    try:
        runners = catalog.runners
    except BadFile as fault:
        return fault.findings
    faults = () if catalog.old_layout else constraint_faults(config, runners)
    found = [config.finding(fault._replace(keys=(config.key, *fault.keys))) for fault in faults]
    if (label := config.data["runner"]) not in runners.labels:
        message = (
            f"{config.key}: the runner label `{label}` is not in {runners.path}; its jobs may never start."
        )
        fix = did_you_mean(label, runners.labels, f"Add the label to {runners.path}.")
        found.append(warning("unknown-runner", message, config.at("runner"), fix=fix))
    return found
