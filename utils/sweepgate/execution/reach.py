"""Which configs run the scripts and recipes that a change touches."""

from functools import lru_cache

from sweepgate.core.cache import cached
from sweepgate.core.change import Change
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings


@lru_cache(maxsize=1)  # `validate` asks, and so does its review
def reached_configs(change: Change) -> dict[str, list[str]]:
    """For each changed script, recipe or helper file: the configs of the head that the change may reach.

    One that is too costly to rule out is listed too.
    """
    settings = load_settings(change.before)[ExecutionSettings]
    folders = tuple(f"{folder}/" for folder in settings.script_folders)
    paths = [path for path in change.paths if path.startswith(folders)]
    if not paths:
        return {}

    def search() -> dict[str, list[str]]:
        from sweepgate.execution.reach_search import search_configs

        return search_configs(change, settings, paths)

    listing = (f"{path} {change.head.entries.get(path)}" for path in change.paths)
    return cached("reach", [change.before.sha, *listing], search)
