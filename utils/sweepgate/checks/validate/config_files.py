"""The faults of configs and policy files, parted into the change's own and the base's."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from sweepgate.checks.registry import rule_set
from sweepgate.checks.validate.validation import Validation
from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error, errors_in, warning
from sweepgate.core.revision import Revision
from sweepgate.core.settings import SETTINGS_PATH, load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.core.wording import nearest
from sweepgate.core.yaml import read_yaml
from sweepgate.plan.configs.catalog import Catalog, edited_keys, load_configs
from sweepgate.plan.configs.check import config_findings, runner_findings
from sweepgate.plan.configs.config import Arm, Config
from sweepgate.plan.expand import Expander
from sweepgate.plan.rules import twin_findings, unserved_sequences

Check = Callable[[Revision], Iterable[Finding]]


def missing_recipes(revision: Revision, config: Config) -> Iterator[Finding]:
    """Only a warning: a launcher may take the recipe from a clone of another repository."""
    for arm in config.arms:
        for setting, name in _outside_recipes(revision, arm):
            message = f"{config.key}: `{name}` is no file of this repository."
            fix = _suggestion(revision, name) or "Add it, unless the launcher clones it from elsewhere."
            yield warning("recipe-not-found", message, arm.setting_at(setting), fix=fix)


def _outside_recipes(revision: Revision, arm: Arm) -> Iterator[tuple[str, str]]:
    # Importing the evaluator costs more than most configs take to check.
    if arm.settings.keys().isdisjoint(load_settings(revision)[ExecutionSettings].recipe_settings):
        return
    from sweepgate.execution.job import arm_job

    files = arm_job(revision, arm).recipe_files
    found = {file.setting for file in files if file.path}  # by any of the label's launchers
    yield from dict.fromkeys((file.setting, file.name) for file in files if file.setting not in found)


def _folders(revision: Revision) -> dict[str, list[str]]:
    folders = defaultdict(list)
    for folder, file in map(posixpath.split, revision.entries):
        folders[f"/{folder}"].append(file)
    return folders


def _suggestion(revision: Revision, name: str) -> str | None:
    folder, file = posixpath.split(name)
    ending = f"/{folder.removeprefix('recipes/')}"
    beside = [
        other for path, files in revision.once(_folders).items() if path.endswith(ending) for other in files
    ]
    guess = nearest(file, beside)
    return guess and f"Did you mean `{folder}/{guess}`?"


@rule_set()
def config_file_findings(validation: Validation) -> Iterator[Finding]:
    """Unless notes are wanted, only the files and configs that the change touches are looked at."""
    change, thorough = validation.change, validation.notes
    new = load_configs(change.head)
    yield from blamed(change, lambda side: load_configs(side).faults)
    if new.runners_path in change.paths and not change.head.exists(new.runners_path):
        message = "The file is deleted, so no runner label is known."
        yield error("runners-schema", message, Location(new.runners_path), fix="Restore it.")
    checks: dict[str, Check] = {
        new.runners_path: lambda side: runner_findings(load_configs(side)),
        SETTINGS_PATH: lambda side: load_settings(side).faults(),
        "configs/ci-priority.yaml": _priority_findings,
        "utils/evals/thresholds.yaml": _threshold_findings,
    }
    for path, check in checks.items():
        if thorough or path in change.paths:
            yield from blamed(change, check)
    for key in new.keys if thorough else _touched_keys(change):
        yield from blamed(change, _config_check(key))


def blamed(change: Change, check: Check) -> Iterator[Finding]:
    """What a check finds at the head; whatever it also finds at the base becomes a note."""
    found = _attempt(check, change.head)
    before = Counter(map(_gist, _attempt(check, change.before))) if found else Counter()
    for finding in found:
        before[gist := _gist(finding)] -= 1
        yield finding.inherited() if before[gist] >= 0 else finding


def _attempt(check: Check, revision: Revision) -> list[Finding]:
    try:
        return list(check(revision))
    except BadFile as fault:
        return fault.findings


def _gist(finding: Finding) -> tuple[str, str]:
    return finding.rule, re.sub(r"(line |\.yaml:)\d+", r"\1", finding.message)


def _config_check(key: str) -> Check:
    def check(revision: Revision) -> list[Finding]:
        catalog = load_configs(revision)
        if key not in catalog:
            return []
        found = config_findings(catalog[key], catalog)
        try:
            expander = Expander.at(revision)
            jobs = expander.jobs([key])
        except BadFile as fault:
            return found if errors_in(found) else [*found, *fault.findings]
        return [
            *found,
            *unserved_sequences(jobs, expander.settings),
            *twin_findings(jobs),
            *missing_recipes(revision, catalog[key]),
        ]

    return check


def _touched_keys(change: Change) -> list[str]:
    """Configs that are edited, whose runner changes, or that mention a deleted YAML file."""
    old, new = load_configs(change.before), load_configs(change.head)
    keys = edited_keys(old, new)
    if new.runners_path in change.paths and change.head.exists(new.runners_path):
        keys += _on_changed_labels(old, new)
    deleted = [
        path.rpartition("/")[2]
        for path in change.paths
        if path.endswith(".yaml") and not change.head.exists(path)
    ]
    keys += (key for key in new.keys if any(name in new[key].block.text for name in deleted))
    return list(dict.fromkeys(keys))


def _on_changed_labels(old: Catalog, new: Catalog) -> list[str]:
    if errors_in(runner_findings(old) + runner_findings(new)):
        return []
    was, now = old.runners, new.runners
    labels = {
        label
        for label in (*was.labels, *was.sizes, *now.sizes)
        if (label in was.labels, was.hardware(label), was.node_gpus(label))
        != (label in now.labels, now.hardware(label), now.node_gpus(label))
    }
    return [config.key for config in new.all() if config.data["runner"] in labels] if labels else []


def _priority_findings(revision: Revision) -> list[Finding]:
    from sweepgate.plan.priority import POLICY_PATH, Policy

    if document := read_yaml(revision, POLICY_PATH):
        Policy(document)
    return []


def _threshold_findings(revision: Revision) -> list[Finding]:
    from sweepgate.results.artifacts.thresholds import threshold_findings

    return threshold_findings(revision)
