"""Evaluates the configs that a change could reach, to see which of them it does."""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property

from sweepgate.configs.catalog import load_configs
from sweepgate.errors import BadFile
from sweepgate.execution.candidates import candidate_keys
from sweepgate.execution.file_changes import judge_file
from sweepgate.execution.path import ExecutionPath, arm_groups, matching
from sweepgate.execution.shell_changes import ShellChange
from sweepgate.execution.verdicts import Kind
from sweepgate.matrix.rows import Row
from sweepgate.readers.change import Change
from sweepgate.settings.execution import ExecutionSettings
from sweepgate.shell.files import SCRIPT_SUFFIXES


def search_configs(change: Change, settings: ExecutionSettings, paths: list[str]) -> dict[str, list[str]]:
    scripts = {
        path: ShellChange(path, change.before.read(path), change.head.read(path))
        for path in paths
        if path.endswith(SCRIPT_SUFFIXES) and change.before.exists(path) and change.head.exists(path)
    }
    by_key = defaultdict(list)
    for path in paths:
        if not matching([path], settings.never) and not (path in scripts and scripts[path].only_comments):
            with suppress(BadFile):
                for key in candidate_keys(change.head, settings, path):
                    by_key[key].append(path)
    reached = defaultdict(list)
    for key in filter(by_key.__contains__, load_configs(change.head).keys):
        with suppress(BadFile):  # a faulty config is reported by the rules for configs
            config = _Config(change, settings, key)
            for path in by_key[key]:
                if config.runs(scripts[path]) if path in scripts else config.uses(path):
                    reached[path].append(key)
    return dict(sorted(reached.items()))


class _Config:
    """One config of the head, with the files of either revision."""

    def __init__(self, change: Change, settings: ExecutionSettings, key: str) -> None:
        self._change, self._settings = change, settings
        self._groups = _by_script(arm_groups(change.head, [key]))

    def runs(self, script: ShellChange) -> bool:
        if script.may_run(1, self._after):
            return True
        removes_code = bool(script.changed_tokens[0]) if not script.fault else False
        return removes_code and script.path in self._after.trace.scripts and script.may_run(0, self._before)

    def uses(self, path: str) -> bool:
        if self._change.head.exists(path):
            if not self._after.uses(path):
                return False
            if not self._change.before.exists(path):
                return True
        hunks = judge_file(path, self._before, self._after) or []
        return any(hunk.verdict is Kind.HUMAN for hunk in hunks)

    @cached_property
    def _before(self) -> ExecutionPath:
        return ExecutionPath(self._change.before, self._groups, self._settings)

    @cached_property
    def _after(self) -> ExecutionPath:
        return ExecutionPath(self._change.head, self._groups, self._settings)


def _by_script(groups: list[list[Row]]) -> list[list[Row]]:
    """Arms are evaluated together unless they may choose different scripts."""
    merged = defaultdict(list)
    for row in (row for rows in groups for row in rows):
        merged[row.get("scenario-type"), row.get("spec-decoding")].append(row)
    return list(merged.values())
