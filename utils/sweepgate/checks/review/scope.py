"""What a review looks at: only what the change touches."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date
from functools import cached_property
from typing import NamedTuple, TypeVar

from sweepgate.checks.review.checks import Evidence
from sweepgate.checks.review.files import ChangedFile, can_run, changed_files, is_recipe, running_files
from sweepgate.checks.review.subject import Subject
from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, human
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ReviewSettings
from sweepgate.execution.engines import INJECTOR, SETS_KNOB
from sweepgate.execution.reach import reached_configs
from sweepgate.execution.reach_search import arms_running, changed_statements
from sweepgate.execution.runs import shapes_servers
from sweepgate.execution.source_text import is_shell, without_comments
from sweepgate.plan.configs.catalog import MASTER_PATH, changed_keys, load_configs
from sweepgate.plan.configs.config import Arm, Config

T = TypeVar("T")

_BENCHMARK_SCRIPT = re.compile(r"benchmarks/(?!.*speedbench/).*?(?<=/)[^/_]+_[a-z]+\d+_[^/]+\.sh")
_ABOUT_SPECULATION = re.compile(r"spec_|mtp|draft|accept|golden|thinking|chat.template|--dsv4", re.IGNORECASE)
_SETS_DRAFTING = re.compile(r"(?:SPEC|DRAFT|MTP|ACCEPT|THINKING|EVAL_ONLY|\bSGLANG_|\bTLLM_)\w*=")
_MESSAGE = re.compile(r'echo "[^"]*"(?: >&2)?')
_ROUTES = re.compile(rf"_node/(?!.*recipes/)|_mtp|{INJECTOR.pattern}")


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
                arms += (found := arms_running(head, file.path))
                if not found:
                    unselected.append(Subject(head, file=file.path))
            for path in self.change.paths:
                if is_recipe(path) and path not in head.entries:
                    arms += arms_running(head, path, files=before)
        return [Subject(head, arm) for arm in _by_place(arms).values()] + unselected

    @cached_property
    def reached_subjects(self) -> list[Subject]:
        """Further arms, which a change to a launcher, the library or a helper reaches."""
        paths = self.touched_scripts if self._keys is None else []
        shared = [path for path in paths if _may_move_verdicts(ChangedFile(self.change, path, path))]
        keys = dict.fromkeys(key for keys in reached_configs(self.change, shared).values() for key in keys)
        catalog = load_configs(self.change.head)
        arms = _by_place(arm for key in keys for arm in _readable_arms(catalog[key]))
        judged = _by_place(subject.arm for subject in self.subjects if subject.arm)
        return [Subject(self.change.head, arm) for place, arm in arms.items() if place not in judged]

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
        yield from self.each(self.subjects, judge)
        for subject in self.reached_subjects:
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

    def _new_evidence(
        self, subject: Subject, judge: Callable[["Scope", Subject], Iterable[Evidence]]
    ) -> list[Evidence]:
        """A change to a shared file does not answer for what was already wrong with the arms it reaches."""
        assert subject.arm
        if not (evidence := list(self.each([subject], judge))):
            return []
        earlier = self.as_before(subject.arm.config)
        arms = [arm for arm in _readable_arms(earlier) if arm.keys == subject.arm.keys] if earlier else []
        old = set(map(_gist, self.each((Subject(self.change.before, arm) for arm in arms), judge)))
        return [item for item in evidence if _gist(item) not in old]


def _gist(item: Evidence) -> object:
    """Without its place, which an edit moves."""
    return (item.severity, item.message) if isinstance(item, Finding) else item


def _may_move_verdicts(file: ChangedFile) -> bool:
    """Judging all that a shared script reaches takes seconds, so its edit must bear on the rules."""
    if not is_shell(file.path) or _stands_alone(file.path):
        return False
    removed = "\n".join(file.removed)
    edited = "\n".join(line for line in (*file.added.values(), *file.removed) if not _MESSAGE.fullmatch(line))
    if file.path.startswith("runners/"):
        # A launcher mentions speculation whenever it gains a branch for a new config, so that says nothing.
        bears = bool(_ROUTES.search(removed))
    else:
        bears = shapes_servers(edited) or bool(_ABOUT_SPECULATION.search(edited))
    if bears or _SETS_DRAFTING.search(edited):
        return True
    # The edit may be to the conditions under which acceptance is pinned.
    pins = SETS_KNOB.search(file.text + file.old_text)
    return bool(pins and SETS_KNOB.search(changed_statements(file.change, file.path)))


def _readable_arms(config: Config) -> list[Arm]:
    try:
        return config.arms
    except BadFile:
        return []  # `each_subject` reports it


def _by_place(arms: Iterable[Arm]) -> dict[object, Arm]:
    return {(arm.config.key, arm.keys): arm for arm in arms}


def _require_arms(_: Scope, config: Config) -> list[Evidence]:
    config.arms  # noqa: B018 - raises BadFile if they cannot be read
    return []


def _unreadable(faults: Iterable[Finding]) -> Iterator[Finding]:
    return (fault.as_severity(human) for fault in faults)


def _stands_alone(path: str) -> bool:
    return is_recipe(path) or _BENCHMARK_SCRIPT.fullmatch(path) is not None


def _is_benchmark_edit(file: ChangedFile) -> bool:
    return _stands_alone(file.path) and without_comments(file.text) != without_comments(file.old_text)
