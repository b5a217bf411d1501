"""Whether a job can start at all."""

import posixpath
import re
from collections.abc import Iterator
from difflib import get_close_matches

from sweepgate.checks.jobs.faults import ArmFault, JudgedArm
from sweepgate.checks.review.checks import Passed
from sweepgate.core.findings import Location, error, human, warning
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.core.wording import quoted
from sweepgate.execution.job import RECIPE_SETTING, ResolvedJob
from sweepgate.execution.recipes import Recipe, RecipeFile, places_of, read_recipes
from sweepgate.execution.source_text import files_called, is_yaml
from sweepgate.execution.starts import AbsentScript, Start, missing_scripts, sought_scripts

RULE = "missing-script"
_OWN_SCRIPT = re.compile(r"workspace\}?/(benchmarks/[\w./-]+\.sh)\b", re.IGNORECASE)
_SLIP = 0.97  # how alike two paths are when one is a slip for the other


def judge_start(judged: JudgedArm) -> Iterator[ArmFault | Passed]:
    job = judged.job
    faults = [fault for start in job.starts for fault in _launcher_faults(judged, start)]
    faults += _recipe_faults(judged)
    faults += (fault for recipe in job.recipes + job.eval_recipes for fault in _client_faults(judged, recipe))
    faults = faults or [*_script_faults(judged), *_disagreement(judged)]
    yield from faults
    if not faults and (job.started_scripts or job.recipes):
        yield Passed(f"`{judged.key}` has its {'recipes' if job.recipes else 'scripts'}.")


def _launcher_faults(judged: JudgedArm, start: Start) -> Iterator[ArmFault]:
    revision, path, runner = judged.revision, start.launcher.path, judged.field_at("runner")
    if start.launcher.guessed:
        return
    if not revision.exists(path):
        # A tree with no launcher at all starts its jobs in some other way.
        if any(other.startswith("runners/launch_") for other in revision.entries):
            predicate = f"runs on a node whose launcher, `{path}`, does not exist"
            yield judged.fault(error, RULE, predicate, runner, Location(path), fix=_nearest(revision, path))
        return
    sought = sought_scripts(revision, start)
    missing = missing_scripts(revision, start.trace)
    idle = not (start.scripts or judged.job.uses_recipe)
    for found in missing:
        # Even on an undecided branch, it is all that the launcher could have run.
        if found.certain or (idle and len(missing) == 1 and found.is_named):
            yield _missing(judged, found, sought, in_launcher=True)
        elif idle:
            predicate = f"may need `{found.name}`, which does not exist"
            yield judged.fault(human, RULE, predicate, runner, found.at, fix="Check what the launcher runs.")
    if start.failure and not missing:
        if sought and idle:
            yield _missing(judged, AbsentScript(start.failure, sought[0], True), sought, in_launcher=True)
        else:
            predicate = f"cannot start: {path} always fails here for it"
            fix = "Give the launcher a branch for this model, precision and framework."
            yield judged.fault(error, RULE, predicate, start.failure, judged.arm.config.at(), fix=fix)


def _missing(judged: JudgedArm, found: AbsentScript, sought: list[str], *, in_launcher: bool) -> ArmFault:
    others = [path for path in sought if path != found.name]
    predicate = f"{'runs' if in_launcher else 'needs'} `{found.name}`, which does not exist"
    if others:
        predicate += f"; nor does {quoted(others)}"
    places = [found.at, judged.arm.config.at()]
    if in_launcher and not found.name.startswith("runners/"):
        places.reverse()  # the launcher builds the name from the config's fields
    fault = judged.fault(error, RULE, predicate, *places, fix=_nearest(judged.revision, found.name))
    return fault._replace(cause=found.name)


def _script_faults(judged: JudgedArm) -> Iterator[ArmFault]:
    job = judged.job
    if job.uses_recipe or judged.proof is not error:
        return
    for run in [job.first_run(script) for script in job.scripts[:1]] if job.multinode else judged.runs:
        missing = [found for found in run.missing if found.certain]
        for found in missing:
            yield _missing(judged, found, [], in_launcher=False)
        if run.failure and not missing:
            predicate = "cannot start: its script fails here, before any server runs"
            fix = "Give the script a branch for this arm, or correct the arm."
            yield judged.fault(error, RULE, predicate, run.failure, judged.arm.at(), fix=fix)


def _disagreement(judged: JudgedArm) -> Iterator[ArmFault]:
    chosen = {start.scripts[0]: start.launcher.path for start in judged.job.starts if len(start.scripts) == 1}
    if len({judged.revision.real_path(script) for script in chosen}) > 1:
        choices = "; ".join(f"{launcher} runs `{script}`" for script, launcher in chosen.items())
        predicate = f"runs another script depending on the node that takes it: {choices}"
        fix = "Make the launchers agree, or use a label of one cluster."
        launcher = Location(next(reversed(chosen.values())), 1)
        yield judged.fault(warning, RULE, predicate, judged.field_at("runner"), launcher, fix=fix)


def _recipe_faults(judged: JudgedArm) -> Iterator[ArmFault]:
    revision, job = judged.revision, judged.job
    for file in absent_recipes(job):
        if path := _expected_place(job, file):
            yield missing_recipe(judged, file, path)
        elif job.clone and file.setting == RECIPE_SETTING:
            predicate = f"names the recipe `{file.name}`, which `{job.clone.name}` lacks too"
            at, launcher = judged.arm.setting_at(file.setting), Location(job.launchers[0], 1)
            severity, fix = error if job.clone.is_pinned else warning, _nearest(job.clone.commit, file.name)
            yield judged.fault(severity, RULE, predicate, at, launcher, fix=fix)
    # The rules for configs say which variants an `srt-recipe` may select.
    for file in job.recipe_files if job.uses_recipe and not job.is_direct else ():
        if file.path and file.selector and not read_recipes(revision, file.path, file.selector):
            predicate = f"selects `{file.selector}`, which `{file.path}` does not hold"
            at, fix = judged.arm.setting_at(file.setting), "Correct the name or index after the colon."
            yield judged.fault(error, RULE, predicate, at, Location(file.path, 1), fix=fix)


def _client_faults(judged: JudgedArm, recipe: Recipe) -> Iterator[ArmFault]:
    """A recipe may run a script of this repository, from wherever the workspace is mounted."""
    for command in filter(None, (recipe.get(part, "command") for part in ("benchmark", "post_eval"))):
        for path in _OWN_SCRIPT.findall(command.text):
            if not judged.revision.exists(path):
                yield _missing(judged, AbsentScript(command.at, path, certain=True), [], in_launcher=False)


def missing_recipe(judged: JudgedArm, file: RecipeFile, path: str) -> ArmFault:
    which = "which" if path == file.name else f"but `{path}`"
    predicate = f"names the recipe `{file.name}`, {which} does not exist"
    at, fix = judged.arm.setting_at(file.setting), _nearest(judged.revision, path)
    launcher = Location(judged.job.launchers[0], 1) if judged.job.launchers else judged.arm.config.at()
    return judged.fault(error, RULE, predicate, at, launcher, fix=fix)._replace(cause=path)


def absent_recipes(job: ResolvedJob) -> list[RecipeFile]:
    """Those that none of the label's launchers finds, in this repository or in the clone that it makes."""
    found = {file.setting for file in job.recipe_files if file.path or job.clone_with(file)}
    return [file for file in job.recipe_files if file.setting not in found]


def recipe_places(job: ResolvedJob, file: RecipeFile) -> list[str]:
    copies = {copy for start in job.starts for copy in start.trace.copies}
    return places_of(load_settings(job.revision)[ExecutionSettings], file.name, copies)


def _expected_place(job: ResolvedJob, file: RecipeFile) -> str | None:
    """Where the recipe ought to be, if it is this repository's to supply. Else a clone may hold it."""
    if job.is_direct:
        return file.name
    revision, places = job.revision, recipe_places(job, file)
    for path in places:
        if posixpath.dirname(path) in revision.once(_recipe_folders):
            return path
    if file.setting == RECIPE_SETTING and not any(start.fetches for start in job.starts):
        namesakes = files_called(revision, posixpath.basename(file.name))
        return next((path for path in places if get_close_matches(path, namesakes, 1, _SLIP)), None)
    return None


def _recipe_folders(revision: Revision) -> set[str]:
    """The folders that hold recipes themselves."""
    tops = tuple(load_settings(revision)[ExecutionSettings].recipe_folders)
    return {posixpath.dirname(path) for path in revision.entries if path.startswith(tops) and is_yaml(path)}


def _nearest(revision: Revision, path: str) -> str:
    """The same name in another folder comes first; then, in this folder, a longer form or a like name."""
    folder, name = posixpath.split(path)
    guesses = get_close_matches(path, files_called(revision, name), 1, 0)
    beside = [posixpath.basename(other) for other in revision.entries if posixpath.dirname(other) == folder]
    longer = [other for other in beside if other.startswith(posixpath.splitext(name)[0])]
    alike = get_close_matches(name, longer, 1, 0) or get_close_matches(name, beside, 1)
    guesses += [posixpath.join(folder, other) for other in alike]
    return f"Add it, or correct the name. The nearest file is `{guesses[0]}`." if guesses else "Add it."
