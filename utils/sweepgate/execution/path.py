"""Every file that can matter to some jobs, found by evaluating their launchers and all that those start."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import translate
from functools import cached_property, lru_cache

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Location
from sweepgate.core.layout import CHANGELOG_PATH, MASTER_PATH, RUNNERS_PATH
from sweepgate.core.revision import SYMLINK, Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.execution import workflows
from sweepgate.execution.direct import DirectLaunch, is_run, with_named_files
from sweepgate.execution.engines import CURVE_INJECTOR
from sweepgate.execution.golden_files import curve_folder, pinned_files
from sweepgate.execution.launch import (
    BENCHMARK_SCRIPT,
    EVAL_SWITCHES,
    Environment,
    Launcher,
    conventional_scripts,
    launchers,
    open_environment,
    unlike_ours,
    with_template,
)
from sweepgate.execution.mentions import Mentions, MentionScope, is_job_script
from sweepgate.execution.python_files import imported_inline, run_as_modules, with_imports
from sweepgate.execution.recipes import ASSETS, RecipeFile, find_recipes, named_files
from sweepgate.execution.shell.focus import Focus, words
from sweepgate.execution.shell.run import Evaluator, exported
from sweepgate.execution.shell.trace import Doubt, Trace
from sweepgate.execution.shell.values import INHERITED, any_of, is_known
from sweepgate.execution.source_text import is_shell, is_yaml
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.schema import AGENTIC, EVAL_RECIPE, FIXED, RECIPE
from sweepgate.plan.environment import additional_settings
from sweepgate.plan.expand import arm_rows
from sweepgate.plan.model import bucket
from sweepgate.plan.recipes import SHARED_FOLDER
from sweepgate.plan.rows import Row, is_agentic, is_multinode

_AGENTIC_CLIENT = "benchmarks/multi_node/agentic_srt.sh"


class ExecutionPath:
    """Covers every job of the rows, on every machine that could take it.

    A row may be a benchmark or an eval; with `as_planned`, it is only the one that it says it is. The rows of
    one group are evaluated together: larger groups are quicker, and leave more undecided.
    """

    def __init__(
        self,
        revision: Revision,
        groups: Iterable[list[Row]],
        settings: ExecutionSettings | None = None,
        focus: Focus | None = None,
        *,
        as_planned: bool = False,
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
        self.focus, self._as_planned = focus, as_planned
        self._named_by_recipes: set[str] = set()
        # A focus proves nothing, so it may take code from outside the repository to leave variables alone.
        self._evaluator = Evaluator(revision, ["*"] if focus else self.settings.harmless_sources, focus)
        self.trace = self._evaluator.trace
        direct: list[Row] = []
        for group in groups:
            self.rows += group
            direct += (row for row in group if RECIPE in row)
            if not (rows := [row for row in group if RECIPE not in row]):
                continue
            given = self._template_variables(rows) if not focus or focus.with_templates else {}
            for launcher in launchers(revision, rows[0]["runner"]):
                self._launch(launcher, rows, given)
            self._evaluator.run()
        self._follow_recipes()
        self._evaluator.run_named_scripts()
        self.direct = DirectLaunch(revision, direct, as_planned=as_planned) if direct else None
        if self.direct:
            self.recipe_files += self.direct.recipe_files
            self.trace.unresolved.update(dict.fromkeys(self.direct.doubts))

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
    def runs_evals(self) -> bool:
        """Whether a row asks for an eval, or a script turns one on."""
        if not self._as_planned or any(row.get("run-eval") or row.get("eval-only") for row in self.rows):
            return True
        switches = (call.variables.get(name) for call in self.trace.calls for name in EVAL_SWITCHES)
        return any(switch and switch.at and "true" in switch.values for switch in switches)

    @cached_property
    def kinds(self) -> frozenset[str]:
        """The keys of the setting `execution.always` that apply."""
        return frozenset(kind for row in self.rows for kind in kinds_of(row, evals=self.runs_evals))

    @cached_property
    def templates(self) -> tuple[str, ...]:
        return templates_of(self.revision, self.settings, self.kinds)

    @cached_property
    def files(self) -> set[str]:
        """The traced scripts, and the files that count as a whole or by the rule of their format."""
        revision = self.revision
        direct = (
            self.direct.files | used_by_direct_kind(revision, self.settings, self.kinds)
            if self.direct
            else set()
        )
        if direct and all(RECIPE in row for row in self.rows):
            return direct
        given = {*direct, *self.trace.named, *self._named_by_recipes, *self._given_folders()}
        given |= imported_inline(revision, self.trace.calls)
        for path in list(filter(is_yaml, given)):
            given.update(name for name, ours in named_files(revision, self.settings, path) if ours)
        given.update(recipe.path for recipe in self.recipe_files if recipe.path)
        given.update(self._injected_from())
        links = {path for path in self.launchers if path in revision.entries}
        by_kind = used_by_kind(revision, self.settings, self.kinds)
        return {*_with_imports(revision, self.settings, given), *by_kind, *self.trace.scripts, *links}

    @cached_property
    def inputs(self) -> set[str]:
        """`files`, those that are only named, their links, and the helpers that a launcher may run unseen."""
        return self._inputs_without_mentions | self.mentions.files

    @cached_property
    def _inputs_without_mentions(self) -> set[str]:
        links = filter(self._links_to_files, self.revision.once(_links))
        unsure = (self.guessed and not self.trace.skipped) or self.trace.cut_short
        unseen = filter(self._may_run_unseen, self.revision.entries if unsure else ())
        return {*self.files, *links, *unseen}

    @cached_property
    def mentions(self) -> Mentions:
        revision, direct = self.revision, self.direct
        # What a recipe's own script finds under `/configs` is not known to the evaluation.
        recipes = tuple(self.settings.recipe_folders)
        quiet = {*self.launchers, *(path for path in self.trace.scripts if not path.startswith(recipes))}
        scope = mention_scope(revision, self.settings, self.kinds)
        if not direct:
            return Mentions(revision, scope, self.trace, self.files, self.files - quiet)
        quiet.update(filter(direct.reader, self.files))  # only a part of these is read, and `values` holds it
        return Mentions(revision, scope, self.trace, self.files, self.files - quiet, direct.values)

    def uses(self, path: str) -> bool:
        if path in self.trace.scripts or any(recipe.path == path for recipe in self.recipe_files):
            return True  # without working out all the files
        return path in self._inputs_without_mentions or (
            self._name_counts(path) and path in self.mentions.files
        )

    def uses_whole(self, path: str) -> bool:
        """Whether it is a script that may run in any way, or YAML that is read as text."""
        return self._name_counts(path) and path in self.mentions.whole

    def _name_counts(self, path: str) -> bool:
        """Finding all mentions takes long, and none can bring in a recipe."""
        return mention_scope(self.revision, self.settings, self.kinds).counts(path)

    def _may_run_unseen(self, path: str) -> bool:
        """Whether the file is a shared helper, which a launcher that was not followed might use."""
        recipes, name = tuple(self.settings.recipe_folders), path.rpartition("/")[2]
        if path.partition("/")[0] not in self.settings.script_folders:
            return False
        if matching([path], self.settings.never):
            return False
        if is_job_script(name):
            return False
        if path.startswith(recipes) and is_yaml(name):
            return False
        rows = self.rows if self.trace.cut_short else self.guessed
        return any(("/single_node/" if is_multinode(row) else "/multi_node/") not in path for row in rows)

    def _injected_from(self) -> list[str]:
        """Where the injector exists, it pins every recipe's acceptance, whoever names the recipe."""
        rows = [row for row in self.rows if RECIPE not in row]
        injects = self.recipe_files and self.revision.exists(CURVE_INJECTOR)
        curves = pinned_files(self.revision, rows) if injects else []
        return [CURVE_INJECTOR, *curves] if curves else []

    def _given_folders(self) -> set[str]:
        """The files in folders that are given to a program."""
        folders = filter(self._is_self_contained, self.trace.folders)
        found = {path for folder in folders for path in _below(self.revision, folder)}
        return found - {*matching(found, self.settings.never)}

    def _links_to_files(self, link: str) -> bool:
        """Whether a symbolic link leads to one of the files, or to a folder above one."""
        if target := self.revision.real_path(link):
            return target in self.files
        tails = {file[found.start() :] for file in self.files for found in re.finditer("/", file)}
        return any(_real_path(self.revision, link + tail) in self.files for tail in tails)

    def _template_variables(self, rows: list[Row]) -> Environment:
        found: Environment = {}
        for row in {(bucket(row), *row): row for row in rows}.values():
            for template in templates_of(self.revision, self.settings, kinds_of(row, evals=False)):
                try:
                    given = workflows.template_variables(self.revision, template, row)
                except BadFile as fault:
                    first = fault.findings[0]
                    self._doubt(first.path or template, first.message.rstrip("."))
                    continue
                steps = workflows.steps_of(self.revision, template)
                for reason in steps.doubts:
                    self._doubt(template, reason)
                for each in (given, unlike_ours(row, given) if steps.starts_launcher else {}):
                    found |= {name: value | found.get(name, value) for name, value in each.items()}
        return found

    def _launch(self, launcher: Launcher, rows: list[Row], by_template: Environment) -> None:
        if launcher.path not in self.launchers:
            self.launchers.append(launcher.path)
            if launcher.guessed:
                self.notes.append(f"`{rows[0]['runner']}` is not in the runners file; tried {launcher.path}.")
        environment = open_environment(self.revision, rows, launcher.node, as_planned=self._as_planned)
        environment = with_template(environment, by_template)
        self.variables.update(environment, by_template)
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
        if not (self.runs_evals or self.guessed) and all(map(is_known, self.trace.reads)):
            unread = {name for name in self.settings.recipe_settings if "EVAL" in name} - self.trace.reads
            self.recipe_files = [file for file in self.recipe_files if file.setting not in unread]
        if not self.recipe_files:
            return
        calls, scripts = set(self.settings.recipe_runner_calls if self.runs_evals else ()), set()
        for recipe in dict.fromkeys(recipe.path for recipe in self.recipe_files if recipe.path):
            calls |= words(self.revision.search_text(recipe))
            for path, is_ours in named_files(self.revision, self.settings, recipe):
                if not is_ours:
                    self.trace.external[Doubt(Location(path), "a script that a recipe names")] = None
                    continue
                self._named_by_recipes.add(path)
                if self._evaluator.files.is_script(path):
                    scripts.add(path)
        scripts.update(self._setup_scripts())
        if any(map(is_agentic, self.rows)) and not all(recipe.path for recipe in self.recipe_files):
            # A recipe from elsewhere cannot be read, but has no other client for a replay.
            scripts.update(filter(self.revision.exists, [_AGENTIC_CLIENT]))
        functions = frozenset(calls & _function_names(self.revision.read(self.settings.library) or b""))
        for script in [*sorted(scripts), None]:
            called = frozenset[str]() if script else functions
            self.trace.absorb(_unseen_start(self.revision, self.settings, self.focus, script, called))

    def _setup_scripts(self) -> list[str]:
        """Those beside the recipes that a launcher gives to a program by their bare names."""
        names = {text for call in self.trace.calls if call.name == "srtctl" for text in any_of(call.words)}
        paths = (path for name in names for path in self._evaluator.files.called(name.rpartition("=")[2]))
        return [
            path for path in paths if is_shell(path) and path.startswith(tuple(self.settings.recipe_folders))
        ]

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


@lru_cache(maxsize=64)
def _unseen_start(
    revision: Revision,
    settings: ExecutionSettings,
    focus: Focus | None,
    script: str | None,
    functions: frozenset[str],
) -> Trace:
    """A script, or else some functions of the library. No row has a say here, so all jobs share the trace."""
    evaluator = Evaluator(revision, settings.harmless_sources, focus)
    if script:
        evaluator.start(script, None)
    elif revision.exists(settings.library):
        evaluator.run_functions(settings.library, sorted(functions))
    evaluator.run()
    return evaluator.trace


@lru_cache(maxsize=8)
def _function_names(library: bytes) -> set[str]:
    """A few other words may be among them."""
    found = re.findall(
        r"([\w.:-]+)[ \t]*\([ \t]*\)|\bfunction[ \t]+([\w.:-]+)", library.decode(errors="replace")
    )
    return {name for names in found for name in names}


def kinds_of(row: Row, *, evals: bool) -> frozenset[str]:
    kinds = {"every", AGENTIC if is_agentic(row) else FIXED}
    kinds.add("multi-node" if is_multinode(row) else "single-node")
    if RECIPE in row:
        kinds.update([RECIPE, EVAL_RECIPE] if evals else [RECIPE])
    return frozenset(kinds | {"eval"} if evals else kinds)


def templates_of(revision: Revision, settings: ExecutionSettings, kinds: frozenset[str]) -> tuple[str, ...]:
    return tuple(sorted(p for p in _listed(revision, settings, kinds) if p.startswith(workflows.FOLDER)))


@lru_cache(maxsize=256)
def used_by_kind(revision: Revision, settings: ExecutionSettings, kinds: frozenset[str]) -> frozenset[str]:
    """Those that every job of these kinds uses, whatever its scripts do, and what they name."""
    listed = _listed(revision, settings, kinds)
    named = set[str]()
    for path in filter(is_yaml, listed):
        named.update(name for name, ours in named_files(revision, settings, path) if ours)
        named.update(run_as_modules(revision, revision.search_text(path)))
    # One template has steps for several kinds of job. What is listed for another kind is not run for these.
    others = frozenset(settings.always) - kinds
    named -= _listed(revision, settings, others if RECIPE in kinds else others - {RECIPE, EVAL_RECIPE})
    if templates_of(revision, settings, kinds):
        named.add(workflows.sweep_workflow(revision))
    given = filter(revision.exists, {*listed, *named, settings.library})
    code = _row_makers(revision, settings) | _own_code(revision, settings)
    return frozenset(_with_imports(revision, settings, given) | code)


@lru_cache(maxsize=256)
def mention_scope(revision: Revision, settings: ExecutionSettings, kinds: frozenset[str]) -> MentionScope:
    """What a row maker reads is judged by the rows, and the sweep workflow only by its wiring."""
    own, sweep = settings.own_code.folder, workflows.sweep_workflow(revision)
    by_row = (*settings.recipe_folders, *((curve_folder(revision), SHARED_FOLDER) if RECIPE in kinds else ()))
    row_makers = _row_makers(revision, settings)

    def counts(path: str) -> bool:
        is_record = path in (CHANGELOG_PATH, RUNNERS_PATH, sweep) or MASTER_PATH.fullmatch(path)
        is_chosen = path.startswith(by_row) and is_yaml(path) and not path.startswith(f"{ASSETS}/")
        return not (is_record or is_chosen or matching([path], settings.never) or path.startswith(own))

    def is_read(path: str) -> bool:
        return not (path == sweep or path in row_makers or path.startswith(own))

    return MentionScope(counts, is_read, _listed(revision, settings, frozenset(settings.always) - kinds))


def named_by_files(
    revision: Revision,
    settings: ExecutionSettings,
    kinds: frozenset[str],
    files: frozenset[str],
    text: str = "",
) -> set[str]:
    """What these files and a recipe's text bring in by name alone, with no job evaluated."""
    return Mentions(revision, mention_scope(revision, settings, kinds), Trace(), files, files, text).files


def is_named_by(
    revision: Revision, settings: ExecutionSettings, kinds: frozenset[str], used: frozenset[str], path: str
) -> bool:
    """Whether one of the files `used` names the file or its folder."""
    folder, _, name = path.rpartition("/")
    hints = [name] if any(each.startswith(folder) for each in used) else [name, folder]
    # Parsing all of their Python would take too long for `validate`.
    namers = frozenset(each for each in used if any(hint in revision.search_text(each) for hint in hints))
    return bool(namers) and path in named_by_files(revision, settings, kinds, namers)


@lru_cache(maxsize=16)
def _row_makers(revision: Revision, settings: ExecutionSettings) -> set[str]:
    """Their code only. The files that they read are judged by the rows that they give."""
    found = _with_imports(revision, settings, filter(revision.exists, settings.row_makers))
    return {path for path in found if path.endswith(".py")}


@lru_cache(maxsize=64)
def used_by_direct_kind(
    revision: Revision, settings: ExecutionSettings, kinds: frozenset[str]
) -> frozenset[str]:
    """As `used_by_kind`, for rows with `srt-recipe`. The library counts only if a script names it."""
    listed = used_by_kind(revision, settings, kinds) - {settings.library}
    scripts = frozenset(filter(is_shell, listed))
    return frozenset(filter(is_run, listed)) | with_named_files(revision, scripts)


def _with_imports(revision: Revision, settings: ExecutionSettings, paths: Iterable[str]) -> set[str]:
    """Our own modules import much that only words messages, so the settings say which of them count."""
    own = settings.own_code
    found = with_imports(revision, {revision.real_path(path) or path for path in paths})
    if_imported = {own.folder + name for name in own.if_imported}
    return {path for path in found if path in if_imported or not path.startswith(own.folder)}


def _own_code(revision: Revision, settings: ExecutionSettings) -> set[str]:
    own = settings.own_code
    if all(revision.exists(own.folder + name) for name in (*own.always, *own.if_imported)):
        return {own.folder + name for name in own.always}
    return _below(revision, own.folder)


@lru_cache(maxsize=256)
def _listed(revision: Revision, settings: ExecutionSettings, kinds: frozenset[str]) -> frozenset[str]:
    found = matching(revision.entries, [glob for kind in kinds for glob in settings.always.get(kind, ())])
    return frozenset(found) - {*matching(found, settings.never)}


@lru_cache(maxsize=256)
def _below(revision: Revision, folder: str) -> set[str]:
    return set(revision.under(folder))


@lru_cache(maxsize=8192)
def _real_path(revision: Revision, path: str) -> str | None:
    return revision.real_path(path)


def _links(revision: Revision) -> list[str]:
    return [path for path, entry in revision.entries.items() if entry.mode == SYMLINK]


def arm_groups(revision: Revision, keys: Iterable[str]) -> list[list[Row]]:
    """The rows of each arm of those configs that exist."""
    configs = filter(None, map(load_configs(revision).get, keys))
    return [arm_rows(revision, arm) for config in configs for arm in config.arms]


def matching(paths: Iterable[str], globs: Sequence[str]) -> list[str]:
    return list(filter(_any_glob(*globs).match, paths)) if globs else []


@lru_cache(maxsize=64)
def _any_glob(*globs: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, globs)))
