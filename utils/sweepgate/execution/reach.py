"""Which configs a change reaches through the files that their jobs use."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from sweepgate.core.cache import cached
from sweepgate.core.change import Change
from sweepgate.core.layout import CHANGELOG_PATH, MASTER_PATH, RUNNERS_PATH
from sweepgate.core.settings import SETTINGS_PATH, load_settings
from sweepgate.core.settings.sections import ExecutionSettings


def reached_configs(change: Change, paths: Sequence[str] | None = None) -> dict[str, list[str]]:
    """For each changed file, or each of `paths`: the head's configs that it may reach.

    One that is too costly to rule out is listed too.
    """
    settings = load_settings(change.before)[ExecutionSettings]
    wanted = [path for path in (change.paths if paths is None else paths) if _may_be_used(path, settings)]
    known = _answers(change)

    def search() -> dict[str, list[str]]:
        from sweepgate.execution.reach_digests import search_configs
        from sweepgate.execution.reach_direct import with_direct_configs

        by_scripts = search_configs(change, settings, [path for path in missing if path != RUNNERS_PATH])
        return with_direct_configs(change, settings, missing, by_scripts)

    if missing := [path for path in wanted if path not in known]:
        listing = (f"{path} {change.head.entries.get(path)}" for path in change.paths)
        found = cached("reach", [change.before.sha, repr(settings), *listing, *missing], search)
        known.update({path: found.get(path, []) for path in missing})
    return {path: known[path] for path in wanted if known[path]}


def _may_be_used(path: str, settings: ExecutionSettings) -> bool:
    """Files that only rows are made from are left to the rules that compare rows."""
    if path in (CHANGELOG_PATH, SETTINGS_PATH) or MASTER_PATH.fullmatch(path):
        return False
    return not any(fnmatchcase(path, glob) for glob in settings.never)


@lru_cache(maxsize=1)
def _answers(_: Change) -> dict[str, list[str]]:
    """`validate` asks about every file, and then its review asks about some of them."""
    return {}
