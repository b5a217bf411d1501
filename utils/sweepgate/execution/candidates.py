"""The configs that may use a file, as far as names and raw text tell. It errs towards too many."""

import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.core.yaml import read_yaml
from sweepgate.execution.golden_files import is_injected
from sweepgate.execution.job import ResolvedJob, arm_job
from sweepgate.execution.launch import BENCHMARK_SCRIPT, conventional_scripts, launchers
from sweepgate.execution.mentions import MAY_NAME_FILES, holds_jobs, names_in
from sweepgate.execution.path import matching, used_by_kind
from sweepgate.execution.recipes import find_recipes
from sweepgate.execution.shell.files import SCRIPT_SUFFIXES
from sweepgate.execution.shell.focus import leading_to, words
from sweepgate.execution.shell.script import script_file
from sweepgate.execution.shell.syntax import Unreadable
from sweepgate.execution.shell.tokens import written_tokens
from sweepgate.execution.shell_changes import ShellChange
from sweepgate.execution.source_text import files_called, is_yaml
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.config import Arm, Config
from sweepgate.plan.configs.schema import AGENTIC

_FRAMEWORK = re.compile(r"framework: ([\w-]+)")


class Candidates(NamedTuple):
    keys: list[str]
    through: set[str]  # the file, and the scripts that name it


class Way(NamedTuple):
    """How a file leads to a change."""

    is_direct: bool  # through no other script than the library
    functions: frozenset[str] | None = None  # of the library, those that do; None if sourcing it may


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


@lru_cache(maxsize=1024)
def _selected_by_name(revision: Revision, settings: ExecutionSettings, path: str) -> list[str] | None:
    """None for a shared file, whose name says nothing of who uses it."""
    catalog, name = load_configs(revision), posixpath.basename(path)
    if path.startswith(tuple(settings.recipe_folders)) and is_yaml(name):
        return [key for key in catalog.keys if _may_hold(revision, key, name)]
    if is_injected(revision, path):
        return [key for key in catalog.keys if _may_hold(revision, key, AGENTIC)]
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


@lru_cache(maxsize=2)
def _frameworks(revision: Revision) -> set[str]:
    catalog = load_configs(revision)
    return {name for key in catalog.keys for name in _FRAMEWORK.findall(catalog[key].block.text, 0, 1000)}


def _may_hold(revision: Revision, key: str, text: str) -> bool:
    block = load_configs(revision)[key].block
    return text in block.text or not block.stands_alone


@lru_cache(maxsize=4096)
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
    return _label_may_run_on(revision, label, gpu)


@lru_cache(maxsize=1024)
def _label_may_run_on(revision: Revision, label: str, gpu: str) -> bool:
    word = re.compile(rf"(?<![a-z0-9]){re.escape(gpu)}(?![a-z0-9])")
    for launcher in launchers(revision, label):
        code = _lines_with(revision.search_text(launcher.path), [gpu])
        if word.search(f"{label} {launcher.node}") or (
            code and re.search(rf"(?m)^[^#\n]*[_=\"']{word.pattern}(?!-)", code)
        ):
            return True
    return False


def _lines_with(text: str, names: Collection[str]) -> str:
    """A slow search need not look at any other."""
    lines = text.split("\n")
    return "\n".join(line for name in names for line in lines if name in line)


def _neighbours_naming(revision: Revision, path: str) -> set[str]:
    """Launchers, and scripts of the same folder, whose code names the file."""
    folder, name = posixpath.split(path)
    scripts = (path for path in revision.entries if path.endswith(SCRIPT_SUFFIXES))
    near = (path for path in scripts if path.rpartition("/")[0] in (folder, "runners"))
    texts = ((path, revision.search_text(path)) for path in near)
    return {path for path, text in texts if name in text and name in words(_lines_with(text, [name]))}


def _file_names(revision: Revision, path: str) -> set[str]:
    """The words by which code may refer to a file: for any but a script, its folder's name too."""
    folder, name = posixpath.split(path)
    if path.endswith(SCRIPT_SUFFIXES):
        return {name}
    if revision.exists(f"{folder}/__init__.py"):
        return {name, posixpath.basename(folder)}
    names = {name, name.removesuffix(".py")}
    return names | {posixpath.basename(folder)} if "/" in folder else names


def _library_callers(revision: Revision, library: str, names: Collection[str]) -> set[str] | None:
    """The library's functions that lead to one of the names; None if it may get there without a call."""
    script = script_file(library, revision.read(library) or b"")
    try:
        return leading_to(
            script,
            [token.start for token in written_tokens(script) if not words(token.text).isdisjoint(names)],
        )
    except Unreadable:
        return None


def shared_candidates(
    revision: Revision, settings: ExecutionSettings, path: str, functions: frozenset[str] | None
) -> dict[str, bool]:
    """For a file whose name says nothing of who uses it. True for a config whose own files name it."""
    catalog, leading = load_configs(revision), files_leading_to(revision, settings, path, functions)
    names = leading[settings.library].functions if settings.library in leading else frozenset()
    if names is None:
        return dict.fromkeys(catalog.keys, True)
    by_runner = not names.isdisjoint(settings.recipe_runner_calls)
    selected = {key for name in leading for key in _selected_by_name(revision, settings, name) or ()}
    found = {}
    for key in catalog.keys:
        if key in selected or (
            by_runner and any(_may_hold(revision, key, s) for s in settings.recipe_settings)
        ):
            with suppress(BadFile):
                first, has_recipe = _first_files(revision, settings, catalog[key])
                if (ways := [leading[name] for name in first if name in leading]) or (
                    by_runner and has_recipe
                ):
                    found[key] = has_recipe or any(way.is_direct for way in ways)
    return found


def keyed_candidates(
    before: Revision, head: Revision, settings: ExecutionSettings, path: str, candidates: dict[str, bool]
) -> dict[str, bool]:
    """For a file with a block for each model: only those whose model has its name in a changed block."""
    if not matching([path], list(settings.keyed_files)):
        return candidates
    try:
        old, new = (document.data if (document := read_yaml(side, path)) else None for side in (before, head))
    except BadFile:
        return candidates
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return candidates
    changed = {str(name) for name in old | new if old.get(name) != new.get(name)}
    shared = (
        words(head.search_text(name)) for name in files_leading_to(head, settings, path) if name != path
    )
    if not changed or not all(map(changed.isdisjoint, shared)):
        return candidates
    models = {key: posixpath.basename(load_configs(head)[key].data["model"]) for key in candidates}
    return {key: candidates[key] for key, model in models.items() if any(model in name for name in changed)}


@lru_cache(maxsize=64)
def files_leading_to(
    revision: Revision, settings: ExecutionSettings, path: str, functions: frozenset[str] | None = None
) -> dict[str, Way]:
    """The file, and the scripts and recipes that name it at any depth. Conditions are ignored.

    The library leads on only through some of its functions: for the library itself, through `functions`.
    """
    library, found, pending = settings.library, {path: Way(True, functions)}, [path]
    for current in pending:
        is_recipe = is_yaml(current) and current.startswith(tuple(settings.recipe_folders))
        if current != path and (is_recipe or _starts_a_job(current)):
            continue
        names = found[current].functions if current == library else _file_names(revision, current)
        for namer in _files_naming(revision, settings, current, names or ()):
            if namer == library and (calls := _library_callers(revision, library, names or ())) != set():
                known = found.get(namer, Way(False, frozenset())).functions
                found[namer] = Way(
                    False, None if None in (calls, known) else frozenset({*(calls or ()), *(known or ())})
                )
                pending += [namer] if found[namer].functions != known else []
            elif namer not in found and namer != library:
                found[namer] = Way(current in (path, library))
                pending.append(namer)
    return found


def _files_naming(
    revision: Revision, settings: ExecutionSettings, path: str, names: Collection[str]
) -> Iterator[str]:
    namesakes = files_called(revision, posixpath.basename(path)) if path != settings.library else []
    folders = _own_folders(revision, settings, path)
    for namer, text in _searched_texts(revision, settings).items():
        spelt = [folder for folder in folders if f"/{posixpath.basename(folder)}" in text]
        if (
            spelt
            and namer != path
            and namer != settings.library
            and not names_in(revision, namer).isdisjoint(spelt)
        ):
            yield namer
            continue
        held = [name for name in names if name in text]
        if not held or namer == path:
            continue
        if not namer.endswith(".py") and words(_lines_with(text, held)).isdisjoint(held):
            continue
        beside = [name for name in namesakes if posixpath.dirname(name) == posixpath.dirname(namer)]
        others = namesakes if len(namesakes) > 1 else []
        in_named_folder = [name for name in others if f"/{name}".split("/")[-2] in words(text)]
        if path in (beside or in_named_folder or [path]) or path not in namesakes:
            yield namer


def _own_folders(revision: Revision, settings: ExecutionSettings, path: str) -> list[str]:
    """The folders above a file that is not a script, of which a job that names one may use all."""
    steps = [] if path.endswith(SCRIPT_SUFFIXES) else path.split("/")
    folders = ("/".join(steps[:depth]) for depth in range(1, len(steps)))
    shared = used_by_kind(revision, settings, frozenset(settings.always)) if steps else frozenset()
    return [
        folder
        for folder in folders
        if not (holds_jobs(revision, folder) or any(each.startswith(f"{folder}/") for each in shared))
    ]


@lru_cache(maxsize=2)
def _searched_texts(revision: Revision, settings: ExecutionSettings) -> dict[str, str]:
    folders = tuple(f"{name}/" for name in settings.script_folders)
    paths = (path for path in revision.entries if path.startswith(folders) and "/deprecated/" not in path)
    return {path: revision.search_text(path) for path in paths if path.endswith(MAY_NAME_FILES)}


def _starts_a_job(path: str) -> bool:
    name = posixpath.basename(path)
    return name.startswith("launch_") or BENCHMARK_SCRIPT.fullmatch(name) is not None


@lru_cache(maxsize=1024)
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
