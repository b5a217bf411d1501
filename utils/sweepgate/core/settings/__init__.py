"""Policy as data. `configs/sweepgate.yaml` overrides the packaged defaults, which match InferenceX.

`sections.py` gives the type of each section, and a file in `defaults/` gives its values.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, error, human, note, warning
from sweepgate.core.revision import Revision
from sweepgate.core.scalars import as_boolean
from sweepgate.core.settings.sections import SECTIONS, SettingsGroup
from sweepgate.core.wording import did_you_mean
from sweepgate.core.yaml import Document, KeyPath, read_yaml, read_yaml_file

SETTINGS_PATH = "configs/sweepgate.yaml"
DEFAULTS = Path(__file__).parent / "defaults"
_NAMES = {kind: name for name, kind in SECTIONS.items()}
_RULE = "settings"
RULES = "rules"  # the one section that has no fixed fields
_LEVELS = ("error", "warning", "off")


S = TypeVar("S", bound=SettingsGroup)


class Settings:
    """`settings[ReuseSettings]` gives one section. Mappings are merged over the defaults; lists replace."""

    def __init__(self, overrides: Document | None = None) -> None:
        self._document = overrides or Document(SETTINGS_PATH, "")
        self._sections: dict[type[SettingsGroup], SettingsGroup] = {}
        self._overrides = {} if self._document.data is None else self._document.data
        if self._document.duplicates:
            raise BadFile.of(self._document.duplicates)
        if not isinstance(self._overrides, dict):
            raise self._fault("The settings must be a mapping of sections.", (), None)
        for name in self._overrides:
            if name not in (names := sorted([*SECTIONS, RULES])):
                fix = did_you_mean(str(name), names, f"The sections are: {', '.join(names)}.")
                raise self._fault(f"`{name}` is not a section of the settings.", (name,), fix)

    def __getitem__(self, kind: type[S]) -> S:
        if kind not in self._sections:
            self._sections[kind] = self._convert(kind, _NAMES[kind])
        return cast(S, self._sections[kind])

    @cached_property
    def rule_levels(self) -> dict[str, str]:
        levels = self._overrides.get(RULES) or {}
        if not isinstance(levels, dict):
            raise self._fault(
                "`rules` must map rule ids to levels.", (RULES,), "Write `<id>: warning` lines."
            )
        for rule, level in levels.items():
            if level not in _LEVELS:
                raise self._fault(
                    f"`rules.{rule}` has no level.", (RULES, rule), "Write error, warning or off."
                )
        return {str(rule): level for rule, level in levels.items()}

    def unknown_rules(self, known: Collection[str]) -> Iterator[Finding]:
        for rule in self.rule_levels:
            if rule not in known:
                fix = did_you_mean(rule, known, "docs/rules.md has the ids.")
                message = f"`{rule}` is not a rule whose level can be set."
                yield from self._fault(message, (RULES, rule), fix).findings

    def faults(self) -> list[Finding]:
        """What is wrong in any section of the file, used or not."""
        found: list[Finding] = []
        for name in self._overrides:
            try:
                _ = self.rule_levels if name == RULES else self[SECTIONS[name]]
            except BadFile as fault:
                found += fault.findings
        return found

    def _convert(self, kind: type[S], name: str) -> S:
        defaults = _defaults(name)
        try:
            return msgspec.convert(_merge(defaults, self._overrides.get(name) or {}), kind, strict=False)
        except msgspec.ValidationError as fault:
            cause, _, where = str(fault).partition(" - at `$")
            steps = re.findall(r"[\w-]+", where.partition("[...]")[0])
            keys: KeyPath = (name, *(int(step) if step.isdigit() else step for step in steps))
            fix = "Compare it with the defaults; docs/settings.md describes them."
            if unknown := re.search(r"unknown field `(.*)`", cause):
                keys, fix = (*keys, unknown[1]), did_you_mean(unknown[1], defaults, fix) or fix
            raise self._fault(f"`{'.'.join(map(str, keys))}`: {cause}.", keys, fix) from None

    def _fault(self, message: str, keys: KeyPath, fix: str | None) -> BadFile:
        return BadFile(message, self._document.at(*keys), fix=fix, rule=_RULE)


def load_settings(revision: Revision | None) -> Settings:
    """A revision's settings; without a revision, the packaged defaults."""
    return Settings() if revision is None else revision.once(_read)


def rule_levels(base: Revision) -> dict[str, str]:
    """Only a change's base has a say, so that a PR cannot excuse itself. Faulty settings excuse nothing."""
    try:
        return load_settings(base).rule_levels
    except BadFile:
        return {}


def graded(findings: Iterable[Finding], base: Revision) -> Iterator[Finding]:
    """The findings at the levels that the base gives their rules. A doubt never becomes an error."""
    levels = rule_levels(base)
    for finding in findings:
        level = levels.get(finding.rule)
        if level == "off":
            continue
        if level is None or finding.severity is note or (finding.severity is human and level == "error"):
            yield finding
        else:
            yield finding.as_severity(error if level == "error" else warning)


def read_settings_file(path: Path) -> Settings:
    """For scripts that are given files and no revision. Without the file, the defaults."""
    return Settings(read_yaml_file(path) if path.is_file() else None)


def _read(revision: Revision) -> Settings:
    return Settings(read_yaml(revision, SETTINGS_PATH))


@cache
def _defaults(name: str) -> Any:
    return read_yaml_file(DEFAULTS / f"{name}.yaml").data


def _merge(default: Any, override: Any) -> Any:
    if isinstance(default, dict) and isinstance(override, dict):
        return default | {key: _merge(default.get(key), value) for key, value in override.items()}
    if isinstance(default, bool) and as_boolean(override) is not None:
        return as_boolean(override)
    return override
