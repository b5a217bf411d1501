"""Whether the recipes that a config names are in the repository."""

import posixpath
from collections.abc import Iterator

from sweepgate.configs.config import Config
from sweepgate.findings import Finding, warning
from sweepgate.readers.revision import Revision
from sweepgate.wording import nearest


def missing_recipes(revision: Revision, config: Config) -> Iterator[Finding]:
    """Only a warning: a launcher may take the recipe from a clone of another repository."""
    for arm in config.arms:
        if not any(name.endswith("CONFIG_FILE") for name in arm.settings):
            continue
        from sweepgate.execution.path import arm_path

        for recipe in arm_path(revision, arm).recipes:
            if recipe.path is None:
                message = f"{config.key}: `{recipe.name}` is no file of this repository."
                fix = (
                    _suggestion(revision, recipe.name)
                    or "Add it, unless the launcher clones it from elsewhere."
                )
                yield warning("recipe-not-found", message, arm.setting_at(recipe.setting), fix=fix)


def _suggestion(revision: Revision, name: str) -> str | None:
    folder, file = posixpath.split(name.partition(":")[0])
    ending = f"/{folder.removeprefix('recipes/')}"
    beside = [
        posixpath.basename(path)
        for path in revision.entries
        if posixpath.dirname(f"/{path}").endswith(ending)
    ]
    guess = nearest(file, beside)
    return guess and f"Did you mean `{folder}/{guess}`?"
