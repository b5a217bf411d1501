"""What a rule judges: an arm with its resolved job, or a changed file that no config selects."""

import re
from collections.abc import Iterator
from functools import cached_property
from posixpath import basename

from sweepgate.checks.review.families import family
from sweepgate.checks.review.files import is_recipe
from sweepgate.checks.review.models import load_models
from sweepgate.core.findings import Finding, Location, human
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import GoldenSettings
from sweepgate.execution.job import RECIPE_SETTING, ResolvedJob, UnselectedFile, arm_job
from sweepgate.execution.runs import DRAFT_SETTING
from sweepgate.plan.configs.config import Arm
from sweepgate.plan.configs.schema import AGENTIC, RECIPE

_AGENTIC_PATH = re.compile(r"agentic[/.]|agentx")
_AGENTIC_CLIENT = re.compile(r"(?:agentic_srt|srt_agentic)\.sh")


class Subject:
    def __init__(self, revision: Revision, arm: Arm | None = None, file: str = "") -> None:
        self.revision = revision
        self.arm = arm
        self.file = file
        self.name = arm.config.key if arm else basename(file)
        self.settings = arm.settings if arm else {}
        self.engine = family(arm.config).engine if arm else None

    @cached_property
    def job(self) -> ResolvedJob:
        return arm_job(self.revision, self.arm) if self.arm else UnselectedFile(self.revision, self.file)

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
        if self.arm and (self.arm.scenario == AGENTIC or self.job.is_direct):
            return self.arm.scenario == AGENTIC
        commands = (recipe.get("benchmark", "command") for recipe in self.job.recipes)
        path = self.settings.get(RECIPE_SETTING, self.file)
        return bool(_AGENTIC_PATH.search(path)) or any(c and _AGENTIC_CLIENT.search(c.text) for c in commands)

    @property
    def declares_speculation(self) -> bool:
        """What the master says; only the recipe or script can tell for sure."""
        if DRAFT_SETTING in self.settings:
            return self.settings[DRAFT_SETTING] != "0"
        return self.arm is not None and self.arm.data.get("spec-decoding") not in (None, "none")

    @property
    def speculates(self) -> bool:
        """By the master's word, or by what reaches the server."""
        return self.declares_speculation or any(run.speculations for run in self.job.speculative_runs)

    def unreadable_recipe(self, rule: str, wanted: str) -> Iterator[Finding]:
        if self.arm and self.job.is_direct and not self.job.recipes:
            message = f"The {wanted} of `{self.name}` cannot be checked: no one recipe serves this arm."
            yield human(rule, message, self.arm.at(RECIPE), fix="Correct the reference, or add a variant.")
        elif self.arm and self.job.uses_recipe and not self.job.recipes:
            yield human(
                rule,
                f"The {wanted} of `{self.name}` cannot be checked: its recipe is not in this repository.",
                self.arm.config.at(),
                fix=f"Look it up in the recipe that {RECIPE_SETTING} names, or commit the recipe here.",
            )
