"""Decides which of the candidate configs a changed file reaches: those for which its digest differs.

A digest of every point would take too long for `validate`. So a config's rows are evaluated together, code
that cannot lead to the change is skipped, and a config that is too costly to rule out counts as reached.
"""

import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile, SweepgateError
from sweepgate.core.revision import Revision
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.execution import workflows
from sweepgate.execution.file_digests import FileDigests, plain_reader, workflow_reader
from sweepgate.execution.path import ExecutionPath, arm_groups, kinds_of, templates_of, used_by_kind
from sweepgate.execution.reach_search import named_candidates, shared_candidates
from sweepgate.execution.shell.files import SCRIPT_SUFFIXES
from sweepgate.execution.shell.focus import Budget, Focus, Reached
from sweepgate.execution.shell.state import Definition
from sweepgate.execution.shell.syntax import Function, Unreadable
from sweepgate.execution.shell_changes import ShellChange
from sweepgate.execution.source_text import is_yaml
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.schema import AGENTIC
from sweepgate.plan.model import bucket
from sweepgate.plan.rows import Row


def search_configs(change: Change, settings: ExecutionSettings, paths: list[str]) -> dict[str, list[str]]:
    search = _Search(change, settings, [path for path in paths if not _only_comments(change, path)])
    reached = {}
    # Narrow changes go first, so that a wide one does not leave them without steps.
    for path in sorted(search.paths, key=lambda path: path not in search.named):
        with suppress(BadFile):  # faulty files are reported by the rules for them
            found = search.keys(path)
            reached[path] = [key for key in load_configs(change.head).keys if key in found]
    return {path: reached[path] for path in paths if reached.get(path)}


def _only_comments(change: Change, path: str) -> bool:
    """Not said of YAML, which launchers often read as text."""
    old, new = change.before.entries.get(path), change.head.entries.get(path)
    if is_yaml(path) or not (old and new and old.mode == new.mode) or not (read := plain_reader(path)):
        return False
    with suppress(SweepgateError):
        return read(change.before.read(path) or b"") == read(change.head.read(path) or b"")
    return False


class _Search:
    """The head's configs are evaluated with the files of either revision."""

    def __init__(self, change: Change, settings: ExecutionSettings, paths: list[str]) -> None:
        self.paths, self._settings = paths, settings
        self._before, self._head = change.before, change.head
        found = {path: named_candidates(self._head, settings, path) for path in self._among_scripts(paths)}
        self.named = {path: candidates for path, candidates in found.items() if candidates}
        through = {path for candidates in self.named.values() for path in candidates.through}
        self._budget = Budget(settings.most_steps)
        self._near = Focus(
            lambda path: path in through or path.startswith("runners/"),
            budget=self._budget,
            with_templates=True,
        )
        self._wide: dict[str, Focus] = {}
        self._evaluated: dict[object, FileDigests] = {}

    def keys(self, path: str) -> set[str]:
        if path in self.named:
            return {key for key in self.named[path].keys if self._differs(path, [key], self._near)}
        by_kind = set() if path == self._settings.library else set(self._keys_by_kind(path))
        if by_kind or not self._may_be_named(path):
            return by_kind
        script = self._script(path)
        candidates = dict.fromkeys(load_configs(self._head).keys, True)
        if len(candidates) > self._settings.most_evaluated:
            candidates = shared_candidates(self._head, self._settings, path, script)
        focus = self._near if path.startswith("runners/") else self._focus_on(path)
        if len(candidates) <= self._settings.most_evaluated or focus is self._near:
            return {key for key in candidates if self._differs(path, [key], focus)}
        # Of many, only those that name it through a helper are in doubt, and similar ones are tried as one.
        reached = {key for key, direct in candidates.items() if direct}
        for keys in self._similar(key for key in candidates if key not in reached):
            reached.update(keys if self._differs(path, keys, focus) else ())
        return reached

    def _differs(self, path: str, keys: list[str], focus: Focus) -> bool:
        try:
            after = self._evaluate(self._head, keys, focus)
            if path not in self._before.entries:
                return after.of(path) is not None
            if self._is_never_called(path, after):
                return False
            return after.of(path) != self._evaluate(self._before, keys, focus).of(path)
        except BadFile:
            return False
        except (Reached, Unreadable):
            return True

    def _is_never_called(self, path: str, after: FileDigests) -> bool:
        """If only functions changed that the job never enters, the other version need not be evaluated."""
        if path != self._settings.library or not (names := self._changed_functions):
            return False
        script = after.path.trace.scripts.get(path)
        functions = [node for node in script.body.statements if isinstance(node, Function)] if script else []
        idle = {node.name for node in functions if node.body not in after.path.trace.statuses}
        return names <= idle - {node.name for node in functions if node.body in after.path.trace.statuses}

    def _evaluate(self, revision: Revision, keys: list[str], focus: Focus) -> FileDigests:
        if (memo := (revision, tuple(keys), focus)) not in self._evaluated:
            if self._budget.steps <= 0:
                raise Reached
            groups = _by_script(arm_groups(self._head, keys))
            path = ExecutionPath(revision, groups, self._settings, focus)
            if path.trace.cut_short:
                raise Reached
            self._evaluated[memo] = FileDigests(path)
        return self._evaluated[memo]

    def _focus_on(self, changed: str) -> Focus:
        """Enters the library, and its functions, only where they may lead to the change."""
        library = self._settings.library
        name = posixpath.basename(changed).removesuffix(".py")
        if changed != library and name not in self._head.search_text(library):
            changed = name = ""  # all such files can share their evaluations

        def matters(definition: Definition) -> bool:
            if changed != library:
                return name in definition.text
            return not self._changed_functions or definition.function.name in self._changed_functions

        def enters(path: str) -> bool:
            return path != library or bool(changed)

        focus = Focus(enters, library, matters, budget=self._budget, with_templates=True)
        return self._wide.setdefault(changed, focus)

    @cached_property
    def _changed_functions(self) -> set[str] | None:
        script = self._script(self._settings.library)
        return script.changed_functions() if script else None

    def _script(self, path: str) -> ShellChange | None:
        old, new = self._before.read(path), self._head.read(path)
        return ShellChange(path, old, new) if path.endswith(SCRIPT_SUFFIXES) and old and new else None

    def _among_scripts(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if path.partition("/")[0] in self._settings.script_folders]

    def _may_be_named(self, path: str) -> bool:
        """Elsewhere than among the scripts, a file is looked for only if a script spells out its name."""
        if self._among_scripts([path]):
            return True
        name = posixpath.basename(path)
        return not path.startswith((".", "../")) and any(name in text for text in self._shared_texts)

    @cached_property
    def _shared_texts(self) -> list[str]:
        scripts = (path for path in self._among_scripts(self._head.entries) if path.endswith(SCRIPT_SUFFIXES))
        return [self._head.search_text(path) for path in scripts]

    def _keys_by_kind(self, path: str) -> Iterator[str]:
        """For the client, the templates and the like, which every job of some kind uses."""
        every_kind = frozenset(self._settings.always)
        sides = (self._before, self._head)
        if not any(path in used_by_kind(side, self._settings, every_kind) for side in sides):
            return
        for key, rows in self._sample_rows.items():
            if any(len({self._digest_by_kind(side, path, row) for side in sides}) > 1 for row in rows):
                yield key

    def _digest_by_kind(self, revision: Revision, path: str, row: Row) -> object:
        kinds = kinds_of(row, evals=True)
        if path not in used_by_kind(revision, self._settings, kinds):
            return None
        if not path.startswith(workflows.FOLDER):
            return revision.entries[path]
        buckets = (bucket(row), bucket(row | {"eval-only": True}))
        read = workflow_reader(revision, path, templates_of(revision, self._settings, kinds), buckets)
        return read(revision.read(path) or b"") if read else revision.entries[path]

    @cached_property
    def _sample_rows(self) -> dict[str, list[Row]]:
        """For each config, just enough of a row to tell each of its kinds of job."""
        found: dict[str, list[Row]] = {}
        for config in load_configs(self._head).all():
            nodes: Row = {"prefill": {}} if config.data.get("multinode") else {}
            with suppress(BadFile):
                workloads = {(arm.scenario, arm.item.get("isl"), arm.item.get("osl")) for arm in config.arms}
                found[config.key] = [
                    nodes | ({"scenario-type": AGENTIC} if scenario == AGENTIC else {"isl": isl, "osl": osl})
                    for scenario, isl, osl in workloads
                ]
        return found

    def _similar(self, keys: Iterable[str]) -> Iterable[list[str]]:
        groups: dict[object, list[str]] = {}
        for config in map(load_configs(self._head).__getitem__, keys):
            scenarios = frozenset(arm.scenario for arm in config.arms)
            groups.setdefault((config.data["runner"], config.data["framework"], scenarios), []).append(
                config.key
            )
        return groups.values()


def _by_script(groups: list[list[Row]]) -> list[list[Row]]:
    """Arms are evaluated together unless they may choose different scripts."""
    merged: dict[object, list[Row]] = {}
    for row in (row for rows in groups for row in rows):
        speculation = None if "prefill" in row else row.get("spec-decoding")
        choice = row["model-prefix"], row["precision"], row.get("scenario-type"), speculation
        merged.setdefault(choice, []).append(row)
    return list(merged.values())
