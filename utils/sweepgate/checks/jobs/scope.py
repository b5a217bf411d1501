"""The arms whose job a change alters or reaches, and the faults that it brings to them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from posixpath import basename, dirname

from sweepgate.checks.jobs.faults import ArmFault, judged_arm
from sweepgate.checks.jobs.starting import RULE, absent_recipes, missing_recipe, recipe_places
from sweepgate.checks.review.scope import Scope
from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Location, error
from sweepgate.core.revision import Revision
from sweepgate.execution.direct import DirectLaunch
from sweepgate.execution.file_digests import only_comments_differ
from sweepgate.execution.job import RECIPE_SETTING, arm_job
from sweepgate.execution.launch import launchers
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.config import Arm
from sweepgate.plan.configs.references import keys_selecting
from sweepgate.plan.configs.schema import RECIPE
from sweepgate.plan.recipes import SHARED_FOLDER
from sweepgate.plan.rows import workers

_SLIP = 0.95  # how alike two paths are when one is a slip for the other
_NODE_FILE = re.compile(r"benchmarks/multi_node/[^/]+/[^/]+\.(?:sh|slurm|ya?ml)")


def arms_of(revision: Revision, keys: Iterable[str]) -> list[Arm]:
    """A config that cannot be read has none; the rules for configs report it."""
    catalog, arms = load_configs(revision), []
    for key in keys:
        with suppress(BadFile):
            arms += catalog[key].arms if key in catalog else []
    return arms


def unique(arms: Iterable[Arm]) -> list[Arm]:
    return list({arm.identity: arm for arm in arms}.values())


@lru_cache(maxsize=2)
def touched_arms(scope: Scope) -> list[Arm]:
    """Those of changed configs, scripts and recipes, then those that shared code or a label reaches."""
    own = [subject.arm for subject in scope.subjects if subject.arm]
    if scope.is_of_configs:
        return own
    change = scope.change
    reached: list[Arm] = []
    for path, arms in scope.reached_arms.items():
        # Of a multi-node job, this is what decides its start. Its nodes' files are looked at below.
        matters_to_all = path.startswith("runners/") or path not in change.head.entries
        reached += (arm for arm in arms if matters_to_all or _may_show(arm, path))
    if blocks := [path for path in change.paths if path.startswith(f"{SHARED_FOLDER}/")]:
        reached += arms_of(change.head, dict.fromkeys(keys_selecting(load_configs(change.head), blocks)))
    reached += _on_changed_nodes(change)
    return unique([*own, *reached, *arms_of(change.head, _moved_to_other_launchers(change))])


def _may_show(arm: Arm, path: str) -> bool:
    is_first_script = re.fullmatch(r"benchmarks/multi_node/(?:agentic/)?[^/]+_[^/]+_[^/]+", path)
    return not arm.config.data.get("multinode") or is_first_script is not None


def is_followed_to_nodes(arm: Arm) -> bool:
    """Whether scripts start its servers on several nodes, which takes far longer to read than a recipe."""
    return bool(arm.config.data.get("multinode")) and "/" not in arm.settings.get(RECIPE_SETTING, "")


def _on_changed_nodes(change: Change) -> Iterable[Arm]:
    """Of the arms whose nodes run from a folder that changed, one of each kind, as each takes long."""
    head, catalog = change.head, load_configs(change.head)
    paths = filter(_NODE_FILE.fullmatch, change.paths)
    folders = {dirname(path) for path in paths if not only_comments_differ(change.before, head, path)}
    kinds: dict[object, Arm] = {}
    for arm in filter(is_followed_to_nodes, arms_of(head, catalog.keys if folders else ())):
        with suppress(BadFile):
            job = arm_job(head, arm)
            if job.rows and not folders.isdisjoint(map(dirname, job.scripts[1:])):
                row = job.rows[0]
                labels = (row.get(name) for name in ("framework", "model", "spec-decoding", "kv-offloading"))
                spread = ((worker.ep > 1, worker.dp_attention) for worker in workers(row))
                kinds.setdefault((*labels, *spread), arm)
    return kinds.values()


def _moved_to_other_launchers(change: Change) -> Iterator[str]:
    catalog = load_configs(change.head)
    if catalog.runners_path not in change.paths:
        return
    with suppress(BadFile):
        labels = catalog.runners.labels
        moved = {name for name in labels if launchers(change.head, name) != launchers(change.before, name)}
        mentioning = (key for key in catalog.keys if any(name in catalog[key].block.text for name in moved))
        yield from (
            arm.config.key for arm in arms_of(change.head, mentioning) if arm.config.data["runner"] in moved
        )


def lost_files(change: Change, arms: Iterable[Arm]) -> Iterator[ArmFault]:
    """What the change deletes, although an `srt-recipe` still needs it."""
    if all(path in change.head.entries for path in change.paths):
        return
    for arm in (arm for arm in arms if arm.data.get(RECIPE)):
        with suppress(BadFile):
            judged = judged_arm(change.head, arm)
            for path in DirectLaunch(change.head, judged.job.rows, as_planned=False).lost_since(
                change.before
            ):
                predicate, fix = f"needs `{path}`, which is deleted", "Restore it, or stop using it."
                fault = judged.fault(error, RULE, predicate, arm.at(RECIPE), Location(path), fix=fix)
                yield fault._replace(cause=path)


def lost_recipes(change: Change, arms: Iterable[Arm]) -> Iterator[ArmFault]:
    """A recipe that the config had here at the base has not moved to a clone, if the change deletes it or
    alters its path by a slip. Without the base, that could not be told."""
    deleted = {basename(path) for path in change.paths if path not in change.head.entries}
    for arm in arms:
        with suppress(BadFile):
            for file in absent_recipes(job := arm_job(change.head, arm)):
                if basename(file.name) not in deleted and arm.config.path not in change.paths:
                    continue
                earlier = (arm_job(change.before, old) for old in arms_of(change.before, [arm.config.key]))
                had = {found.name: found.path for old in earlier for found in old.recipe_files if found.path}
                still = {
                    value.partition(":")[0] for other in arm.config.arms for value in other.settings.values()
                }
                if file.name in had:
                    yield missing_recipe(judged_arm(change.head, arm), file, had[file.name])
                elif get_close_matches(file.name, had.keys() - still, 1, _SLIP):
                    yield missing_recipe(judged_arm(change.head, arm), file, recipe_places(job, file)[0])
