"""Decides which of the candidate configs a changed file reaches: those for which its digest differs.

A digest of every point would take too long for `validate`. So a config's rows are evaluated together, code
that cannot lead to the change is skipped, and a config that is too costly to rule out counts as reached.
"""

import posixpath
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache

from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.execution import workflows
from sweepgate.execution.candidates import (
    Candidates,
    files_leading_to,
    keyed_candidates,
    named_candidates,
    shared_candidates,
)
from sweepgate.execution.file_digests import FileDigests, only_comments_differ, workflow_reader
from sweepgate.execution.golden_files import is_injected
from sweepgate.execution.launch import BENCHMARK_SCRIPT
from sweepgate.execution.path import (
    ExecutionPath,
    arm_groups,
    is_named_by,
    kinds_of,
    templates_of,
    used_by_kind,
)
from sweepgate.execution.shell.focus import Focus, Reached
from sweepgate.execution.shell.script import Script, script_file
from sweepgate.execution.shell.slicing import Slice
from sweepgate.execution.shell.state import Definition
from sweepgate.execution.shell.syntax import Function, Node, Unreadable
from sweepgate.execution.shell_changes import ShellChange
from sweepgate.execution.source_text import is_shell, is_yaml
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.schema import AGENTIC
from sweepgate.plan.model import bucket
from sweepgate.plan.rows import Row, is_multinode

_LAUNCHERS = "runners/"


class _NotRuledOut(Exception):
    """The change can run, or it would take too long to show that it cannot."""


def search_configs(
    change: Change, settings: ExecutionSettings, paths: list[str], without: Collection[str]
) -> dict[str, list[str]]:
    return _search(change, settings).configs(paths, without)


def both_versions(change: Change, path: str, key: str) -> tuple[FileDigests, FileDigests] | None:
    """The config, evaluated as far as the file at either revision. None if its kind of job uses the file."""
    return _search(change, load_settings(change.before)[ExecutionSettings]).both_versions(path, key)


class _Search:
    """The head's configs are evaluated with the files of either revision."""

    def __init__(self, change: Change, settings: ExecutionSettings) -> None:
        self._settings, self._before, self._head = settings, change.before, change.head
        self._named: dict[str, Candidates | None] = {}
        self._focuses: dict[object, Focus] = {}
        self._evaluated: dict[object, tuple[FileDigests | None, int]] = {}  # each with its steps
        self._charged: dict[object, int] = {}
        self._kinds: dict[str, set[str]] = {}

    def configs(self, paths: list[str], without: Collection[str]) -> dict[str, list[str]]:
        """Pays for each evaluation that it uses, whoever made it, so no earlier search affects the answer."""
        self._charged, reached = {}, {}
        # Narrow changes go first, so that a wide one does not leave them without steps.
        for path in sorted(paths, key=lambda path: self.named(path) is None):
            with suppress(BadFile):  # faulty files are reported by the rules for them
                found = self._keys(path, without)
                reached[path] = [key for key in load_configs(self._head).keys if key in found]
        return {path: reached[path] for path in paths if reached.get(path)}

    def named(self, path: str) -> Candidates | None:
        if path not in self._named:
            may_be = self._in_folders(path) or is_injected(self._head, path)
            self._named[path] = named_candidates(self._head, self._settings, path) if may_be else None
        return self._named[path]

    def _keys(self, path: str, without: Collection[str]) -> set[str]:
        if named := self.named(path):
            keys = [key for key in named.keys if key not in without]
            if not keys or self._only_comments(path):
                return set()
            return {key for key in keys if self._differs(path, [key])}
        by_kind = self._by_kind(path)
        if not (by_kind or self._may_be_named(path)) or self._only_comments(path):
            return set()
        if by_kind:
            return by_kind.difference(without)
        candidates = dict.fromkeys(load_configs(self._head).keys, True)
        if len(candidates) > self._settings.most_evaluated:
            candidates = shared_candidates(self._head, self._settings, path, self._functions(path))
            candidates = keyed_candidates(self._before, self._head, self._settings, path, candidates)
        is_few = len(candidates) <= self._settings.most_evaluated
        candidates = {key: direct for key, direct in candidates.items() if key not in without}
        if is_few or (candidates and self._is_for_launchers(path)):
            return {key for key in candidates if self._differs(path, [key])}
        # Of many, only those that name it through a helper are in doubt, and similar ones are tried as one.
        reached = {key for key, direct in candidates.items() if direct}
        for keys in self._similar(key for key in candidates if key not in reached):
            reached.update(keys if self._differs(path, keys) else ())
        return reached

    def both_versions(self, path: str, key: str) -> tuple[FileDigests, FileDigests] | None:
        if key in self._by_kind(path):
            return None
        try:
            focus: Focus | None = replace(self._focus(path), goals=())
        except Unreadable:
            focus = None
        groups = _by_script(arm_groups(self._head, [key]))
        before, after = (
            ExecutionPath(side, groups, self._settings, focus) for side in (self._before, self._head)
        )
        return FileDigests(before), FileDigests(after)

    def _by_kind(self, path: str) -> set[str]:
        if path not in self._kinds:
            is_traced = path == self._settings.library or self.named(path)
            self._kinds[path] = set() if is_traced else set(self._keys_by_kind(path))
        return self._kinds[path]

    def _only_comments(self, path: str) -> bool:
        """Not said of YAML, which launchers often read as text."""
        return not is_yaml(path) and only_comments_differ(self._before, self._head, path)

    def _differs(self, path: str, keys: list[str]) -> bool:
        try:
            return self._digest_differs(path, keys)
        except BadFile:
            return False
        except (_NotRuledOut, Unreadable):
            return True

    def _digest_differs(self, path: str, keys: list[str]) -> bool:
        focus = self._focus(path)
        if path not in self._head.entries:
            return self._evaluate(self._before, keys, focus).of(path) is not None
        after = self._evaluate(self._head, keys, focus)
        old, new = self._before.entries.get(path), self._head.entries[path]
        if old is None or (after.of(path) is None and not is_shell(path)):
            return after.of(path) is not None
        if (
            not is_shell(path)
            and old.mode == new.mode
            and after.path.uses(path)
            and path not in after.path.scripts
        ):
            read = after.reader(path)
            return not read or read(self._before.read(path) or b"") != read(self._head.read(path) or b"")
        if self._is_never_called(path, after):
            return False
        return after.of(path) != self._evaluate(self._before, keys, focus).of(path)

    def _is_never_called(self, path: str, after: FileDigests) -> bool:
        """If only functions changed that the job never enters, the other version need not be evaluated."""
        if path != self._settings.library or not (names := self._changed_functions):
            return False
        script = after.path.trace.scripts.get(path)
        functions = [node for node in script.body.statements if isinstance(node, Function)] if script else []
        idle = {node.name for node in functions if node.body not in after.path.trace.statuses}
        return names <= idle - {node.name for node in functions if node.body in after.path.trace.statuses}

    def _evaluate(self, revision: Revision, keys: list[str], focus: Focus) -> FileDigests:
        memo = revision, tuple(keys), focus
        if memo not in self._charged and sum(self._charged.values()) >= self._settings.most_steps:
            raise _NotRuledOut
        if memo not in self._evaluated:
            groups = _by_script(arm_groups(self._head, keys))
            try:
                path = ExecutionPath(revision, groups, self._settings, focus)
                self._evaluated[memo] = None if path.trace.cut_short else FileDigests(path), path.trace.steps
            except Reached as goal:
                self._evaluated[memo] = None, goal.steps
        digests, self._charged[memo] = self._evaluated[memo]
        if digests is None:
            raise _NotRuledOut
        return digests

    def _focus(self, path: str) -> Focus:
        """It ends an evaluation as soon as a command runs that only one of the versions has."""
        if path not in self._focuses:
            script, through = self._script(path), self._through(path)
            if self._is_for_launchers(path):
                focus = self._among(frozenset())
                focus = replace(focus, skips=self._beside(path, through))
            elif self.named(path):
                focus = self._among(frozenset(filter(is_shell, through)))
            else:
                focus = self._towards(path, through)
            goals = script.commands_of_one_version() if script else ()
            self._focuses[path] = replace(focus, goals=goals) if goals else focus
        return self._focuses[path]

    def _among(self, scripts: frozenset[str]) -> Focus:
        """Enters only the launchers, their helpers and these. Many recipes share one evaluation by it."""
        focus = Focus(lambda path: path in scripts or path.startswith(_LAUNCHERS), with_templates=True)
        return self._focuses.setdefault(scripts, focus)

    def _towards(self, changed: str, through: set[str]) -> Focus:
        """Starts scripts, and enters the library and its functions, only on the way to the change."""
        library = self._settings.library
        names = [posixpath.basename(path).removesuffix(".py") for path in through if path != library]

        def matters(definition: Definition) -> bool:
            if changed != library:
                return any(name in definition.text for name in names)
            return not self._changed_functions or definition.function.name in self._changed_functions

        def starts(path: str) -> bool:
            is_first = path.startswith(_LAUNCHERS) or BENCHMARK_SCRIPT.fullmatch(posixpath.basename(path))
            return path in through or bool(is_first) or (changed == library and not self._leading_functions)

        def enters(path: str) -> bool:
            return path != library or library in through

        return Focus(enters, library, matters, with_templates=True, starts=starts)

    def _beside(self, path: str, through: set[str]) -> dict[Node, frozenset[str]]:
        helpers = {p for p in self._head.under("runners") if is_shell(p) and "/launch_" not in p}
        lines: dict[Script, list[range]] = {
            script_file(name, side.read(name) or b""): []
            for side in (self._before, self._head)
            for name in filter(is_shell, through | helpers)
        }
        if change := self._script(path):
            lines |= {
                script: [span[side] for span in change.diff.spans]
                for side, script in enumerate(change.scripts)
            }
        return Slice(lines, frozenset(map(posixpath.basename, through))).skips()

    def _through(self, path: str) -> set[str]:
        """The file, and those that may lead to the change in it."""
        if named := self.named(path):
            return named.through
        return set(files_leading_to(self._head, self._settings, path, self._functions(path)))

    def _functions(self, path: str) -> frozenset[str] | None:
        return self._leading_functions if path == self._settings.library else None

    @cached_property
    def _leading_functions(self) -> frozenset[str] | None:
        script = self._script(self._settings.library)
        names = script.functions() if script else None
        return None if names is None else frozenset(names)

    def _is_for_launchers(self, path: str) -> bool:
        return all(name.startswith(_LAUNCHERS) for name in self._through(path))

    @cached_property
    def _changed_functions(self) -> set[str] | None:
        script = self._script(self._settings.library)
        return script.changed_functions() if script else None

    def _script(self, path: str) -> ShellChange | None:
        old, new = (side.read(path) if is_shell(path) else None for side in (self._before, self._head))
        return ShellChange(path, old, new) if old and new else None

    def _in_folders(self, path: str) -> bool:
        return path.partition("/")[0] in self._settings.script_folders

    def _may_be_named(self, path: str) -> bool:
        """Elsewhere than among the scripts, a file is looked for only if a script spells out its name."""
        if self._in_folders(path):
            return True
        return not path.startswith(".") and len(self._through(path)) > 1

    def _keys_by_kind(self, path: str) -> Iterator[str]:
        """For the client, the templates and the like, which every job of some kind uses."""
        every_kind = frozenset(self._settings.always)
        sides = (self._before, self._head)
        if not any(_is_used_by_kind(side, self._settings, every_kind, path) for side in sides):
            return
        for key, rows in self._sample_rows.items():
            if any(len({self._digest_by_kind(side, path, row) for side in sides}) > 1 for row in rows):
                yield key

    def _digest_by_kind(self, revision: Revision, path: str, row: Row) -> object:
        kinds = kinds_of(row, evals=True)
        if not _is_used_by_kind(revision, self._settings, kinds, path):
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


@lru_cache(maxsize=1)
def _search(change: Change, settings: ExecutionSettings) -> _Search:
    """Several rules ask about one change, and share what was evaluated for it."""
    return _Search(change, settings)


@lru_cache(maxsize=4096)
def _is_used_by_kind(
    revision: Revision, settings: ExecutionSettings, kinds: frozenset[str], path: str
) -> bool:
    used = used_by_kind(revision, settings, kinds)
    return path in used or is_named_by(revision, settings, kinds, used - {settings.library}, path)


def _by_script(groups: list[list[Row]]) -> list[list[Row]]:
    """Arms are evaluated together unless they may choose different scripts."""
    merged: dict[object, list[Row]] = {}
    for row in (row for rows in groups for row in rows):
        # On several nodes, the first scripts are short and all lead to the same long ones.
        name = () if is_multinode(row) else (row["model-prefix"], row["precision"], row.get("spec-decoding"))
        merged.setdefault((row.get("scenario-type"), name), []).append(row)
    return list(merged.values())
