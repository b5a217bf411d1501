"""What a review looks at: only what the change touches."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from copy import copy
from datetime import date
from functools import cached_property
from typing import NamedTuple, TypeVar

from sweepgate.checks.review.checks import Evidence
from sweepgate.checks.review.files import ChangedFile, can_run, changed_files, is_recipe, running_files
from sweepgate.checks.review.subject import Subject
from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, human
from sweepgate.core.layout import MASTER_PATH
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings, ReviewSettings
from sweepgate.execution.candidates import arms_running, changed_statements
from sweepgate.execution.job import RECIPE_SETTING, ResolvedJob, arm_job
from sweepgate.execution.reach import reached_configs
from sweepgate.execution.runs import library_can_shape_runs, scripts_that_test
from sweepgate.execution.servers import SERVER
from sweepgate.execution.source_text import is_shell, is_yaml, without_comments
from sweepgate.execution.speculation import SPECULATION
from sweepgate.plan.configs.catalog import changed_keys, load_configs
from sweepgate.plan.configs.config import Arm, Config
from sweepgate.plan.recipes import SHARED_FOLDER

T = TypeVar("T")

_BENCHMARK_SCRIPT = re.compile(r"benchmarks/(?!.*speedbench/).*?(?<=/)[^/_]+_[a-z]+\d+_[^/]+\.sh")


class ReviewRequest(NamedTuple):
    """What is known of a change besides its files."""

    pr: int | None = None
    title: str | None = None
    day: date | None = None  # of the review; by default, today
    trunk: Revision | None = None  # where the change left the default branch, if not at its merge base
    with_notes: bool = False  # also search outside the change


class Scope:
    def __init__(
        self, change: Change, request: ReviewRequest | None = None, keys: list[str] | None = None
    ) -> None:
        """With `keys`, those configs are in scope, changed or not, and nothing else is."""
        self.change = change
        self.request = request or ReviewRequest()
        self.policy = change.base  # has the settings, MODELS.md and the curves
        self.day = self.request.day or date.today()
        self._keys = keys
        self._suspects: Collection[str] | None = None

    @property
    def is_of_configs(self) -> bool:
        """Whether it holds some configs as they are, rather than what a change does to them."""
        return self._keys is not None

    @cached_property
    def settings(self) -> ReviewSettings:
        return load_settings(self.policy)[ReviewSettings]

    @cached_property
    def configs(self) -> list[Config]:
        """Those that are new, or that differ once parsed."""
        catalog = load_configs(self.change.head)
        keys = changed_keys(self.change.before, self.change.head) if self._keys is None else self._keys
        return [catalog[key] for key in keys if key in catalog]

    @cached_property
    def files(self) -> list[ChangedFile]:
        return changed_files(self.change)

    @property
    def touched_scripts(self) -> list[str]:
        """The scripts, recipes, launchers and workflows that are added, edited or deleted."""
        return [path for path in self.change.paths if can_run(path) and not MASTER_PATH.fullmatch(path)]

    @cached_property
    def subjects(self) -> list[Subject]:
        """The arms of changed configs, those whose script or recipe changed, and files that nothing runs."""
        before, head = self.change.before, self.change.head
        arms, unselected = [arm for config in self.configs for arm in _readable_arms(config)], []
        if self._keys is None:
            for file in filter(_is_benchmark_edit, self.files):
                found = arms_running(head, file.path)
                arms += (arm for arm in found if not self._keeps_its_variants(arm))
                if not found:
                    unselected.append(Subject(head, file=file.path))
            for path in self.change.paths:
                if is_recipe(path) and path not in head.entries:
                    arms += arms_running(head, path, files=before)
        return [Subject(head, arm) for arm in _by_place(arms).values()] + unselected

    def _keeps_its_variants(self, arm: Arm) -> bool:
        """An edit to one variant of a bundle does not answer for the arms that select the others."""
        job = arm_job(self.change.head, arm)
        if not job.is_direct:
            return False
        with suppress(BadFile):
            old, new = (
                [recipe.data for recipe in (*each.recipes, *each.eval_recipes)]
                for each in (ResolvedJob(self.change.before, job.rows), job)
            )
            return old == new
        return False

    @cached_property
    def reached_subjects(self) -> list[Subject]:
        """Further arms, which a change to a launcher, the library or a helper reaches."""
        arms = _by_place(arm for arms in self.reached_arms.values() for arm in arms)
        return [Subject(self.change.head, arm) for arm in arms.values()]

    @cached_property
    def reached_arms(self) -> dict[str, list[Arm]]:
        """By each changed script or deleted file, the arms that it reaches and that are no subjects yet."""
        if self.is_of_configs:
            return {}
        own = _by_place(subject.arm for subject in self.subjects if subject.arm)
        configs = {arm.config for arm in own.values()}
        whole = [config.key for config in configs if _by_place(config.arms).keys() <= own.keys()]
        paths = [path for path in self.change.paths if _can_shape_jobs(self.change, path)]
        catalog, reached = load_configs(self.change.head), reached_configs(self.change, paths, without=whole)
        arms = {
            path: [
                arm
                for key in keys
                for arm in _told_apart(self.change.head, path, _readable_arms(catalog[key]))
            ]
            for path, keys in reached.items()
        }
        library = load_settings(self.change.head)[ExecutionSettings].library
        if library in self.change.paths and library not in paths:
            scripts = scripts_that_test(self.change.head, changed_statements(self.change, library))
            arms[library] = [arm for script in scripts for arm in arms_running(self.change.head, script)]
        return {path: [arm for arm in found if arm.identity not in own] for path, found in arms.items()}

    @cached_property
    def earlier(self) -> "Scope":
        """The same configs as they were before the change."""
        keys = [config.key for config in self.configs] + [s.name for s in self.subjects if s.arm]
        change = Change(self.change.base, self.change.before, self.change.before)
        return Scope(change, self.request, list(dict.fromkeys(keys)))

    def whole_head(self) -> "Scope":
        """Every config and file of the head, as if all were new."""
        whole = Scope(self.change, self.request, load_configs(self.change.head).keys)
        whole.files = [ChangedFile(self.change, path, None) for path in running_files(self.change.head)]
        return whole

    def for_faults_of(self, names: Collection[str]) -> "Scope":
        """The same scope, in which `each_subject` looks only for faults, in subjects of these names."""
        part = copy(self)
        part._suspects = names
        return part

    def as_before(self, config: Config) -> Config | None:
        catalog = load_configs(self.change.before)
        with suppress(BadFile):
            if config.key in catalog and catalog[config.key].block.data:
                return catalog[config.key]
        return None

    def each_config(self, judge: Callable[["Scope", Config], Iterable[Evidence]]) -> Iterator[Evidence]:
        yield from _unreadable(load_configs(self.change.head).unreadable)
        yield from self.each(self.configs, judge)

    def unreadable_configs(self) -> Iterator[Evidence]:
        return self.each_config(_require_arms)

    def each_subject(self, judge: Callable[["Scope", Subject], Iterable[Evidence]]) -> Iterator[Evidence]:
        yield from self.unreadable_configs()
        yield from self.each(filter(self._is_suspect, self.subjects), judge)
        for subject in filter(self._is_suspect, self.reached_subjects):
            yield from self._new_evidence(subject, judge)

    def each(
        self, items: Iterable[T], judge: Callable[["Scope", T], Iterable[Evidence]]
    ) -> Iterator[Evidence]:
        """A file that cannot be read leaves its item to a person, and the others are still judged."""
        for item in items:
            try:
                yield from judge(self, item)
            except BadFile as fault:
                yield from _unreadable(fault.findings)

    def _is_suspect(self, subject: Subject) -> bool:
        return self._suspects is None or subject.name in self._suspects

    def _new_evidence(
        self, subject: Subject, judge: Callable[["Scope", Subject], Iterable[Evidence]]
    ) -> list[Evidence]:
        """A change to a shared file does not answer for what was already wrong with the arms it reaches."""
        assert subject.arm
        evidence = list(self.each([subject], judge))
        if not any(self._suspects is None or isinstance(item, Finding) for item in evidence):
            return []
        earlier = self.as_before(subject.arm.config)
        arms = [arm for arm in _readable_arms(earlier) if arm.keys == subject.arm.keys] if earlier else []
        old = set(map(_gist, self.each((Subject(self.change.before, arm) for arm in arms), judge)))
        return [item for item in evidence if _gist(item) not in old]


def _gist(item: Evidence) -> object:
    """Without its place, which an edit moves."""
    return (item.severity, item.message) if isinstance(item, Finding) else item


def _can_shape_jobs(change: Change, path: str) -> bool:
    """Whether a resolved job, which is all that the rules read of an arm, evaluates what changed."""
    if path not in change.head.entries or path.startswith(f"{SHARED_FOLDER}/"):
        return is_shell(path) or is_yaml(path)
    if path == load_settings(change.head)[ExecutionSettings].library and path in change.before.entries:
        return library_can_shape_runs(change.head, changed_statements(change, path))
    if path.startswith("benchmarks/multi_node/") and not _stands_alone(path):
        # Each script of the nodes is read by itself, and only for its servers and its client.
        code = without_comments(change.before.search_text(path) + change.head.search_text(path))
        clients = (*load_settings(change.base)[ReviewSettings].client_calls, "USE_CHAT_TEMPLATE")
        is_read = SERVER.search(code) or SPECULATION.search(code) or any(name in code for name in clients)
        return is_shell(path) and bool(is_read)
    return is_shell(path)


def _told_apart(head: Revision, path: str, arms: list[Arm]) -> list[Arm]:
    """A launcher hands on a config's recipes alike, unless it names one. Reading them all takes seconds."""
    if not (path.startswith("runners/") and path in head.entries):
        return arms
    kinds: dict[object, Arm] = {}
    for arm in arms:
        folder, name = posixpath.split(arm.settings.get(RECIPE_SETTING, "").partition(":")[0])
        is_alike = folder and name.rpartition(".")[0] not in head.search_text(path)
        settings = frozenset((arm.settings | {RECIPE_SETTING: folder}).items())
        workload = arm.scenario, arm.item.get("isl"), arm.item.get("osl"), arm.data.get("spec-decoding")
        kinds.setdefault((workload, settings) if is_alike else arm.keys, arm)
    return list(kinds.values())


def _readable_arms(config: Config) -> list[Arm]:
    try:
        return config.arms
    except BadFile:
        return []  # `each_subject` reports it


def _by_place(arms: Iterable[Arm]) -> dict[object, Arm]:
    return {arm.identity: arm for arm in arms}


def _require_arms(_: Scope, config: Config) -> list[Evidence]:
    config.arms  # noqa: B018 - raises BadFile if they cannot be read
    return []


def _unreadable(faults: Iterable[Finding]) -> Iterator[Finding]:
    return (fault.as_severity(human) for fault in faults)


def _stands_alone(path: str) -> bool:
    return is_recipe(path) or _BENCHMARK_SCRIPT.fullmatch(path) is not None


def _is_benchmark_edit(file: ChangedFile) -> bool:
    return _stands_alone(file.path) and without_comments(file.text) != without_comments(file.old_text)
