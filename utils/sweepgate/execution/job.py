"""A resolved job: what the rows of an arm, or a single row, run at a revision.

Each answer is worked out when it is first asked for, and no more code is evaluated than it needs.
"""

import re
from functools import cached_property, lru_cache
from posixpath import basename

from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.core.yaml import KeyPath
from sweepgate.execution.launch import BENCHMARK_SCRIPT, conventional_scripts, launchers
from sweepgate.execution.path import ExecutionPath
from sweepgate.execution.recipes import Recipe, RecipeFile, find_recipes, read_recipes
from sweepgate.execution.runs import JobRun, ScriptEvaluator
from sweepgate.execution.servers import SERVER, recipe_servers
from sweepgate.execution.shell.focus import Focus
from sweepgate.execution.source_text import code_text, files_called, is_shell, is_yaml
from sweepgate.plan.configs.config import Arm, Config
from sweepgate.plan.environment import additional_settings
from sweepgate.plan.expand import arm_rows
from sweepgate.plan.rows import Row, is_multinode

RECIPE_SETTING, EVAL_RECIPE_SETTING = "CONFIG_FILE", "EVAL_CONFIG_FILE"


class ResolvedJob:
    """The rows must share their runner label and additional settings, as those of one arm do.

    `launchers`, `scripts` and `recipe_files` say how the job starts, and the rest follows from them.
    """

    def __init__(self, revision: Revision, rows: list[Row]) -> None:
        self.revision, self.rows = revision, rows
        self.multinode = any(map(is_multinode, rows))
        self.settings = additional_settings(rows[0]) if rows else {}

    @cached_property
    def launchers(self) -> list[str]:
        """One for each kind of machine that could take the job."""
        found = launchers(self.revision, self.rows[0]["runner"]) if self.rows else []
        return list(dict.fromkeys(launcher.path for launcher in found))

    @property
    def uses_recipe(self) -> bool:
        """Whether srt-slurm runs it. The same setting names llm-d's recipes, by file name alone."""
        return "/" in self.settings.get(RECIPE_SETTING, "")

    @cached_property
    def scripts(self) -> list[str]:
        """The benchmark scripts that the launchers start and, on several nodes, the scripts of the nodes."""
        if self.uses_recipe:
            return []
        started = self._launch.benchmark_scripts
        if len(self._launch.guessed) == len(self._launch.rows) * len(self.launchers):  # none starts a script
            started = conventional_scripts(self.revision, self.rows[0], self.rows[0]["runner"])[:1] or started
        if not self.multinode:
            return started
        return started + [path for script in started for path in self._node_scripts(script)]

    @cached_property
    def recipe_files(self) -> list[RecipeFile]:
        """What the additional settings name, whether or not the repository holds it."""
        execution = load_settings(self.revision)[ExecutionSettings]
        usual = find_recipes(self.revision, execution, self.settings)
        # A launcher may copy another folder into the usual place. Without a namesake it has none to copy.
        if all(set(files_called(self.revision, basename(file.name))) <= {file.path} for file in usual):
            return usual
        return find_recipes(self.revision, execution, self.settings, self._launch.trace.copies)

    @cached_property
    def recipes(self) -> list[Recipe]:
        """Those of throughput jobs. There is none if the recipe is in another repository."""
        return self._recipes(RECIPE_SETTING)

    @cached_property
    def eval_recipes(self) -> list[Recipe]:
        return self._recipes(EVAL_RECIPE_SETTING)

    def runs(self, script: str) -> list[JobRun]:
        """The commands and servers of one of `scripts`, in the throughput job of each row."""
        return self._evaluator(script).for_each_row()

    def overall_run(self, script: str) -> JobRun:
        """One run that covers every row, with what varies between rows left unknown. It is much quicker."""
        return self._evaluator(script).for_all_rows()

    @cached_property
    def speculative_runs(self) -> list[JobRun]:
        """The throughput runs of the recipes, or of those scripts that have to do with speculation."""
        if self.uses_recipe:
            return [JobRun(recipe_servers(recipe), []) for recipe in self.recipes]
        serving = (
            s for s in self.scripts if not self.multinode or SERVER.search(code_text(self.revision, s))
        )
        return [run for script in serving for run in self._evaluator(script).for_speculation()]

    @cached_property
    def path(self) -> ExecutionPath:
        """Every file that can matter, to a benchmark or to an eval. Only this evaluation assumes nothing."""
        return ExecutionPath(self.revision, [self.rows])

    @cached_property
    def _launch(self) -> ExecutionPath:
        """The launchers alone, evaluated up to where they start a script or hand over a recipe."""
        return _launch(self.revision, self.rows)

    def _evaluator(self, script: str) -> ScriptEvaluator:
        started_by = script if script in self._launch.trace.environments else self.scripts[0]
        inherited = self._launch.trace.environments.get(started_by, {})
        return ScriptEvaluator(self.revision, script, self.rows, inherited, multinode=self.multinode)

    def _recipes(self, setting: str) -> list[Recipe]:
        files = self.recipe_files if self.uses_recipe else []
        return [
            recipe
            for file in files
            if file.setting == setting and file.path
            for recipe in read_recipes(self.revision, file.path, file.selector)
        ]

    def _node_scripts(self, script: str) -> list[str]:
        """The scripts of the folder that a multi-node script submits from, less other engines' servers.

        They are found by name, as little is still known after `sbatch`, `srun` and `docker run`.
        """
        code, found = code_text(self.revision, script), []
        engines = {word for row in self.rows for word in row["framework"].split("-")}
        for path in filter(is_shell, self.revision.under("benchmarks/multi_node")):
            folder, name = path.split("/")[-2:]
            in_folder = path.count("/") == 3 and re.search(rf"/{re.escape(folder)}[/\"]", code)
            other_engine = name.startswith("server_") and name[7:-3] not in engines
            if in_folder and not other_engine and not BENCHMARK_SCRIPT.fullmatch(name):
                found.append(path)
        return found


class UnselectedFile(ResolvedJob):
    """A script or a recipe that no config selects, as any job might run it."""

    def __init__(self, revision: Revision, path: str) -> None:
        super().__init__(revision, [])
        self.multinode = "multi_node/" in path
        if is_yaml(path):
            self.settings = {RECIPE_SETTING: path}
        else:
            self.scripts = [path]


class _ArmJob(ResolvedJob):
    def __init__(self, revision: Revision, arm: Arm) -> None:
        super().__init__(revision, arm_rows(revision, arm))
        self._arm = arm

    @cached_property
    def _launch(self) -> ExecutionPath:
        """The many arms of a config share one evaluation, unless it leaves open which script is whose."""
        shared = _shared_launch(self.revision, self._arm.config, _script_choice(self._arm))
        return shared if len(shared.benchmark_scripts) < 2 else _launch(self.revision, self.rows)


def arm_job(revision: Revision, arm: Arm) -> ResolvedJob:
    """The same object each time, so that all who ask share its answers."""
    return _arm_jobs(revision, arm.config)[arm.keys]


@lru_cache(maxsize=1024)
def _arm_jobs(revision: Revision, config: Config) -> dict[KeyPath, ResolvedJob]:
    return {arm.keys: _ArmJob(revision, arm) for arm in config.arms}


def _launch(revision: Revision, rows: list[Row]) -> ExecutionPath:
    return ExecutionPath(revision, [rows], focus=Focus(enters=lambda path: path.startswith("runners/")))


@lru_cache(maxsize=256)
def _shared_launch(revision: Revision, config: Config, choice: object) -> ExecutionPath:
    arms = (arm for arm in config.arms if _script_choice(arm) == choice)
    return _launch(revision, [row for arm in arms for row in arm_rows(revision, arm)])


def _script_choice(arm: Arm) -> object:
    return arm.scenario, arm.data.get("spec-decoding")
