"""The changelog entries that a run carries."""

from dataclasses import dataclass, field
from typing import Any

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, Location, warning
from sweepgate.core.settings.sections import NameSettings
from sweepgate.results.artifacts.folder import ArtifactFolder
from sweepgate.results.artifacts.layout import CHANGELOG
from sweepgate.results.artifacts.values import as_flag, as_text
from sweepgate.results.database.records import ChangelogEntry, RunInfo
from sweepgate.results.database.writing import UNKNOWN_REF


@dataclass(frozen=True)
class RunChangelog:
    entries: list[ChangelogEntry] = field(default_factory=list)
    append_only: bool | None = None
    evals_only: bool = False  # every entry is, so any benchmark rows are not to be published

    def findings(self) -> list[Finding]:
        if self.entries:
            return []
        message = (
            f"There is no `{CHANGELOG}` with both refs and an entry, so the run's name stands in for it."
        )
        return [warning("run-metadata", message)]

    def entries_for(self, run: RunInfo) -> list[ChangelogEntry]:
        description = run.name or ""
        return self.entries or [
            ChangelogEntry(UNKNOWN_REF, run.commit_sha or UNKNOWN_REF, 0, [], description, "")
        ]


def read_changelog(folder: ArtifactFolder, names: NameSettings) -> RunChangelog:
    for data, at in folder.changelog_metadata():
        base, head = _text(data.get("base_ref")), _text(data.get("head_ref"))
        items = [item for item in _as_list(data.get("entries")) if isinstance(item, dict)]
        if base and head and items:
            entries = [
                ChangelogEntry(base, head, place, *_contents(item, names)) for place, item in enumerate(items)
            ]
            evals_only = all(as_flag(item.get("evals-only")) for item in items)
            return RunChangelog(entries, _is_append_only(items, at), evals_only)
    return RunChangelog()


def _contents(item: dict[str, Any], names: NameSettings) -> tuple[list[str], str, str]:
    keys = [names.config_key_of(_text(key)) for key in _as_list(item.get("config-keys"))]
    return keys, "\n".join(map(_text, _as_list(item.get("description")))), _text(item.get("pr-link"))


def _is_append_only(items: list[dict[str, Any]], at: Location) -> bool:
    flags = {as_flag(item.get("append-only")) for item in items}
    if len(flags) > 1:
        raise Refused(
            "The run mixes append-only and ordinary entries, so it would both extend and replace curves.",
            at,
            fix="Sweep the two kinds in separate pull requests.",
            rule="run-metadata",
        )
    return flags.pop()


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _text(value: object) -> str:
    return as_text(value).replace("\0", "\ufffd")  # PostgreSQL stores no NUL
