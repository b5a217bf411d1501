"""Which configs run the scripts and recipes that a change touches."""

from collections.abc import Sequence
from functools import lru_cache

from sweepgate.core.cache import cached
from sweepgate.core.change import Change
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings


def reached_configs(change: Change, paths: Sequence[str] | None = None) -> dict[str, list[str]]:
    """For each changed script, recipe or helper, or each of `paths`: the head's configs that it may reach.

    One that is too costly to rule out is listed too.
    """
    settings = load_settings(change.before)[ExecutionSettings]
    folders = tuple(f"{folder}/" for folder in settings.script_folders)
    wanted = [path for path in (change.paths if paths is None else paths) if path.startswith(folders)]
    known = _answers(change)

    def search() -> dict[str, list[str]]:
        from sweepgate.execution.reach_search import search_configs

        return search_configs(change, settings, missing)

    if missing := [path for path in wanted if path not in known]:
        listing = (f"{path} {change.head.entries.get(path)}" for path in change.paths)
        found = cached("reach", [change.before.sha, *listing, *missing], search)
        known.update({path: found.get(path, []) for path in missing})
    return {path: known[path] for path in wanted if known[path]}


@lru_cache(maxsize=1)
def _answers(_: Change) -> dict[str, list[str]]:
    """`validate` asks about every file, and then its review asks about some of them."""
    return {}
