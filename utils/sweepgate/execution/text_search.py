"""Which configs' scripts hold a name, for changes too wide to evaluate config by config."""

import posixpath
from functools import cache

from sweepgate.core.revision import Revision
from sweepgate.core.settings.execution import ExecutionSettings
from sweepgate.execution.convention import conventional_scripts
from sweepgate.execution.jobs import launchers
from sweepgate.execution.recipes import find_recipes
from sweepgate.execution.shell.files import SCRIPT_SUFFIXES, Files
from sweepgate.execution.shell.focus import leading_to, words
from sweepgate.execution.shell.script import script_file
from sweepgate.execution.shell.syntax import Unreadable
from sweepgate.execution.shell.tokens import written_tokens
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.config import Config
from sweepgate.plan.configs.schema import AGENTIC


def file_names(revision: Revision, path: str) -> set[str]:
    """The words by which code may refer to a file: for any but a script, its folder's name too."""
    folder, name = posixpath.split(path)
    if path.endswith(SCRIPT_SUFFIXES):
        return {name}
    if revision.exists(f"{folder}/__init__.py"):
        return {name, posixpath.basename(folder)}
    return {name, name.removesuffix(".py"), *[posixpath.basename(folder)] * ("/" in folder)}


def library_callers(revision: Revision, library: str, names: set[str]) -> set[str] | None:
    """The library's functions that lead to one of the names; None if it may get there without a call."""
    script = script_file(library, revision.read(library) or b"")
    try:
        return leading_to(
            script, [token.start for token in written_tokens(script) if names & words(token.text)]
        )
    except Unreadable:
        return None


def keys_naming(revision: Revision, settings: ExecutionSettings, names: set[str]) -> list[str]:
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
    """Launchers, entry scripts and recipes; and whether there is any recipe, here or elsewhere."""
    machines = launchers(revision, config.data["runner"])
    paths, recipes = {launcher.path for launcher in machines}, set[tuple[str, str]]()
    for scenario, method in {(arm.scenario, arm.data.get("spec-decoding")) for arm in config.arms}:
        row = config.data | {"spec-decoding": method, "scenario-type": scenario == AGENTIC and AGENTIC}
        row |= {"prefill": {}} if config.data.get("multinode") else {}
        paths.update(
            path for launcher in machines for path in conventional_scripts(revision, row, launcher.node)
        )
    for arm in config.arms:
        recipes.update(item for item in arm.settings.items() if item[0] in settings.recipe_settings)
    paths.update(r.path for item in recipes for r in find_recipes(revision, settings, *item, ()) if r.path)
    return list(paths), bool(recipes)
