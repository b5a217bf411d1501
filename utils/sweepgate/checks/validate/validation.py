"""What a rule of `validate` is given. What several rules need is worked out once, on first use."""

from dataclasses import dataclass
from functools import cached_property

from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile, Refused
from sweepgate.core.findings import Finding, errors_in
from sweepgate.core.git import Commit
from sweepgate.core.settings import Settings, load_settings
from sweepgate.core.settings.sections import RepositorySettings
from sweepgate.plan.append_only import is_append_only
from sweepgate.plan.changelog.diff import ChangelogDiff, diff_changelogs
from sweepgate.plan.changelog.entries import Entry, entry_faults
from sweepgate.plan.changelog.rules import PullContext
from sweepgate.plan.configs.catalog import Catalog, load_configs
from sweepgate.plan.configs.check import config_findings
from sweepgate.plan.model import Plan, PlanFlags, selected_keys, unknown_key_findings
from sweepgate.plan.rules import checked_plan


@dataclass(frozen=True)
class Validation:
    """A change, and what is known of its PR."""

    change: Change
    pull: PullContext
    labels: tuple[str, ...] = ()
    title: str | None = None
    trunk: Commit | None = None  # where a stacked change left the default branch
    notes: bool = False  # also look for, and show, the faults that the base already had

    @cached_property
    def diff(self) -> ChangelogDiff:
        """Of the changelog. Raises `BadFile` if it changes and cannot be cut into entries."""
        diff = diff_changelogs(self.change.before, self.change.head)
        if not diff.same_bytes:
            diff.after.require_readable()
        return diff

    @cached_property
    def label_settings(self) -> RepositorySettings:
        try:
            return load_settings(self.change.head)[RepositorySettings]
        except BadFile:
            return Settings()[RepositorySettings]  # A rule reports the fault.

    @cached_property
    def planned(self) -> tuple[Plan | None, list[Finding]]:
        """The plan of the sound new entries, if there can be one, and what is wrong with planning them."""
        try:
            return _plan(self)
        except Refused as fault:
            return None, fault.findings


def _plan(validation: Validation) -> tuple[Plan | None, list[Finding]]:
    change, catalog = validation.change, load_configs(validation.change.head)
    flags = PlanFlags.of_labels(validation.labels, validation.label_settings)
    sound = [
        entry
        for entry in validation.diff.added
        if not (entry_faults(entry) or any(unknown_key_findings(entry, catalog)))
    ]
    try:
        return checked_plan(change, flags, sound)
    except BadFile as fault:
        if is_append_only(sound):
            raise
        # Faulty configs must not hide what is wrong with the entries that name none of them.
        others = [entry for entry in sound if _names_sound_configs(entry, catalog)]
        try:
            return None, [*fault.findings, *checked_plan(change, flags, others)[1]]
        except Refused as another:
            return None, [*fault.findings, *another.findings]


def _names_sound_configs(entry: Entry, catalog: Catalog) -> bool:
    return not any(
        errors_in(config_findings(catalog[key], catalog)) for key in selected_keys([entry], catalog)
    )
