"""Which configs a change reaches through the files that their jobs use."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from sweepgate.core.cache import cached
from sweepgate.core.change import Change
from sweepgate.core.layout import CHANGELOG_PATH, MASTER_PATH, RUNNERS_PATH
from sweepgate.core.settings import SETTINGS_PATH, load_settings
from sweepgate.core.settings.sections import ExecutionSettings


def reached_configs(
    change: Change, paths: Sequence[str] | None = None, *, without: Collection[str] = ()
) -> dict[str, list[str]]:
    """For each changed file, or each of `paths`: the head's configs that it may reach.

    One that is too costly to rule out is listed too. No time is spent on those that are `without`.
    """
    settings = load_settings(change.before)[ExecutionSettings]
    wanted = [path for path in (change.paths if paths is None else paths) if _may_be_used(path, settings)]

    def search() -> dict[str, list[str]]:
        from sweepgate.execution.reach_digests import search_configs
        from sweepgate.execution.reach_direct import with_direct_configs

        # For a job that a launcher script starts, the runners file is judged by the rows that it gives.
        by_scripts = search_configs(
            change, settings, [path for path in wanted if path != RUNNERS_PATH], without
        )
        found = with_direct_configs(change, settings, wanted, by_scripts)
        return {path: rest for path, keys in found.items() if (rest := [k for k in keys if k not in without])}

    inputs = [repr((settings, wanted, sorted(without))), *change.cache_inputs]
    return cached("reach", inputs, search) if wanted else {}


def _may_be_used(path: str, settings: ExecutionSettings) -> bool:
    """The files from which rows are made are left to the rules that compare rows."""
    if path in (CHANGELOG_PATH, SETTINGS_PATH) or MASTER_PATH.fullmatch(path):
        return False
    return not any(fnmatchcase(path, glob) for glob in settings.never)
