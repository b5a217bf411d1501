"""Finds the configs that a change reaches: names and raw text narrow them down, and evaluation decides."""

import posixpath
import re
from collections import defaultdict
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.execution.file_changes import judge_file
from sweepgate.execution.job import ResolvedJob, arm_job
from sweepgate.execution.launch import BENCHMARK_SCRIPT, conventional_scripts, launchers
from sweepgate.execution.path import ExecutionPath, arm_groups, matching
from sweepgate.execution.recipes import find_recipes
from sweepgate.execution.shell.files import SCRIPT_SUFFIXES, Files
from sweepgate.execution.shell.focus import Budget, Focus, Reached, leading_to, words
from sweepgate.execution.shell.script import script_file
from sweepgate.execution.shell.state import Definition
from sweepgate.execution.shell.syntax import Unreadable
from sweepgate.execution.shell.tokens import written_tokens
from sweepgate.execution.shell_changes import ShellChange
from sweepgate.execution.source_text import is_yaml
from sweepgate.execution.verdicts import ChangeKind
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.config import Arm, Config
from sweepgate.plan.configs.schema import AGENTIC
from sweepgate.plan.rows import Row

_FRAMEWORK = re.compile(r"framework: ([\w-]+)")


class Candidates(NamedTuple):
    keys: list[str]
    through: set[str]  # the file, and the scripts that name it


def _named_candidates(revision: Revision, settings: ExecutionSettings, path: str) -> Candidates | None:
    """For a launcher, a benchmark script or a recipe. None for a shared file, or one that such uses."""
    users, pending = {path}, [path]
    found: set[str] = set()
    while pending:
        selected = _selected_by_name(revision, settings, current := pending.pop())
        if selected is None:
            return None
        found.update(selected)
        pending += (new := _neighbours_naming(revision, current) - users)
        users |= new
    return Candidates([key for key in load_configs(revision).keys if key in found], users)


def arms_running(revision: Revision, path: str, files: Revision | None = None) -> list[Arm]:
    """The arms whose recipe or script is this file, or names it. With `files`, as they would run there."""
    catalog, settings = load_configs(revision), load_settings(revision)[ExecutionSettings]
    named = _named_candidates(revision, settings, path) or Candidates(
        _selected_by_name(revision, settings, path) or [], {path}
    )
    arms = []
    for key in named.keys:
        with suppress(BadFile):  # faulty files are reported by the rules for them
            for arm in catalog[key].arms:
                job = arm_job(revision, arm)
                job = ResolvedJob(files, job.rows) if files else job
                own = [file.path for file in job.recipe_files] if is_yaml(path) else job.scripts
                if not named.through.isdisjoint(own):
                    arms.append(arm)
    return arms


def _selected_by_name(revision: Revision, settings: ExecutionSettings, path: str) -> list[str] | None:
    """None for a shared file, whose name says nothing of who uses it."""
    catalog, name = load_configs(revision), posixpath.basename(path)
    if path.startswith(tuple(settings.recipe_folders)) and name.endswith((".yaml", ".yml")):
        return [key for key in catalog.keys if _may_hold(revision, key, name)]
    if re.fullmatch(r"runners/launch_.*\.sh", path):
        return [key for key in catalog.keys if path in _launchers(revision, key, path)]
    if script := BENCHMARK_SCRIPT.fullmatch(name):
        parts = [script["prefix"], script["precision"], *_frameworks(revision) & {*name[:-3].split("_")[3:]}]
        if "/agentic/" in path:
            parts.append("agentic")
        if name.endswith("_mtp.sh"):
            parts.append("mtp")
        keys = [key for key in catalog.keys if all(_may_hold(revision, key, part) for part in parts)]
        return [key for key in keys if _may_run_on(revision, key, script["gpu"])]
    return None


def _frameworks(revision: Revision) -> set[str]:
    catalog = load_configs(revision)
    return {name for key in catalog.keys for name in _FRAMEWORK.findall(catalog[key].block.text, 0, 1000)}


def _may_hold(revision: Revision, key: str, text: str) -> bool:
    block = load_configs(revision)[key].block
    return text in block.text or not block.stands_alone


def _label(revision: Revision, key: str) -> str | None:
    found = re.findall(
        r"""^\s+runner:\s*["']?([\w:.-]+)["']?\s*(?:#.*)?$""", load_configs(revision)[key].block.text, re.M
    )
    return found[0] if len(found) == 1 else None


def _launchers(revision: Revision, key: str, otherwise: str) -> set[str | None]:
    if (label := _label(revision, key)) is None:
        return {otherwise}
    paths = {launcher.path for launcher in launchers(revision, label)}
    return {*paths, *map(revision.real_path, paths)}


def _may_run_on(revision: Revision, key: str, gpu: str) -> bool:
    """A script's name takes its GPU from the label, from the node or from the launcher's text."""
    if (label := _label(revision, key)) is None:
        return True
    word = re.compile(rf"(?<![a-z0-9]){re.escape(gpu)}(?![a-z0-9])")
    for launcher in launchers(revision, label):
        code = revision.search_text(launcher.path)
        if word.search(f"{label} {launcher.node}") or re.search(
            rf"(?m)^[^#\n]*[_=\"']{word.pattern}(?!-)", code
        ):
            return True
    return False


def _neighbours_naming(revision: Revision, path: str) -> set[str]:
    """Launchers, and scripts of the same folder, whose code names the file."""
    folder, name = posixpath.split(path)
    scripts = (path for path in revision.entries if path.endswith(SCRIPT_SUFFIXES))
    near = (path for path in scripts if path.rpartition("/")[0] in (folder, "runners"))
    texts = ((path, revision.search_text(path)) for path in near)
    return {path for path, text in texts if name in text and name in words(text)}


def _file_names(revision: Revision, path: str) -> set[str]:
    """The words by which code may refer to a file: for any but a script, its folder's name too."""
    folder, name = posixpath.split(path)
    if path.endswith(SCRIPT_SUFFIXES):
        return {name}
    if revision.exists(f"{folder}/__init__.py"):
        return {name, posixpath.basename(folder)}
    names = {name, name.removesuffix(".py")}
    return names | {posixpath.basename(folder)} if "/" in folder else names


def _library_callers(revision: Revision, library: str, names: set[str]) -> set[str] | None:
    """The library's functions that lead to one of the names; None if it may get there without a call."""
    script = script_file(library, revision.read(library) or b"")
    try:
        return leading_to(
            script, [token.start for token in written_tokens(script) if names & words(token.text)]
        )
    except Unreadable:
        return None


def _keys_naming(revision: Revision, settings: ExecutionSettings, names: set[str]) -> list[str]:
    """Conditions are ignored, and so is the library's own text."""
    files, folders = revision.once(Files), tuple(f"{folder}/" for folder in settings.script_folders)

    @cache
    def scan(path: str) -> tuple[bool, list[str]]:
        found = words(revision.search_text(path))
        helpers = []
        for name in (word for word in found if word.endswith((*SCRIPT_SUFFIXES, ".py"))):
            namesakes = [p for p in files.called(name) if p.startswith(folders) and p != settings.library]
            beside = [p for p in namesakes if posixpath.dirname(p) == posixpath.dirname(path)]
            helpers += beside or [p for p in namesakes if p.split("/")[-2] in found] or namesakes
        return not names.isdisjoint(found), helpers

    def holds(config: Config) -> bool:
        pending, has_recipe = _first_files(revision, settings, config)
        seen = set(pending)
        while pending:
            is_named, helpers = scan(pending.pop())
            if is_named:
                return True
            pending += set(helpers) - seen
            seen.update(helpers)
        return has_recipe and not names.isdisjoint(settings.recipe_runner_calls)

    return [config.key for config in load_configs(revision).all() if holds(config)]


def _first_files(revision: Revision, settings: ExecutionSettings, config: Config) -> tuple[list[str], bool]:
    """Launchers, benchmark scripts and recipes; and whether there is any recipe, here or elsewhere."""
    machines = launchers(revision, config.data["runner"])
    paths = {launcher.path for launcher in machines}
    for scenario, method in {(arm.scenario, arm.data.get("spec-decoding")) for arm in config.arms}:
        row = config.data | {"spec-decoding": method, "scenario-type": scenario == AGENTIC and AGENTIC}
        row |= {"prefill": {}} if config.data.get("multinode") else {}
        paths.update(
            path for launcher in machines for path in conventional_scripts(revision, row, launcher.node)
        )
    recipes = [file for arm in config.arms for file in find_recipes(revision, settings, arm.settings)]
    paths.update(file.path for file in recipes if file.path)
    return list(paths), bool(recipes)


def changed_statements(change: Change, path: str) -> str:
    """The functions and top-level statements that hold a change, in both versions; if unreadable, all."""
    script = ShellChange(path, change.before.read(path), change.head.read(path), whole=False)
    with suppress(Unreadable):
        if not script.fault:
            return "\n".join(
                version.text[node.start : node.end]
                for side, version in enumerate(script.scripts)
                for node in version.body.statements
                if any(node.start <= offset < node.end for offset in script.offsets(side))
            )
    return change.before.search_text(path) + change.head.search_text(path)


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
        self._named = _named_candidates(change.head, settings, path)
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
            names = _file_names(head, self._path)
            own_name = {posixpath.basename(self._path)}
            functions = _library_callers(head, self._settings.library, own_name)
        if functions is None:
            return load_configs(head).keys
        return _keys_naming(head, self._settings, names | functions)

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
        return any(hunk.verdict is ChangeKind.HUMAN for hunk in hunks)

    def _focus(self, side: int) -> Focus:
        offsets = self._script.offsets(side) if self._script else []

        def matters(definition: Definition) -> bool:
            if self._path != self._settings.library:
                return posixpath.basename(self._path) in definition.text
            function = definition.function
            return not offsets or any(function.start <= offset < function.end for offset in offsets)

        goals = self._script.commands(side) if self._script else set()
        return Focus(self._enters, self._settings.library, matters, goals, self._budget)

    def _trace(self, side: int, groups: list[list[Row]]) -> ExecutionPath:
        if side not in self._focuses:
            self._focuses[side] = self._focus(side)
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
