"""What a rule judges: an arm with the files it runs, or a changed file that no config selects."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from posixpath import basename

from sweepgate.checks.review.entries import family
from sweepgate.checks.review.files import SPECULATION, code_text, files_by_name, is_recipe, is_shell
from sweepgate.checks.review.models import load_models
from sweepgate.checks.review.recipe import Recipe, recipe_document, variants
from sweepgate.core.findings import Finding, Location, human
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings, GoldenSettings
from sweepgate.execution.jobs import ENTRY_SCRIPT, conventional_scripts, launchers
from sweepgate.execution.path import ExecutionPath
from sweepgate.execution.recipes import find_recipes
from sweepgate.plan.configs.config import Arm, Config
from sweepgate.plan.configs.schema import AGENTIC
from sweepgate.plan.expand import arm_rows

_RECIPE_SETTINGS = RECIPE_SETTING, EVAL_RECIPE_SETTING = "CONFIG_FILE", "EVAL_CONFIG_FILE"
DRAFT_SETTING = "DECODE_MTP_SIZE"  # the draft length of a multi-node arm that has no recipe
_AGENTIC_PATH = re.compile(r"agentic/|agentx")


class Subject:
    def __init__(self, revision: Revision, arm: Arm | None = None, file: str = "") -> None:
        self.revision = revision
        self.arm = arm
        self.file = file
        self.name = arm.config.key if arm else basename(file)
        self.settings = arm.settings if arm else {}
        self.multinode = bool(arm.config.data.get("multinode")) if arm else "multi_node/" in file
        self.engine = family(arm.config).engine if arm else None

    @property
    def at(self) -> Location:
        return self.arm.at() if self.arm else Location(self.file, 1)

    @cached_property
    def prefix(self) -> str:
        """The model prefix; empty if the name of an unselected file does not give it."""
        if self.arm:
            return family(self.arm.config).prefix
        if not is_recipe(self.file):
            return self.name.partition("_")[0]
        models, names = load_models(self.revision), load_settings(self.revision)[GoldenSettings].model_names
        names = {prefix: prefix for prefix in (models.by_prefix if models else ())} | names
        folders = [folder.replace("-", "") for folder in self.file.split("/")]
        named = (name for name in names if any(f.startswith(name.replace("-", "")) for f in folders))
        return names.get(max(named, key=len, default=""), "")

    @cached_property
    def agentic(self) -> bool:
        if self.arm and self.arm.scenario == AGENTIC:
            return True
        commands = (recipe.get("benchmark", "command") for recipe in self.recipes)
        path = self.settings.get(RECIPE_SETTING, self.file)
        return bool(_AGENTIC_PATH.search(path)) or any(c and "agentic_srt.sh" in c.text for c in commands)

    @property
    def declares_speculation(self) -> bool:
        """What the master says; only the recipe or script can tell for sure."""
        if DRAFT_SETTING in self.settings:
            return self.settings[DRAFT_SETTING] != "0"
        return self.arm is not None and self.arm.data.get("spec-decoding") not in (None, "none")

    @property
    def uses_recipe(self) -> bool:
        """Whether srt-slurm runs it. The same setting names llm-d's recipes, by file name alone."""
        return "/" in self.settings.get(RECIPE_SETTING, "") or is_recipe(self.file)

    @cached_property
    def recipes(self) -> list[Recipe]:
        """Those of throughput jobs. There is none if the recipe is in another repository."""
        if is_recipe(self.file):
            return variants(recipe_document(self.revision, self.file))
        return self._recipes(RECIPE_SETTING)

    @cached_property
    def eval_recipes(self) -> list[Recipe]:
        return self._recipes(EVAL_RECIPE_SETTING)

    @cached_property
    def launchers(self) -> list[str]:
        found = launchers(self.revision, self.arm.config.data["runner"]) if self.arm else []
        return list(dict.fromkeys(launcher.path for launcher in found))

    @cached_property
    def scripts(self) -> list[str]:
        """The benchmark script and, on several nodes, the helpers that start its servers and its client."""
        if not self.arm or self.uses_recipe:
            return [] if self.uses_recipe else [self.file]
        row = arm_rows(self.revision, self.arm)[0]
        usual = conventional_scripts(self.revision, row, row["runner"])[:1]
        if not self.multinode:
            fitting = [path for path in usual if self._fits(path)]
            return fitting or self._path.entry_scripts or usual
        return [
            *usual,
            *(path for entry in usual for path in _helpers(self.revision, entry, row["framework"])),
        ]

    def runs(self, path: str) -> bool:
        if is_recipe(path):
            return any(path == found for setting in _RECIPE_SETTINGS for found, _ in self._selection(setting))
        return path in (self.launchers if path.startswith("runners/") else self.scripts)

    def unreadable_recipe(self, rule: str, wanted: str) -> Iterator[Finding]:
        if self.arm and self.uses_recipe and not self.recipes:
            yield human(
                rule,
                f"The {wanted} of `{self.name}` cannot be checked: its recipe is not in this repository.",
                self.arm.config.at(),
                fix=f"Look it up in the recipe that {RECIPE_SETTING} names, or commit the recipe here.",
            )

    @property
    def _path(self) -> ExecutionPath:
        """Evaluating the launchers is slow, so it is left for when the usual names lead nowhere."""
        assert self.arm
        return _shared_path(self.revision, self.arm.config, _script_choice(self.arm))

    def _fits(self, script: str) -> bool:
        """A launcher may have a name of its own for a script that drafts, such as `_eagle3.sh`."""
        return not self.declares_speculation or bool(SPECULATION.search(code_text(self.revision, script)))

    def _recipes(self, setting: str) -> list[Recipe]:
        documents = ((recipe_document(self.revision, path), part) for path, part in self._selection(setting))
        return [recipe for document, selector in documents for recipe in variants(document, selector)]

    def _selection(self, setting: str) -> list[tuple[str, str | None]]:
        if not (self.uses_recipe and (value := self.settings.get(setting))):
            return []
        found = find_recipes(
            self.revision, load_settings(self.revision)[ExecutionSettings], setting, value, ()
        )
        if not found[0].path and basename(found[0].name) in self.revision.once(files_by_name):
            found = [recipe for recipe in self._path.recipes if recipe._replace(path=None) == found[0]]
        return [(recipe.path, recipe.selector) for recipe in found if recipe.path]


def _script_choice(arm: Arm) -> tuple[str, object]:
    return arm.scenario, arm.data.get("spec-decoding")


@lru_cache(maxsize=64)
def _shared_path(revision: Revision, config: Config, choice: tuple[str, object]) -> ExecutionPath:
    arms = (arm for arm in config.arms if _script_choice(arm) == choice)
    return ExecutionPath(revision, [[row for arm in arms for row in arm_rows(revision, arm)]])


def _helpers(revision: Revision, entry: str, framework: str) -> Iterator[str]:
    """The scripts of the folder that a multi-node script submits from, less the servers of other engines."""
    code = code_text(revision, entry)
    for path in filter(is_shell, revision.under("benchmarks/multi_node")):
        folder, name = path.split("/")[-2:]
        other_engine = name.startswith("server_") and name[7:-3] not in framework.split("-")
        if path.count("/") == 3 and re.search(rf"/{re.escape(folder)}[/\"]", code) and not other_engine:
            yield from [] if ENTRY_SCRIPT.fullmatch(name) else [path]
