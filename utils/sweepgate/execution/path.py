"""Every file that can matter to some jobs, found by evaluating their launchers and all that those start."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from sweepgate.core.findings import Location
from sweepgate.core.revision import SYMLINK, Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.execution.launch import (
    BENCHMARK_SCRIPT,
    Launcher,
    conventional_scripts,
    launchers,
    open_environment,
)
from sweepgate.execution.python_files import imported_inline, with_imports
from sweepgate.execution.recipes import RecipeFile, find_recipes, named_files
from sweepgate.execution.shell.focus import Focus, words
from sweepgate.execution.shell.run import Evaluator, exported
from sweepgate.execution.shell.trace import Doubt
from sweepgate.execution.shell.values import INHERITED
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.schema import AGENTIC, FIXED
from sweepgate.plan.environment import additional_settings
from sweepgate.plan.expand import arm_rows
from sweepgate.plan.rows import Row, is_agentic, is_multinode


class ExecutionPath:
    """Covers every job of the rows, on every machine that could take it, as a benchmark or as an eval.

    The rows of one group are evaluated together: larger groups are quicker, and leave more undecided.
    """

    def __init__(
        self,
        revision: Revision,
        groups: Iterable[list[Row]],
        settings: ExecutionSettings | None = None,
        focus: Focus | None = None,
    ) -> None:
        self.revision = revision
        self.settings = settings or load_settings(revision)[ExecutionSettings]
        self.rows: list[Row] = []
        self.launchers: list[str] = []
        self.benchmark_scripts: list[str] = []
        self.recipe_files: list[RecipeFile] = []
        self.variables: set[str] = set()  # those that the jobs are given
        self.notes: list[str] = []
        self.guessed: list[Row] = []  # rows whose launcher is not seen to run anything
        self._named_by_recipes: set[str] = set()
        self._evaluator = Evaluator(revision, self.settings.harmless_sources, focus)
        self.trace = self._evaluator.trace
        for rows in filter(None, groups):
            self.rows += rows
            for launcher in launchers(revision, rows[0]["runner"]):
                self._launch(launcher, rows)
            self._evaluator.run()
        self._follow_recipes()
        self._evaluator.run_named_scripts()

    @property
    def scripts(self) -> list[str]:
        return list(self.trace.scripts)

    @property
    def unresolved(self) -> list[Doubt]:
        return list(self.trace.unresolved)

    @property
    def unverified(self) -> list[str]:
        """Recipes and code that come from outside the repository."""
        recipes = (f"recipe {recipe.name}" for recipe in self.recipe_files if recipe.path is None)
        return list(dict.fromkeys([*recipes, *map(str, self.trace.external)]))

    @cached_property
    def files(self) -> set[str]:
        """The traced scripts, and the files that count as a whole or by the rule of their format."""
        given = {*self.trace.named, *self._named_by_recipes, *self._implied_files()}
        given |= imported_inline(self.revision, self.trace.calls)
        for path in [path for path in given if path.endswith((".yaml", ".yml"))]:
            given.update(name for name, ours in named_files(self.revision, self.settings, path) if ours)
        given.update(recipe.path for recipe in self.recipe_files if recipe.path)
        real = {self.revision.real_path(path) or path for path in given}
        links = {path for path in self.launchers if path in self.revision.entries}
        return self._with_own_code(with_imports(self.revision, real)) | self.trace.scripts.keys() | links

    def uses(self, path: str) -> bool:
        return path in self.trace.scripts or path in self.files or self._links_to_files(path)

    def may_run_unseen(self, path: str) -> bool:
        """Whether the file is a shared helper, which a launcher that was not followed might use."""
        recipes, name = tuple(self.settings.recipe_folders), path.rpartition("/")[2]
        if path.partition("/")[0] not in self.settings.script_folders or matching(
            [path], self.settings.never
        ):
            return False
        if name.startswith("launch_") or BENCHMARK_SCRIPT.fullmatch(name):
            return False
        if path.startswith(recipes) and name.endswith((".yaml", ".yml")):
            return False
        rows = self.rows if self.trace.cut_short else self.guessed
        return any(("/single_node/" if is_multinode(row) else "/multi_node/") not in path for row in rows)

    def _with_own_code(self, paths: set[str]) -> set[str]:
        """Our own modules import much that only words messages, so the settings say which of them count."""
        own = self.settings.own_code
        always, imported = ({own.folder + name for name in names} for names in (own.always, own.if_imported))
        if not all(map(self.revision.exists, always | imported)):
            return paths | {*self.revision.under(own.folder)}
        return {path for path in paths if path in imported or not path.startswith(own.folder)} | always

    def _implied_files(self) -> set[str]:
        """Those that every job of these kinds uses, and those in folders that are given to a program."""
        kinds = {"every", *(AGENTIC if is_agentic(row) else FIXED for row in self.rows)}
        kinds.update("multi-node" if is_multinode(row) else "single-node" for row in self.rows)
        globs = [glob for kind in kinds for glob in self.settings.always.get(kind, ())]
        globs += (f"{folder}/*" for folder in self.trace.folders if self._is_self_contained(folder))
        found = matching(self.revision.entries, [*globs, self.settings.library])
        return {*found} - {*matching(found, self.settings.never)}

    def _links_to_files(self, path: str) -> bool:
        """Whether a symbolic link leads to one of the files, or to a folder above one."""
        if (entry := self.revision.entries.get(path)) is None or entry.mode != SYMLINK:
            return False
        tails = {"", *(file[found.start() :] for file in self.files for found in re.finditer("/", file))}
        return any(self.revision.real_path(path + tail) in self.files for tail in tails)

    def _launch(self, launcher: Launcher, rows: list[Row]) -> None:
        if launcher.path not in self.launchers:
            self.launchers.append(launcher.path)
            if launcher.guessed:
                self.notes.append(f"`{rows[0]['runner']}` is not in the runners file; tried {launcher.path}.")
        environment = open_environment(self.revision, rows, launcher.node)
        self.variables.update(environment)
        started = []
        if self.revision.exists(launcher.path):
            self._evaluator.start(launcher.path, exported(environment))
            started = self._evaluator.run("runners/")
        else:
            self._doubt(launcher.path, "the launcher does not exist")
        outside_runners = [path for path in started if not path.startswith("runners/")]
        named = [path for path in outside_runners if BENCHMARK_SCRIPT.fullmatch(path.rpartition("/")[2])]
        has_recipe = self._add_recipes(rows)
        if not outside_runners and not (has_recipe and self._hands_over_recipe()):
            # Seeing nothing run proves nothing, so the usual scripts stand in, with any variable overridden.
            self.guessed += rows
            named = sorted(
                {p for row in rows for p in conventional_scripts(self.revision, row, launcher.node)}
            )
            for path in named:
                self._evaluator.start(path, exported({n: v | INHERITED for n, v in environment.items()}))
            if not (named or has_recipe):
                self._doubt(launcher.path, "no benchmark script or recipe is found for this config")
        self.benchmark_scripts += (p for p in named or outside_runners[:1] if p not in self.benchmark_scripts)

    def _hands_over_recipe(self) -> bool:
        return not self.trace.reads.isdisjoint(self.settings.recipe_settings)

    def _add_recipes(self, rows: list[Row]) -> bool:
        found = [
            file
            for given in dict.fromkeys(tuple(additional_settings(row).items()) for row in rows)
            for file in find_recipes(self.revision, self.settings, dict(given), self.trace.copies)
        ]
        self.recipe_files += (recipe for recipe in found if recipe not in self.recipe_files)
        return bool(found)

    def _follow_recipes(self) -> None:
        """A recipe's runner starts the scripts it names in ways that cannot be seen from here."""
        calls = set(self.settings.recipe_runner_calls)
        for recipe in dict.fromkeys(recipe.path for recipe in self.recipe_files if recipe.path):
            calls |= words(self.revision.search_text(recipe))
            for path, is_ours in named_files(self.revision, self.settings, recipe):
                if not is_ours:
                    self.trace.external[Doubt(Location(path), "a script that a recipe names")] = None
                elif path not in self._named_by_recipes:
                    self._named_by_recipes.add(path)
                    if self._evaluator.files.is_script(path):
                        self._evaluator.start(path, None)
        if self.recipe_files and self.revision.exists(library := self.settings.library):
            self._evaluator.run_functions(library, sorted(calls))

    def _is_self_contained(self, folder: str) -> bool:
        """A folder that holds traced scripts or recipes is named only as the place of those."""
        inside = f"{folder}/"
        recipes = any(
            inside.startswith(top) or top.startswith(inside) for top in self.settings.recipe_folders
        )
        return (
            "/" in folder and not recipes and not any(path.startswith(inside) for path in self.trace.scripts)
        )

    def _doubt(self, path: str, reason: str) -> None:
        self.trace.unresolved[Doubt(Location(path), reason)] = None


def arm_groups(revision: Revision, keys: Iterable[str]) -> list[list[Row]]:
    """The rows of each arm of those configs that exist."""
    configs = filter(None, map(load_configs(revision).get, keys))
    return [arm_rows(revision, arm) for config in configs for arm in config.arms]


def matching(paths: Iterable[str], globs: Sequence[str]) -> list[str]:
    starts = tuple(re.split(r"[*?\[]", glob)[0] for glob in globs)
    return [path for path in paths if path.startswith(starts) and any(fnmatchcase(path, g) for g in globs)]
