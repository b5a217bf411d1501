"""Evaluates the configs that a change could reach, to see which of them it does."""

import posixpath
from collections import defaultdict
from contextlib import suppress

from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile
from sweepgate.core.settings.execution import ExecutionSettings
from sweepgate.execution.candidates import named_candidates
from sweepgate.execution.file_changes import judge_file
from sweepgate.execution.path import ExecutionPath, arm_groups, matching
from sweepgate.execution.shell.files import SCRIPT_SUFFIXES
from sweepgate.execution.shell.focus import Budget, Focus, Reached
from sweepgate.execution.shell.syntax import Unreadable
from sweepgate.execution.shell_changes import ShellChange
from sweepgate.execution.text_search import file_names, keys_naming, library_callers
from sweepgate.execution.verdicts import Kind
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.matrix.rows import Row


def search_configs(change: Change, settings: ExecutionSettings, paths: list[str]) -> dict[str, list[str]]:
    budget = Budget(settings.most_steps)
    searches, reached = {}, {}
    for path in paths:
        if not matching([path], settings.never):
            with suppress(BadFile):  # faulty files are reported by the rules for them
                searches[path] = _Search(change, settings, path, budget)
    # Narrow changes go first, so that a wide one does not leave them without steps.
    for path in sorted(searches, key=lambda path: len(searches[path].candidates)):
        with suppress(BadFile):
            reached[path] = searches[path].keys()
    return {path: reached[path] for path in paths if reached.get(path)}


class _Search:
    """The head's configs are evaluated with the files of either revision."""

    def __init__(self, change: Change, settings: ExecutionSettings, path: str, budget: Budget) -> None:
        self._budget = budget
        self._revisions, self._settings, self._path = (change.before, change.head), settings, path
        self._exists = [revision.exists(path) for revision in self._revisions]
        self._named = named_candidates(change.head, settings, path)
        self._focuses: dict[int, Focus] = {}
        self._script = None
        if path.endswith(SCRIPT_SUFFIXES) and all(self._exists):
            self._script = ShellChange(path, change.before.read(path), change.head.read(path), whole=False)
        self.candidates = self._candidates()

    def keys(self) -> list[str]:
        is_shared = not (self._named or self._path.startswith("runners/"))
        if is_shared and len(self.candidates) > self._settings.most_evaluated:
            return self.candidates
        return [key for key in self.candidates if self._budget.steps <= 0 or self._reaches(key)]

    def _candidates(self) -> list[str]:
        if (self._named and not self._named.keys) or (self._script and self._script.only_comments):
            return []
        if self._named:
            return self._named.keys
        keys = load_configs(self._revisions[1]).keys
        return self._by_text() if len(keys) > self._settings.most_evaluated else keys

    def _by_text(self) -> list[str]:
        head = self._revisions[1]
        if self._path == self._settings.library:
            names, functions = set[str](), self._script.functions() if self._script else None
        else:
            names = file_names(head, self._path)
            own_name = {posixpath.basename(self._path)}
            functions = library_callers(head, self._settings.library, own_name)
        if functions is None:
            return load_configs(head).keys
        return keys_naming(head, self._settings, names | functions)

    def _enters(self, path: str) -> bool:
        if path == self._path or path.startswith("runners/"):
            return True
        if self._named:
            return path in self._named.through
        name = self._path.rpartition("/")[2].encode(errors="surrogateescape")
        return path != self._settings.library or name in (self._revisions[1].read(path) or b"")

    def _reaches(self, key: str) -> bool:
        try:
            groups = _by_script(arm_groups(self._revisions[1], [key]))
            return self._runs(self._script, groups) if self._script else self._uses(groups)
        except BadFile:
            return False
        except (Reached, Unreadable):
            return True

    def _runs(self, script: ShellChange, groups: list[list[Row]]) -> bool:
        after = self._trace(1, groups)
        if script.may_run(1, after):
            return True
        return script.may_have_run(after) and script.may_run(0, self._trace(0, groups))

    def _uses(self, groups: list[list[Row]]) -> bool:
        after = self._trace(1, groups)
        if self._exists[1] and not (self._exists[0] and after.uses(self._path)):
            return after.uses(self._path)
        hunks = judge_file(self._path, self._trace(0, groups), after) or []
        return any(hunk.verdict is Kind.HUMAN for hunk in hunks)

    def _trace(self, side: int, groups: list[list[Row]]) -> ExecutionPath:
        if side not in self._focuses:
            offsets = self._script.offsets(side) if self._script else []
            goals = self._script.commands(side) if self._script else set()
            library = self._settings.library
            self._focuses[side] = Focus(library, self._path, offsets, goals, self._enters, self._budget)
        path = ExecutionPath(self._revisions[side], groups, self._settings, self._focuses[side])
        if path.trace.cut_short:
            raise Reached
        return path


def _by_script(groups: list[list[Row]]) -> list[list[Row]]:
    """Arms are evaluated together unless they may choose different scripts."""
    merged = defaultdict(list)
    for row in (row for rows in groups for row in rows):
        merged[row.get("scenario-type"), row.get("spec-decoding")].append(row)
    return list(merged.values())
