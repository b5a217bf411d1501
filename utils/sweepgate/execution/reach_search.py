"""The configs that may use a file, as far as names and raw text tell. It errs towards too many."""

import posixpath
import re
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.execution.job import ResolvedJob, arm_job
from sweepgate.execution.launch import BENCHMARK_SCRIPT, conventional_scripts, launchers
from sweepgate.execution.recipes import find_recipes
from sweepgate.execution.shell.files import SCRIPT_SUFFIXES, Files
from sweepgate.execution.shell.focus import leading_to, words
from sweepgate.execution.shell.script import script_file
from sweepgate.execution.shell.syntax import Unreadable
from sweepgate.execution.shell.tokens import written_tokens
from sweepgate.execution.shell_changes import ShellChange
from sweepgate.execution.source_text import is_yaml
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.config import Arm, Config
from sweepgate.plan.configs.schema import AGENTIC

_FRAMEWORK = re.compile(r"framework: ([\w-]+)")


class Candidates(NamedTuple):
    keys: list[str]
    through: set[str]  # the file, and the scripts that name it


def named_candidates(revision: Revision, settings: ExecutionSettings, path: str) -> Candidates | None:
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
    named = named_candidates(revision, settings, path) or Candidates(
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


def shared_candidates(
    revision: Revision, settings: ExecutionSettings, path: str, script: ShellChange | None
) -> dict[str, bool]:
    """For a file whose name says nothing of who uses it. True for a config whose own files name it."""
    if path == settings.library:
        names, functions = set[str](), script.functions() if script else None
    else:
        names = _file_names(revision, path)
        functions = _library_callers(revision, settings.library, {posixpath.basename(path)})
    if functions is None:
        return dict.fromkeys(load_configs(revision).keys, True)
    return _keys_naming(revision, settings, names | functions)


def _keys_naming(revision: Revision, settings: ExecutionSettings, names: set[str]) -> dict[str, bool]:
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

    def is_direct(config: Config) -> bool | None:
        """None if nothing that the config may run names it."""
        first, has_recipe = _first_files(revision, settings, config)
        pending, seen = list(first), set(first)
        for path in pending:
            is_named, helpers = scan(path)
            if is_named:
                return path in first or has_recipe
            pending += sorted(set(helpers) - seen)
            seen.update(helpers)
        return True if has_recipe and not names.isdisjoint(settings.recipe_runner_calls) else None

    found = {config.key: is_direct(config) for config in load_configs(revision).all()}
    return {key: direct for key, direct in found.items() if direct is not None}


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
    script = ShellChange(path, change.before.read(path), change.head.read(path))
    with suppress(Unreadable):
        if not script.fault:
            return "\n".join(
                version.text[node.start : node.end]
                for side, version in enumerate(script.scripts)
                for node in version.body.statements
                if any(node.start <= offset < node.end for offset in script.offsets(side))
            )
    return change.before.search_text(path) + change.head.search_text(path)
