"""Whether the recipes that a config names are in the repository."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from sweepgate.core.findings import Finding, warning
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.execution import ExecutionSettings
from sweepgate.core.wording import nearest
from sweepgate.plan.configs.config import Arm, Config


def missing_recipes(revision: Revision, config: Config) -> Iterator[Finding]:
    """Only a warning: a launcher may take the recipe from a clone of another repository."""
    for arm in config.arms:
        for setting, name in _outside_recipes(revision, arm):
            message = f"{config.key}: `{name}` is no file of this repository."
            fix = _suggestion(revision, name) or "Add it, unless the launcher clones it from elsewhere."
            yield warning("recipe-not-found", message, arm.setting_at(setting), fix=fix)


def _outside_recipes(revision: Revision, arm: Arm) -> Iterator[tuple[str, str]]:
    settings = load_settings(revision)[ExecutionSettings]
    for setting, value in arm.settings.items():
        if not (setting in settings.recipe_settings and value):
            continue
        from sweepgate.execution.recipes import find_recipes

        recipe = find_recipes(revision, settings, setting, value, copies=())[0]
        if recipe.path is None and not _is_copied_in(revision, arm, recipe.name):
            yield setting, recipe.name


def _is_copied_in(revision: Revision, arm: Arm, name: str) -> bool:
    """A launcher may copy a folder under another name. Tracing it is slow, so only a namesake is followed."""
    if posixpath.basename(name) not in revision.once(_file_names):
        return False
    from sweepgate.execution.path import arm_path

    return any(recipe.path for recipe in arm_path(revision, arm).recipes if recipe.name == name)


def _file_names(revision: Revision) -> set[str]:
    return set(map(posixpath.basename, revision.entries))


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
