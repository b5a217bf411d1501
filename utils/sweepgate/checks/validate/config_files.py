"""The faults of configs and policy files, parted into the change's own and the base's."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from sweepgate.checks.registry import rule_set
from sweepgate.checks.validate.validation import Validation
from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error, errors_in, warning
from sweepgate.core.layout import PRIORITY_PATH, THRESHOLDS_PATH
from sweepgate.core.revision import Revision, misplaced_findings
from sweepgate.core.settings import SETTINGS_PATH, load_settings
from sweepgate.core.yaml import read_yaml
from sweepgate.plan.configs.catalog import Catalog, allowed_fields, edited_keys, load_configs
from sweepgate.plan.configs.check import config_findings, runner_findings
from sweepgate.plan.configs.references import keys_selecting, spec_findings
from sweepgate.plan.expand import Expander
from sweepgate.plan.rules import twin_findings, unserved_sequences
from sweepgate.plan.variants import leaves

RevisionCheck = Callable[[Revision], Iterable[Finding]]
_HOOKS = "runners/"


@rule_set()
def config_file_findings(validation: Validation) -> Iterator[Finding]:
    """Unless notes are wanted, only the files and configs that the change touches are looked at."""
    change, thorough = validation.change, validation.notes
    new = load_configs(change.head)
    yield from misplaced_findings(change.before, change.head)
    yield from blamed(change, lambda side: load_configs(side).faults)
    if new.runners_path in change.paths and not change.head.exists(new.runners_path):
        message = "The file is deleted, so no runner label is known."
        yield error("runners-schema", message, Location(new.runners_path), fix="Restore it.")
    checks: dict[str, RevisionCheck] = {
        new.runners_path: lambda side: runner_findings(load_configs(side)),
        SETTINGS_PATH: _settings_findings,
        PRIORITY_PATH: _priority_findings,
        change.head.place(THRESHOLDS_PATH): _threshold_findings,
    }
    for path, check in checks.items():
        if thorough or path in change.paths:
            yield from blamed(change, check)
    if thorough or any(path == new.runners_path or path.startswith(_HOOKS) for path in change.paths):
        yield from blamed(change, _hook_findings)
    for key in new.keys if thorough else _touched_keys(change):
        yield from blamed(change, _config_check(key, allowed_fields(change)))


@rule_set()
def unread_levels(validation: Validation) -> Iterator[Finding]:
    """The base may have made a rule stricter, so a pass without its levels is not the pass that it wants."""
    try:
        _ = load_settings(validation.change.base).rule_levels
    except BadFile as fault:
        first = fault.findings[0]
        message = f"The base's settings are faulty, so each rule has its default level: {first.message}"
        yield warning("settings", message, first.location, fix=first.fix)


def blamed(change: Change, check: RevisionCheck) -> Iterator[Finding]:
    """What a check finds at the head; whatever it also finds at the base becomes a note."""
    found = _attempt(check, change.head)
    before = Counter(map(_gist, _attempt(check, change.before))) if found else Counter()
    for finding in found:
        before[gist := _gist(finding)] -= 1
        yield finding.inherited() if before[gist] >= 0 else finding


def _attempt(check: RevisionCheck, revision: Revision) -> list[Finding]:
    try:
        return list(check(revision))
    except BadFile as fault:
        return fault.findings


def _gist(finding: Finding) -> tuple[str, str]:
    return finding.rule, re.sub(r"(line |\.yaml:)\d+", r"\1", finding.message)


def _config_check(key: str, allowed: tuple[str, ...]) -> RevisionCheck:
    def check(revision: Revision) -> list[Finding]:
        catalog = load_configs(revision)
        if key not in catalog:
            return []
        found = config_findings(catalog[key], catalog, allowed)
        try:
            expander = Expander.at(revision)
            jobs = expander.jobs([key])
        except BadFile as fault:
            return found if errors_in(found) else [*found, *fault.findings]
        return [
            *found,
            *unserved_sequences(jobs, expander.settings),
            *twin_findings(jobs),
            *spec_findings(revision, catalog[key]),
        ]

    return check


def _touched_keys(change: Change) -> list[str]:
    """Configs that are edited, or whose runner, recipe or own fields change."""
    old, new = load_configs(change.before), load_configs(change.head)
    keys = edited_keys(old, new) + keys_selecting(new, change.paths)
    if dropped := set(old.extra_fields) - set(new.extra_fields):
        keys += (key for key in new.keys if any(name in new[key].block.text for name in dropped))
    if new.runners_path in change.paths and change.head.exists(new.runners_path):
        keys += _on_changed_labels(old, new)
    return list(dict.fromkeys(keys))


def _on_changed_labels(old: Catalog, new: Catalog) -> list[str]:
    if errors_in(runner_findings(old) + runner_findings(new)):
        return []
    was, now = old.runners, new.runners
    labels = {
        label
        for label in (*was.labels, *was.sizes, *now.sizes)
        if (label in was.labels, was.hardware(label), was.node_gpus(label), was.fabrics(label))
        != (label in now.labels, now.hardware(label), now.node_gpus(label), now.fabrics(label))
    }
    return [config.key for config in new.all() if config.data["runner"] in labels] if labels else []


def _hook_findings(revision: Revision) -> Iterator[Finding]:
    """A cluster's record names files of this repository that each of its jobs runs or mounts."""
    runners = load_configs(revision).runners
    for name, record in runners.clusters.items():
        for keys, value in leaves(record):
            for path in (keys[-1], value):
                if (
                    isinstance(path, str)
                    and path.startswith(_HOOKS)
                    and not _has_file_or_folder(revision, path)
                ):
                    message = f"The cluster `{name}` needs `{path}`, which does not exist."
                    at = runners.at("clusters", name, *keys)
                    yield error("missing-script", message, at, fix="Add it, or correct the name.")


def _has_file_or_folder(revision: Revision, path: str) -> bool:
    return revision.exists(path) or bool(revision.under(path.rstrip("/")))


def _settings_findings(revision: Revision) -> list[Finding]:
    from sweepgate.checks.rules_page import settable_rules

    settings = load_settings(revision)
    return settings.faults() or list(settings.unknown_rules(settable_rules()) if settings.rule_levels else ())


def _priority_findings(revision: Revision) -> list[Finding]:
    from sweepgate.plan.priority import Policy

    if document := read_yaml(revision, PRIORITY_PATH):
        Policy(document)
    return []


def _threshold_findings(revision: Revision) -> list[Finding]:
    from sweepgate.results.artifacts.thresholds import threshold_findings

    return threshold_findings(revision)
