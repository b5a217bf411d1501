"""What a review looks at: only what the change touches."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date
from functools import cached_property
from posixpath import basename
from typing import NamedTuple, TypeVar

from sweepgate.checks.golden.engines import INJECT, INJECTOR
from sweepgate.checks.review.checks import Evidence
from sweepgate.checks.review.entries import keys_mentioning
from sweepgate.checks.review.files import (
    ChangedFile,
    can_run,
    changed_files,
    is_recipe,
    is_shell,
    running_files,
    without_comments,
)
from sweepgate.checks.review.subject import DRAFT_SETTING, Subject
from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, human
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ReviewSettings
from sweepgate.plan.configs.catalog import MASTER_PATH, changed_keys, load_configs
from sweepgate.plan.configs.config import Config

T = TypeVar("T")

_BENCHMARK_SCRIPT = re.compile(r"benchmarks/(?!.*speedbench/).*?(?<=/)[^/_]+_[a-z]+\d+_[^/]+\.sh")
_ABOUT_SPECULATION = re.compile(r"specul|mtp|accept|_acc_|golden|chat.template|--dsv4", re.IGNORECASE)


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

    @cached_property
    def settings(self) -> ReviewSettings:
        return load_settings(self.policy)[ReviewSettings]

    @cached_property
    def entries(self) -> list[Config]:
        """The master entries that are new, or that differ once parsed."""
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
        """The arms of changed entries, other arms that run a changed file, and files that nothing runs."""
        subjects = [subject for config in self.entries for subject in self._arms(config)]
        edited = self._edited(_is_benchmark_edit)
        subjects += self._other_arms_running(edited) + self._arms_that_lose_a_recipe()
        unselected = [path for path in edited if not any(subject.runs(path) for subject in subjects)]
        return subjects + [Subject(self.change.head, file=path) for path in unselected]

    @cached_property
    def sharers(self) -> list[Subject]:
        """Further arms, whose launcher or shared script changes how it treats speculation."""
        return self._other_arms_running(self._edited(_is_speculation_edit))

    @cached_property
    def earlier(self) -> "Scope":
        """The same configs as they were before the change."""
        keys = [config.key for config in self.entries] + [
            s.name for s in self.subjects + self.sharers if s.arm
        ]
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

    def each_entry(self, judge: Callable[["Scope", Config], Iterable[Evidence]]) -> Iterator[Evidence]:
        yield from _unreadable(load_configs(self.change.head).unreadable)
        yield from self.each(self.entries, judge)

    def each_subject(self, judge: Callable[["Scope", Subject], Iterable[Evidence]]) -> Iterator[Evidence]:
        yield from self.each_entry(_require_arms)
        yield from self.each(self.subjects, judge)

    def each(
        self, items: Iterable[T], judge: Callable[["Scope", T], Iterable[Evidence]]
    ) -> Iterator[Evidence]:
        """A file that cannot be read leaves its item to a person, and the others are still judged."""
        for item in items:
            try:
                yield from judge(self, item)
            except BadFile as fault:
                yield from _unreadable(fault.findings)

    def _edited(self, counts: Callable[[ChangedFile], bool]) -> list[str]:
        return [file.path for file in self.files if counts(file)] if self._keys is None else []

    def _other_arms_running(self, paths: list[str]) -> list[Subject]:
        return [subject for subject in self._other_arms_naming(paths) if any(map(subject.runs, paths))]

    def _arms_that_lose_a_recipe(self) -> list[Subject]:
        change = self.change
        gone = [path for path in change.paths if is_recipe(path) and path not in change.head.entries]
        return [
            subject
            for subject in self._other_arms_naming(gone if self._keys is None else [])
            if any(map(Subject(change.before, subject.arm).runs, gone))
        ]

    def _other_arms_naming(self, paths: list[str]) -> Iterator[Subject]:
        keys = {key for path in paths for key in self._possible_users(path)}
        catalog, known = load_configs(self.change.head), {config.key for config in self.entries}
        return (subject for key in sorted(keys - known) for subject in self._arms(catalog[key]))

    def _possible_users(self, path: str) -> list[str]:
        """By names and raw text alone, as evaluating every config's launchers would take seconds."""
        if is_recipe(path):
            return keys_mentioning(self.change.head, basename(path))
        if _stands_alone(path):
            words = re.split("[_-]", basename(path).removesuffix(".sh"))
            return keys_mentioning(self.change.head, *words, "agentic" if "/agentic/" in path else "")
        return keys_mentioning(self.change.head, INJECT if path.startswith("runners/") else DRAFT_SETTING)

    def _arms(self, config: Config) -> list[Subject]:
        try:
            return [Subject(self.change.head, arm) for arm in config.arms]
        except BadFile:
            return []  # `each_subject` reports it


def _require_arms(_: Scope, config: Config) -> list[Evidence]:
    config.arms  # noqa: B018 - raises BadFile if they cannot be read
    return []


def _unreadable(faults: Iterable[Finding]) -> Iterator[Finding]:
    return (fault.as_severity(human) for fault in faults)


def _stands_alone(path: str) -> bool:
    return is_recipe(path) or _BENCHMARK_SCRIPT.fullmatch(path) is not None


def _is_benchmark_edit(file: ChangedFile) -> bool:
    return _stands_alone(file.path) and without_comments(file.text) != without_comments(file.old_text)


def _is_speculation_edit(file: ChangedFile) -> bool:
    if file.path.startswith("runners/"):
        before, after = (INJECTOR.search(without_comments(text)) for text in (file.old_text, file.text))
        return bool(before and not after)
    shared = is_shell(file.path) and "multi_node/" in file.path and not _stands_alone(file.path)
    return shared and any(map(_ABOUT_SPECULATION.search, (*file.added.values(), *file.removed)))
