"""Finds the recipe files that a multi-node job names, and reads the recipes in them.

A recipe is what one job gets: a file's `base` with the selected override merged over it, or the whole file.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from sweepgate.core.findings import Location
from sweepgate.core.revision import Revision
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.core.yaml import Document, KeyPath, parse_yaml, read_yaml
from sweepgate.execution.shell.files import SCRIPT_SUFFIXES, Files
from sweepgate.execution.shell.values import ROOT

PREFILL, DECODE, AGGREGATED = "prefill", "decode", "agg"  # the roles of a recipe's workers

_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]+\.(?:sh|bash|py|jinja2?|jsonl?|csv|patch|txt|ya?ml)\b")
_SELECTOR = re.compile(r"(.*?)(?:\[(\d{1,6})\])?")
_ZIP = "zip_override"


class RecipeFile(NamedTuple):
    setting: str
    name: str  # as the setting gives it, less the selector
    path: str | None  # None if it comes from outside the repository
    selector: str | None = None


def find_recipes(
    revision: Revision,
    settings: ExecutionSettings,
    additional: Mapping[str, str],
    copies: Iterable[tuple[str, str]] = (),
) -> list[RecipeFile]:
    """Those that a job's additional settings name. A launcher's `copies` may give a folder another name."""
    return [
        file
        for setting, value in additional.items()
        if setting in settings.recipe_settings and value
        for file in _find_recipe(revision, settings, setting, value, copies)
    ]


def _find_recipe(
    revision: Revision,
    settings: ExecutionSettings,
    setting: str,
    value: str,
    copies: Iterable[tuple[str, str]],
) -> list[RecipeFile]:
    name, _, selector = value.partition(":")
    name = posixpath.normpath(name)
    copied, usual = _copied_places(name, copies), _usual_places(settings, name)
    found = list(filter(revision.exists, copied)) or list(filter(revision.exists, [name, *usual]))[:1]
    paths = dict.fromkeys(map(revision.real_path, found)) or [None]
    return [RecipeFile(setting, name, path, selector or None) for path in paths]


def places_of(settings: ExecutionSettings, name: str, copies: Iterable[tuple[str, str]]) -> list[str]:
    """The paths at which the recipe of this name is looked for."""
    return [*_copied_places(name, copies), *_usual_places(settings, name), name]


def _copied_places(name: str, copies: Iterable[tuple[str, str]]) -> list[str]:
    return [path for source, target in sorted(copies) for path in _copied_from(name, source, target)]


def _usual_places(settings: ExecutionSettings, name: str) -> list[str]:
    folders = settings.recipe_folders.items()
    return [folder + name.removeprefix(prefix) for folder, prefix in folders if name.startswith(prefix)]


def named_files(
    revision: Revision, settings: ExecutionSettings, yaml_path: str
) -> Iterator[tuple[str, bool]]:
    """Each file that a recipe or other YAML file names, and whether the repository holds it."""
    text = revision.search_text(yaml_path)
    files = revision.once(Files)
    for line in text.split("\n"):
        for name in _FILE_NAME.findall(f" {line}".partition(" #")[0]):
            paths = (
                files.find(name, f"{ROOT}/{posixpath.dirname(yaml_path)}")
                or files.find(name, ROOT)
                or [
                    path
                    for path in files.called(posixpath.basename(name))
                    if path.startswith(tuple(settings.recipe_folders))
                ]
            )
            yield from ((path, True) for path in paths)
            if not paths and name.endswith(SCRIPT_SUFFIXES):
                yield name, False


def _copied_from(name: str, source: str, target: str) -> Iterator[str]:
    steps = posixpath.normpath(target).split("/")
    for start in range(len(steps)):
        folder = "/".join(steps[start:])
        for place in (folder, f"{folder}/{posixpath.basename(source)}"):
            if f"{name}/".startswith(f"{place}/"):
                yield source + name.removeprefix(place)


class RecipeValue(NamedTuple):
    data: Any
    text: str  # a number keeps its spelling: version 1.10 is not 1.1
    at: Location


class Recipe(NamedTuple):
    path: str
    values: dict[KeyPath, RecipeValue]  # every value that is no mapping

    @property
    def at(self) -> Location:
        return Location(self.path, 1)

    @property
    def data(self) -> dict[KeyPath, Any]:
        return {keys: value.data for keys, value in self.values.items()}

    def get(self, *keys: str) -> RecipeValue | None:
        return self.values.get(keys)


def recipe_document(revision: Revision, path: str) -> Document:
    """Parsed once for a revision, however many arms select it. Raises `BadFile`."""
    documents = revision.once(_documents)
    if path not in documents:
        documents[path] = read_yaml(revision, path) or Document(path, "")
    return documents[path]


def read_recipes(revision: Revision, path: str, selector: str | None) -> list[Recipe]:
    """The recipes that a selector such as `zip_override_x[1]` picks. Without one, all that the file holds."""
    document = recipe_document(revision, path)
    data = document.data if isinstance(document.data, dict) else {}
    if "base" not in data:
        return [Recipe(document.path, dict(_leaves(document, data, (), None)))]
    name, index = _SELECTOR.fullmatch(selector or "").groups()  # type: ignore[union-attr]
    blocks = [key for key in data if str(key).startswith(("override", _ZIP))] or ["base"]
    return [
        _merged(document, block, position)
        for block in ([name] if name else blocks)
        if isinstance(data.get(block), dict)
        for position in (range(_width(data[block])) if block.startswith(_ZIP) else [None])
        if index is None or position == int(index)
    ]


def read_section(revision: Revision, path: str, selector: str | None, name: str) -> list[Recipe]:
    """As `read_recipes`, for a reader of one top-level key. If that stands alone, the rest is not parsed."""
    text = revision.search_text(path)
    found = re.search(rf"(?m)^{name}:.*\n(?:(?:[ #].*)?\n)*", text + "\n")
    if not found or "*" in found[0] or re.search("(?m)^(?:base|roles):", text):
        return read_recipes(revision, path, selector)
    document = parse_yaml(found[0], path, text.count("\n", 0, found.start()) + 1)
    return [Recipe(path, dict(_leaves(document, document.data, (), None)))]


def _documents(_: Revision) -> dict[str, Document]:
    return {}


def _merged(document: Document, block: str, position: int | None) -> Recipe:
    values = dict(_leaves(document, document.data["base"], ("base",), None))
    for keys, value in _leaves(document, document.data[block], (block,), position):
        if value.data is None:  # null removes a key and everything below it
            values = {kept: held for kept, held in values.items() if kept[: len(keys)] != keys}
        else:
            values[keys] = value
    return Recipe(document.path, values)


def _leaves(
    document: Document, data: Any, root: KeyPath, position: int | None, keys: KeyPath = ()
) -> Iterator[tuple[KeyPath, RecipeValue]]:
    if isinstance(data, dict):
        for key, held in data.items():
            yield from _leaves(document, held, root, position, (*keys, key))
        return
    written = (*root, *keys)
    if position is not None and isinstance(data, list) and data:
        position = min(position, len(data) - 1)  # a list of one serves every variant
        data, written = data[position], (*written, position)
    source = document.source(*written) if isinstance(data, int | float) else None
    text = source if source and source[0].isdigit() else "" if data is None else str(data)
    yield keys, RecipeValue(data, text, document.at(*written))


def _width(data: Any) -> int:
    if isinstance(data, dict):
        return max(map(_width, data.values()), default=1)
    return len(data) if isinstance(data, list) else 1
