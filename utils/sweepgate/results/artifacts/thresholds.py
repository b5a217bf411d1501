"""The lowest eval score that counts, by task and model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, error, warning
from sweepgate.core.layout import THRESHOLDS_PATH
from sweepgate.core.revision import Revision
from sweepgate.core.scalars import as_fraction
from sweepgate.core.wording import did_you_mean, nearest
from sweepgate.core.yaml import Document, KeyPath, read_yaml, read_yaml_file
from sweepgate.plan.configs.catalog import load_configs

PACKAGED_THRESHOLDS = Path(__file__).with_name("thresholds.yaml")  # a link to that file; a copy in the wheel
FALLBACK_MINIMUM = 0.85
_SECTIONS = ("default", "models")


class Minimum(NamedTuple):
    value: float
    origin: str  # `models.<prefix>`, `default` or `min-score`


@dataclass(frozen=True)
class Thresholds:
    default: dict[str, float]
    models: dict[str, dict[str, float]] = field(default_factory=dict)

    def minimum(self, prefix: str | None, task: str, fallback: float = FALLBACK_MINIMUM) -> Minimum:
        own = self.models.get(prefix or "", {})
        if task in own:
            return Minimum(own[task], f"models.{prefix}")
        if task in self.default:
            return Minimum(self.default[task], "default")
        return Minimum(fallback, "min-score")

    def misspelling(self, prefix: str | None, task: str) -> str | None:
        """A name that was surely meant for this model or task, and whose minimum would be passed over."""
        own = self.models.get(prefix or "", {})
        if task in own:
            return None
        in_default = None if task in self.default else _variant_of(task, self.default)
        as_prefix = None if prefix in self.models else _variant_of(prefix or "", self.models)
        return as_prefix or _variant_of(task, own) or in_default

    def passed_over(self, prefix: str | None, task: str) -> str | None:
        """A name that only this model has, and that may be a slip for this task."""
        own = self.models.get(prefix or "", {})
        return None if task in own else nearest(task, own.keys() - self.default.keys())

    def similar_task(self, task: str) -> str | None:
        return nearest(task, {name for table in (self.default, *self.models.values()) for name in table})


def load_thresholds(revision: Revision | None) -> Thresholds:
    """A revision's thresholds; the packaged ones if there is no revision or it has none."""
    usual = revision.place(THRESHOLDS_PATH) if revision else THRESHOLDS_PATH
    for path in (usual, THRESHOLDS_PATH.replace(".yaml", ".json")):
        if revision and (document := read_yaml(revision, path)):
            return parse_thresholds(document)
    return parse_thresholds(read_yaml_file(PACKAGED_THRESHOLDS))


def threshold_findings(revision: Revision) -> list[Finding]:
    """What is wrong with a revision's thresholds file, if it has one."""
    try:
        if document := read_yaml(revision, revision.place(THRESHOLDS_PATH)):
            return list(_unused_models(document, parse_thresholds(document), revision))
    except BadFile as fault:
        return fault.findings
    return []


def _unused_models(document: Document, thresholds: Thresholds, revision: Revision) -> Iterator[Finding]:
    """A model's minimums apply to exactly its prefix, so those of `glm5` leave `glm5.2` at the default."""
    prefixes = {config.data["model-prefix"] for config in load_configs(revision).all()}
    for prefix in (prefix for prefix in thresholds.models if prefix not in prefixes):
        message = f"No config has the model prefix `{prefix}`, so these minimums apply to nothing."
        fix = did_you_mean(prefix, prefixes, "Remove them, unless older results are still checked.")
        yield warning("thresholds", message, document.at("models", prefix), fix=fix)


def parse_thresholds(document: Document) -> Thresholds:
    if faults := [*document.duplicates, *_faults(document)]:
        raise BadFile.of(faults)
    data = document.data if _has_sections(document.data) else {"default": document.data}
    models = {str(prefix): _minimums(table) for prefix, table in data.get("models", {}).items()}
    return Thresholds(_minimums(data.get("default", {})), models)


def _has_sections(data: dict[object, object]) -> bool:
    """Otherwise the file is one table of defaults."""
    return any(key in _SECTIONS or isinstance(value, dict) for key, value in data.items())


def _minimums(table: dict[object, str | float]) -> dict[str, float]:
    return {str(task): float(value) for task, value in table.items()}


def _faults(document: Document) -> Iterator[Finding]:
    data = document.data
    if not isinstance(data, dict) or not data:
        yield _fault(document, (), "The file must map `default` and `models` to minimum scores.")
    elif not _has_sections(data):
        yield from _table_faults(document, (), data)
    else:
        for key, value in data.items():
            if key not in _SECTIONS:
                fix = did_you_mean(str(key), _SECTIONS, "The keys are `default` and `models`.")
                yield _fault(document, (key,), f"`{key}` is not a key of this file.", fix)
            elif key == "models" and isinstance(value, dict):
                for prefix, table in value.items():
                    yield from _table_faults(document, (key, prefix), table)
            else:
                yield from _table_faults(document, (key,), value)


def _table_faults(document: Document, keys: KeyPath, table: object) -> Iterator[Finding]:
    if not isinstance(table, dict):
        yield _fault(document, keys, f"`{keys[-1]}` must hold a mapping.", "Fill it in or remove it.")
        return
    defaults = document.data.get("default")
    known = {_plain(str(task)): task for task in defaults} if isinstance(defaults, dict) else {}
    for task, value in table.items():
        if as_fraction(value) is None:
            written = "empty" if value is None else f"`{value}`"
            message = f"The minimum of `{task}` must be a number from 0 to 1, but is {written}."
            yield _fault(document, (*keys, task), message)
        if (usual := known.get(_plain(str(task)), task)) != task:
            yield _fault(document, (*keys, task), f"`{task}` is spelled `{usual}` under `default`.")


def _variant_of(name: str, names: Iterable[str]) -> str | None:
    return next((other for other in names if other != name and _plain(other) == _plain(name)), None)


def _plain(name: str) -> str:
    return name.strip().casefold().replace("-", "_")


def _fault(document: Document, keys: KeyPath, message: str, fix: str | None = None) -> Finding:
    return error("thresholds", message, document.at(*keys), fix=fix)
