"""Finds the recipe files that a job names, and reads the recipes in them.

A recipe is what one job gets: a file's `base` with the selected override merged over it, or the whole file.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from sweepgate.core.clones import ClonedCommit
from sweepgate.core.findings import Location
from sweepgate.core.revision import Revision
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.core.text import decode
from sweepgate.core.yaml import Document, KeyPath, parse_yaml
from sweepgate.execution.shell.files import SCRIPT_SUFFIXES, Files
from sweepgate.execution.shell.values import ROOT
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.schema import EVAL_RECIPE, RECIPE
from sweepgate.plan.recipes import bound_values, role_sizes, split_reference
from sweepgate.plan.rows import Row
from sweepgate.plan.variants import BASE, Variant, leaves, variants

PREFILL, DECODE, AGGREGATED = "prefill", "decode", "agg"  # the roles of a recipe's workers
ASSETS = "benchmarks/multi_node/srt-slurm-recipes/configs"  # what recipes find under /configs

_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]+\.(?:sh|bash|py|jinja2?|jsonl?|csv|patch|txt|ya?ml)\b")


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


@lru_cache(maxsize=256)
def named_files(revision: Revision, settings: ExecutionSettings, yaml_path: str) -> list[tuple[str, bool]]:
    """Each file that a recipe or other YAML file names, and whether the repository holds it."""
    found: list[tuple[str, bool]] = []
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
            found += ((path, True) for path in paths)
            if not paths and name.endswith(SCRIPT_SUFFIXES):
                found.append((name, False))
    return found


def files_named_in(revision: Revision, text: str) -> list[str]:
    """The files of the tree that a value names, in the workspace or in the folder mounted as `/configs`."""
    found: list[str] = []
    for name in _FILE_NAME.findall(text):
        steps = posixpath.normpath(name).strip("/").split("/")
        tails = ["/".join(steps[start:]) for start in range(len(steps))]
        places = [*tails, *(f"{ASSETS}/{tail}" for tail in tails)]
        found += list(filter(None, map(revision.real_path, places)))[:1]
    return found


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
    is_bound: bool = False  # the launcher takes it from the row, and no file holds it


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
    return load_configs(revision).recipes.document(path) or Document(path, "")


def read_recipes(revision: Revision, path: str, selector: str | None) -> list[Recipe]:
    """The recipes that a selector such as `zip_override_x[1]` picks. Without one, all that the file holds."""
    return _selected(recipe_document(revision, path), selector)


@lru_cache(maxsize=512)
def cloned_recipes(clone: ClonedCommit, file: RecipeFile) -> list[Recipe]:
    """As `read_recipes`, in another repository. There is none if that lacks the file."""
    data, path = clone.commit.read(file.name), clone.shown(file.name)
    return [] if data is None else _selected(parse_yaml(decode(data, path), path), file.selector)


def _selected(document: Document, selector: str | None) -> list[Recipe]:
    return list(map(_recipe, variants(document, selector) or ([] if selector else variants(document, BASE))))


def read_section(revision: Revision, path: str, selector: str | None, name: str) -> list[Recipe]:
    """As `read_recipes`, for a reader of one top-level key. If that stands alone, the rest is not parsed."""
    text = revision.search_text(path)
    found = re.search(rf"(?m)^{name}:.*\n(?:(?:[ #].*)?\n)*", text + "\n")
    if not found or "*" in found[0] or re.search("(?m)^(?:base|roles):", text):
        return read_recipes(revision, path, selector)
    return list(map(_recipe, variants(parse_yaml(found[0], path, text.count("\n", 0, found.start()) + 1))))


def selected_files(revision: Revision, rows: Iterable[Row]) -> list[RecipeFile]:
    """Those that rows name with `srt-recipe` and `eval-srt-recipe`."""
    named = dict.fromkeys(
        (field, row[field]) for row in rows for field in (RECIPE, EVAL_RECIPE) if field in row
    )
    return [
        RecipeFile(field, name, revision.real_path(name), selector)
        for field, written in named
        for name, selector in [split_reference(written)]
    ]


def served_recipe(revision: Revision, row: Row) -> Recipe | None:
    """What the launcher submits for a row with `srt-recipe`; None unless one variant serves it."""
    recipes = load_configs(revision).recipes
    if (variant := recipes.variant(row)) is None:
        return None
    recipe = _recipe(variant)
    bound: dict[KeyPath, object] = {**bound_values(variant, row), **role_sizes(row)}
    at = variant.document.at(*variant.layers[-1].root)
    given = {keys: RecipeValue(value, str(value), at, is_bound=True) for keys, value in bound.items()}
    return Recipe(recipe.path, given | recipe.values)


def _recipe(variant: Variant) -> Recipe:
    values = {}
    for keys, data in leaves(variant.data):
        document, written = variant.source(keys)
        source = document.source(*written) if isinstance(data, int | float) else None
        text = source if source and source[0].isdigit() else "" if data is None else str(data)
        values[keys] = RecipeValue(data, text, document.at(*written))
    return Recipe(variant.document.path, values)
