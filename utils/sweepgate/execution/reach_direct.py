"""Which configs with `srt-recipe` a changed file reaches: those for which its digest differs."""

from contextlib import suppress
from functools import lru_cache
from posixpath import basename

from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile
from sweepgate.core.revision import SYMLINK, Revision
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.execution.direct import named_in, submits_recipes, with_named_files
from sweepgate.execution.file_digests import FileDigests
from sweepgate.execution.golden_files import curve_folder
from sweepgate.execution.path import ExecutionPath, is_named_by, named_by_files, used_by_direct_kind
from sweepgate.execution.recipes import ASSETS
from sweepgate.execution.source_text import is_shell, is_yaml
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.config import Arm
from sweepgate.plan.configs.references import recipe_arms, recipe_paths, video_spec
from sweepgate.plan.configs.schema import ALL_SCENARIOS, RECIPE, VIDEO
from sweepgate.plan.expand import Expander
from sweepgate.plan.filters import Filters
from sweepgate.plan.recipes import SHARED_FOLDER


def with_direct_configs(
    change: Change, settings: ExecutionSettings, paths: list[str], by_scripts: dict[str, list[str]]
) -> dict[str, list[str]]:
    """Completes what the search through scripts found, which cannot speak for these arms."""
    catalog = load_configs(change.head)
    only_recipes = all(_is_recipe(change, path) for path in paths)
    arms = list(recipe_arms(catalog, *(map(basename, paths) if only_recipes else ())))
    if not arms:
        return by_scripts
    direct = {arm.config.key for arm in arms if all(each.data.get(RECIPE) for each in arm.config.all_arms)}
    reached = {}
    for path in paths:
        found, answers = set(by_scripts.get(path, ())) - direct, dict[object, bool]()
        for arm in arms:
            with suppress(BadFile):  # faulty files are reported by the rules for them
                if arm.config.key in found or (group := _group(change, settings, arm, path)) is None:
                    continue
                if group not in answers:
                    answers[group] = _differs(change, settings, arm, path)
                if answers[group]:
                    found.add(arm.config.key)
        reached[path] = [key for key in catalog.keys if key in found]
    return {path: keys for path, keys in reached.items() if keys}


def _is_recipe(change: Change, path: str) -> bool:
    """And one that an arm would name by this name, as no link leads to it."""
    is_named = "/srt-slurm-recipes/" in path and is_yaml(path) and not path.startswith(f"{ASSETS}/")
    return is_named and path not in change.head.once(_linked_recipes)


def _linked_recipes(revision: Revision) -> set[str | None]:
    links = (path for path, entry in revision.entries.items() if entry.mode == SYMLINK)
    return {revision.real_path(path) for path in links}


def _group(change: Change, settings: ExecutionSettings, arm: Arm, path: str) -> object:
    """Equal for arms that use the file alike, so that one can speak for all. None if it cannot use it."""
    sides, config = (change.before, change.head), arm.config.data
    recipes = recipe_paths(arm)
    if any(path in (name, side.real_path(name)) for side in sides for name in recipes):
        return arm.identity
    if arm.scenario == VIDEO and path == video_spec(change.head, arm.item["spec"]):
        return path
    if _is_recipe(change, path) and not any(
        path in _named(side, settings, name) for side in sides for name in recipes
    ):
        return None
    kind = arm.scenario, arm.item.get("isl"), arm.item.get("osl"), config.get("multinode")
    if path == load_configs(change.head).runners_path:
        return config["runner"]
    if path.startswith(f"{SHARED_FOLDER}/"):
        return kind, arm.data.get("power")
    if any(path.startswith(f"{curve_folder(side)}/") and is_yaml(path) for side in sides):
        return kind, config["model-prefix"], arm.data.get("spec-decoding")
    if any(_is_shared(side, settings, path) for side in sides):
        return kind, *(
            name for name in recipes if any(path in _named(side, settings, name) for side in sides)
        )
    if any(path in _named(side, settings, name) for side in sides for name in recipes):
        return arm.identity
    common = (name for side in sides for name in side.once(_common_files))
    if path.startswith("runners/") or any(
        path in _named(side, settings, name) for name in common for side in sides
    ):
        # A recipe that names files of its own may have put them in the place of the shared block's.
        return kind, config["runner"], *(_named(change.head, settings, name) for name in sorted(recipes))
    return None


def _common_files(revision: Revision) -> list[str]:
    scripts = [
        path for path in revision.under("runners") if is_shell(path) and submits_recipes(revision, path)
    ]
    return [*revision.under(SHARED_FOLDER), load_configs(revision).runners_path, *scripts]


@lru_cache(maxsize=2048)
def _named(revision: Revision, settings: ExecutionSettings, path: str) -> frozenset[str]:
    """All that any part of a file may lead to. Searching its text spares parsing it."""
    text = revision.search_text(path) if is_yaml(path) else ""
    named = with_named_files(revision, frozenset(named_in(revision, text) if text else [path]))
    return named | named_by_files(revision, settings, frozenset(settings.always), named, text)


@lru_cache(maxsize=1024)
def _is_shared(revision: Revision, settings: ExecutionSettings, path: str) -> bool:
    kinds = frozenset(settings.always)
    used = used_by_direct_kind(revision, settings, kinds)
    return path in used or is_named_by(revision, settings, kinds, used, path)


def _differs(change: Change, settings: ExecutionSettings, arm: Arm, path: str) -> bool:
    rows = [job.row for job in Expander.at(change.head).arm_jobs([arm], Filters(scenarios=ALL_SCENARIOS))]
    before, after = (
        FileDigests(ExecutionPath(side, [rows], settings)) for side in (change.before, change.head)
    )
    return before.of(path) != after.of(path)
