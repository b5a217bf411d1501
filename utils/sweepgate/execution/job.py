"""A resolved job: what the rows of an arm, or a single row, run at a revision.

Each answer is worked out when it is first asked for, and no more code is evaluated than it needs.
"""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from posixpath import basename

from sweepgate.core.clones import ClonedCommit, has_clones
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import EngineSettings, ExecutionSettings
from sweepgate.core.yaml import KeyPath
from sweepgate.execution.facts import ServerFacts
from sweepgate.execution.launch import BENCHMARK_SCRIPT, Launcher, conventional_scripts, launchers
from sweepgate.execution.node_servers import run_on_nodes, server_roles
from sweepgate.execution.path import ExecutionPath
from sweepgate.execution.pools import recipe_pools, total_gpus
from sweepgate.execution.recipes import (
    Recipe,
    RecipeFile,
    cloned_recipes,
    find_recipes,
    read_recipes,
    selected_files,
    served_recipe,
)
from sweepgate.execution.runs import JobRun, ScriptEvaluator
from sweepgate.execution.servers import SERVER, Server, recipe_servers
from sweepgate.execution.source_text import code_text, files_called, is_shell, is_yaml
from sweepgate.execution.starts import Start, branch_values, evaluate_launcher
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.config import Arm, Config
from sweepgate.plan.configs.schema import EVAL_RECIPE, RECIPE
from sweepgate.plan.engine_flags import Fact
from sweepgate.plan.environment import additional_settings
from sweepgate.plan.expand import arm_rows
from sweepgate.plan.recipes import SHARED_FOLDER
from sweepgate.plan.rows import Row, is_multinode, workers

RECIPE_SETTING, EVAL_RECIPE_SETTING = "CONFIG_FILE", "EVAL_CONFIG_FILE"


class ResolvedJob:
    """The rows must share their runner label and additional settings, as those of one arm do.

    `launchers`, `scripts` and `recipe_files` say how the job starts, and the rest follows from them.
    """

    def __init__(self, revision: Revision, rows: list[Row]) -> None:
        self.revision, self.rows = revision, rows
        self.multinode = any(map(is_multinode, rows))
        self.settings = additional_settings(rows[0]) if rows else {}
        # With `srt-recipe`, shared code submits the recipe. There is no launcher script and no other script.
        self.is_direct = any(RECIPE in row for row in rows)

    @cached_property
    def launchers(self) -> list[str]:
        """One for each kind of machine that could take the job."""
        return list(dict.fromkeys(launcher.path for launcher in self._launchers))

    @cached_property
    def starts(self) -> list[Start]:
        """What each launcher does with the job."""
        return [evaluate_launcher(self.revision, launcher, self.rows) for launcher in self._launchers]

    @property
    def started_scripts(self) -> list[str]:
        """The benchmark scripts that a launcher is seen to start."""
        return list(dict.fromkeys(script for start in self.starts for script in start.scripts))

    @property
    def uses_recipe(self) -> bool:
        """Whether srt-slurm runs it. The same setting names llm-d's recipes, by file name alone."""
        return self.is_direct or "/" in self.settings.get(RECIPE_SETTING, "")

    @cached_property
    def scripts(self) -> list[str]:
        """The benchmark scripts that the launchers start and, on several nodes, the scripts of the nodes."""
        if self.uses_recipe:
            return []
        started, row = self.started_scripts, self.rows[0]
        for node in (row["runner"], *(launcher.node for launcher in self._launchers)):
            started = started or conventional_scripts(self.revision, row, node)[:1]
        if not self.multinode:
            return started
        return started + [path for script in started for path in self._node_scripts(script)]

    @cached_property
    def recipe_files(self) -> list[RecipeFile]:
        """What the arm names, whether or not the repository holds it."""
        if self.is_direct and self.rows:
            return selected_files(self.revision, self.rows)
        execution = load_settings(self.revision)[ExecutionSettings]
        usual = find_recipes(self.revision, execution, self.settings)
        # A launcher may copy another folder into the usual place. Without a namesake it has none to copy.
        if all(set(files_called(self.revision, basename(file.name))) <= {file.path} for file in usual):
            return usual
        copies = {copy for start in self.starts for copy in start.trace.copies}
        return find_recipes(self.revision, execution, self.settings, copies)

    @cached_property
    def recipes(self) -> list[Recipe]:
        """Those of throughput jobs. There is none if the recipe is in another repository."""
        return self._served(self.rows) if self.is_direct and self.rows else self._recipes(RECIPE_SETTING)

    @cached_property
    def eval_recipes(self) -> list[Recipe]:
        if self.is_direct:
            return self._served(row | {"eval-only": True} for row in self.rows if EVAL_RECIPE in row)
        return self._recipes(EVAL_RECIPE_SETTING)

    @cached_property
    def clone(self) -> ClonedCommit | None:
        """The commit of another repository that every launcher takes recipes from, if it is at hand."""
        if not (has_clones() and self.uses_recipe):
            return None
        clones = {start.clone for start in self.starts}
        return clones.pop() if len(clones) == 1 else None

    def clone_with(self, file: RecipeFile) -> ClonedCommit | None:
        return self.clone if self.clone and self.clone.commit.exists(file.name) else None

    def recipes_of(self, row: Row | None = None, *, as_eval: bool = False) -> list[Recipe]:
        """What runs, even from a clone. The points of one arm may each have a variant of their own."""
        if as_eval and (recipes := self.eval_recipes or self._cloned(EVAL_RECIPE_SETTING)):
            return recipes
        if row and self.is_direct:
            return self._served([row])
        return self.recipes or self._cloned(RECIPE_SETTING)

    def runs(self, script: str) -> list[JobRun]:
        """The commands and servers of one of `scripts`, in the throughput job of each row."""
        return _distinct(run for each in self._evaluators(script) for run in each.for_each_row())

    def overall_run(self, script: str) -> JobRun:
        """One run that covers every row, with what varies between rows left unknown. It is much quicker."""
        return self._evaluators(script)[0].for_all_rows()

    def serving_runs(self, row: Row | None = None, *, as_eval: bool = False) -> list[JobRun]:
        """How one row runs, or all of them at once: by each recipe, or each way in which a script starts."""
        if self.uses_recipe:
            recipes = self.recipes_of(row, as_eval=as_eval)
            return [JobRun(recipe_servers(recipe), []) for recipe in recipes]
        if self.multinode and row and (runs := self.node_runs(row, as_eval=as_eval)):
            return runs
        evaluators = [each for script in self._serving_scripts for each in self._evaluators(script)]
        if self.multinode and row and not as_eval:
            # Little of a row reaches these servers in a way that is followed, so its siblings share one run.
            return _distinct(each.for_all_rows() for each in evaluators)
        if row is None:
            return _distinct(each.for_these_rows(as_eval=as_eval) for each in evaluators)
        return _distinct(each.for_row(row, as_eval=as_eval) for each in evaluators)

    def node_runs(self, row: Row, *, as_eval: bool = False) -> list[JobRun]:
        """Of a multi-node script, under each launcher from which the way to a server can be followed."""
        starting = (start.launcher for start in self.starts if start.scripts)
        runs = (run_on_nodes(self.revision, each, self.scripts, row, as_eval=as_eval) for each in starting)
        return [run for run in runs if run.servers]

    def first_run(self, script: str) -> JobRun:
        """One of `scripts`, for all rows at once, as the first launcher that starts it does."""
        return self._evaluators(script)[0].for_these_rows()

    def facts(self, server: Server) -> ServerFacts:
        return ServerFacts(server, load_settings(self.revision)[EngineSettings])

    def gpus(self, row: Row) -> int | None:
        """The GPUs that the row's job takes, if its recipe or script settles that."""
        if self.uses_recipe:
            counts = {total_gpus(recipe_pools(recipe)) for recipe in self.recipes_of(row)}
        elif self.multinode:
            totals = (self.worker_gpus(run, row) for run in self.node_runs(row))
            counts = {sum(n * size.value for n, size in sizes) or None for sizes in totals}
        else:
            sizes = (self.facts(server).gpus for run in self.serving_runs(row) for server in run.servers)
            alone = all(sum(server.certain for server in run.servers) < 2 for run in self.serving_runs(row))
            counts = {size.value if size and alone else None for size in sizes}
        return counts.pop() if len(counts) == 1 else None

    def worker_gpus(self, run: JobRun, row: Row) -> list[tuple[int, Fact[int]]]:
        """For each role of a multi-node script: the row's number of workers, and the GPUs that one takes.

        There is none unless the size of every role is certain.
        """
        found = []
        for role, worker in zip(server_roles(row), workers(row), strict=True):
            sizes = [self.facts(server).gpus for server in run.servers if server.role == role]
            if not worker.num_workers:
                continue
            if len({size and size.value for size in sizes}) != 1 or sizes[0] is None:
                return []
            found.append((worker.num_workers, sizes[0]))
        return found

    @cached_property
    def speculative_runs(self) -> list[JobRun]:
        """The throughput runs of the recipes, or of those scripts that have to do with speculation."""
        if self.uses_recipe:
            return [JobRun(recipe_servers(recipe), []) for recipe in self.recipes]
        evaluators = (each for script in self._serving_scripts for each in self._evaluators(script))
        return _distinct(run for each in evaluators for run in each.for_speculation())

    @cached_property
    def path(self) -> ExecutionPath:
        """Every file that can matter, to a benchmark or to an eval. Only this evaluation assumes nothing."""
        return ExecutionPath(self.revision, [self.rows])

    @cached_property
    def _launchers(self) -> list[Launcher]:
        return launchers(self.revision, self.rows[0]["runner"]) if self.rows and not self.is_direct else []

    @property
    def _serving_scripts(self) -> list[str]:
        return [s for s in self.scripts if not self.multinode or SERVER.search(code_text(self.revision, s))]

    def _evaluators(self, script: str) -> list[ScriptEvaluator]:
        """One for each launcher that leads to the script, as each hands on variables of its own."""
        started_by = script if script in self.started_scripts else self.scripts[0]
        handed_on = [start.environment(started_by) for start in self.starts if started_by in start.scripts]
        return [
            ScriptEvaluator(self.revision, script, self.rows, variables, multinode=self.multinode)
            for variables in handed_on or [{}]
        ]

    def _served(self, rows: Iterable[Row]) -> list[Recipe]:
        variant_of = load_configs(self.revision).recipes.variant
        one_for_each = {id(variant_of(row)): row for row in rows}.values()
        return list(filter(None, (served_recipe(self.revision, row) for row in one_for_each)))

    def _recipes(self, setting: str) -> list[Recipe]:
        files = self.recipe_files if self.uses_recipe else []
        return [
            recipe
            for file in files
            if file.setting == setting and file.path
            for recipe in read_recipes(self.revision, file.path, file.selector)
        ]

    def _cloned(self, setting: str) -> list[Recipe]:
        files = [file for file in self.recipe_files if file.setting == setting]
        if not files or any(file.path for file in files) or not self.clone:
            return []
        return cloned_recipes(self.clone, files[0])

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
            self.is_direct = not self.multinode or bool(revision.under(SHARED_FOLDER))
        else:
            self.scripts = [path]


class _ArmJob(ResolvedJob):
    def __init__(self, revision: Revision, arm: Arm) -> None:
        super().__init__(revision, arm_rows(revision, arm))
        self._arm = arm

    @cached_property
    def starts(self) -> list[Start]:
        """The many arms of a config share one evaluation, unless a launcher may tell them apart."""
        starts = []
        for launcher in self._launchers:
            choice = branch_values(self.revision, launcher, self.rows[0])
            shared = _shared_start(self.revision, self._arm.config, launcher, choice)
            is_open = len(shared.scripts) > 1 or any(not found.certain for found in shared.trace.missing)
            starts.append(evaluate_launcher(self.revision, launcher, self.rows) if is_open else shared)
        return starts


def arm_job(revision: Revision, arm: Arm) -> ResolvedJob:
    """The same object each time, so that all who ask share its answers."""
    return _arm_jobs(revision, arm.config)[arm.keys]


@lru_cache(maxsize=1024)
def _arm_jobs(revision: Revision, config: Config) -> dict[KeyPath, ResolvedJob]:
    return {arm.keys: _ArmJob(revision, arm) for arm in config.all_arms}


@lru_cache(maxsize=512)
def _shared_start(revision: Revision, config: Config, launcher: Launcher, choice: object) -> Start:
    jobs = (job for job in _arm_jobs(revision, config).values() if job.rows)
    alike = (job for job in jobs if branch_values(revision, launcher, job.rows[0]) == choice)
    return evaluate_launcher(revision, launcher, [row for job in alike for row in job.rows])


def _distinct(runs: Iterable[JobRun]) -> list[JobRun]:
    """Equal environments give the very same run."""
    return list({id(run): run for run in runs}.values())
