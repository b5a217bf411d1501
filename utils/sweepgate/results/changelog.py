"""The changelog entries that a run carries."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sweepgate.core.findings import Finding, Location, error
from sweepgate.core.scalars import as_boolean, as_text, as_whole
from sweepgate.core.settings.sections import NameSettings
from sweepgate.plan.configs.patterns import selects
from sweepgate.plan.point import Kind
from sweepgate.plan.rows import KIND_OF_SCENARIO
from sweepgate.results.artifacts.folder import ArtifactFolder

_FLAGS = ("append-only", "evals-only")


class ChangelogEntry(NamedTuple):
    base_ref: str
    head_ref: str
    position: int
    config_keys: list[str]
    description: str
    pr_link: str


class RunChangelog(NamedTuple):
    entries: Sequence[ChangelogEntry] = ()
    append_only: bool | None = None
    evals_only: bool = False  # every entry is, so any benchmark rows are not to be published
    faults: Sequence[Finding] = ()
    swept: Mapping[str, set[str]] = {}  # the keys and patterns whose benchmarks run, with their scenarios
    named: Sequence[str] = ()  # also those of which only evals run
    retired: Sequence[str] = ()
    selections: Sequence[Mapping[str, object]] = ()  # of each entry, the fields by which it is planned

    def kinds_of(self, key: str) -> set[Kind]:
        """The kinds of benchmark that the entries select of a config."""
        selected = (names for pattern, names in self.swept.items() if selects(pattern, key))
        return {KIND_OF_SCENARIO[name] for names in selected for name in names}


def read_run_changelog(folder: ArtifactFolder, names: NameSettings) -> RunChangelog:
    for data, at in folder.changelog_metadata():
        base, head = _text(data.get("base_ref")), _text(data.get("head_ref"))
        items = [item for item in _as_list(data.get("entries")) if isinstance(item, dict)]
        if base and head and items:
            entries = [
                ChangelogEntry(base, head, place, *_contents(item, names)) for place, item in enumerate(items)
            ]
            retired = [key for item in items if as_boolean(item.get("retired")) for key in _keys(item)]
            items = [item for item in items if not as_boolean(item.get("retired"))]
            append_only, evals_only = (bool(items) and all(_flags(items, name)) for name in _FLAGS)
            named = [key for item in items for key in _keys(item)]
            faults = list(_faults(items, at))
            swept, selections = _swept(items), list(map(_selection, items))
            return RunChangelog(entries, append_only, evals_only, faults, swept, named, retired, selections)
    return RunChangelog()


def _swept(items: list[dict[str, Any]]) -> dict[str, set[str]]:
    swept: dict[str, set[str]] = {}
    for item in items:
        if not (as_boolean(item.get("evals-only")) or as_boolean(item.get("all-evals"))):
            limit = _as_list(item.get("scenario-type"))
            for key in _keys(item):
                swept.setdefault(key, set()).update(
                    name for name in KIND_OF_SCENARIO if not limit or name in limit
                )
    return swept


def _selection(item: dict[str, Any]) -> dict[str, object]:
    return {
        "config-keys": _keys(item),
        "scenario-type": _as_list(item.get("scenario-type")) or None,
        "eval-min-prefill-ep": as_whole(item.get("eval-min-prefill-ep")),
        **{name: as_boolean(item.get(name)) for name in ("evals-only", "all-evals", "no-evals")},
    }


def _keys(item: dict[str, Any]) -> list[str]:
    return [_text(key) for key in _as_list(item.get("config-keys"))]


def _contents(item: dict[str, Any], names: NameSettings) -> tuple[list[str], str, str]:
    keys = [names.config_key_of(key) for key in _keys(item)]
    return keys, "\n".join(map(_text, _as_list(item.get("description")))), _text(item.get("pr-link"))


def _flags(items: list[dict[str, Any]], name: str) -> set[bool | None]:
    return {as_boolean(item.get(name) or False) for item in items}


def _faults(items: list[dict[str, Any]], at: Location) -> Iterator[Finding]:
    for name in _FLAGS:
        if None in _flags(items, name):
            yield error("run-metadata", f"An entry's `{name}` is neither true nor false.", at)
    if {True, False} <= _flags(items, "append-only"):
        message = (
            "The run mixes append-only and ordinary entries, so it would both extend and replace curves."
        )
        yield error("run-metadata", message, at, fix="Sweep the two kinds in separate pull requests.")


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _text(value: object) -> str:
    return as_text(value).replace("\0", "\ufffd")  # PostgreSQL stores no NUL
