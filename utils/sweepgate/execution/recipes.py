"""The recipes that a multi-node job is given, and the scripts they name."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sweepgate.core.revision import Revision
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.execution.shell.files import SCRIPT_SUFFIXES, Files
from sweepgate.execution.shell.values import ROOT

_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]+\.(?:sh|bash|py|jinja2?|jsonl?|csv|patch|txt|ya?ml)\b")


class NamedRecipe(NamedTuple):
    setting: str
    name: str  # as the setting gives it, less the selector
    path: str | None  # None if it comes from outside the repository
    selector: str | None = None


def find_recipes(
    revision: Revision,
    settings: ExecutionSettings,
    setting: str,
    value: str,
    copies: Iterable[tuple[str, str]],
) -> list[NamedRecipe]:
    """`copies` are those the launcher makes; they may give a folder another name."""
    name, _, selector = value.partition(":")
    name = posixpath.normpath(name)
    copied = [path for source, target in sorted(copies) for path in _copied_from(name, source, target)]
    usual = [
        folder + name.removeprefix(prefix)
        for folder, prefix in settings.recipe_folders.items()
        if name.startswith(prefix)
    ]
    found = list(filter(revision.exists, copied)) or list(filter(revision.exists, [name, *usual]))[:1]
    paths = dict.fromkeys(map(revision.real_path, found)) or [None]
    return [NamedRecipe(setting, name, path, selector or None) for path in paths]


def named_files(revision: Revision, settings: ExecutionSettings, recipe: str) -> Iterator[tuple[str, bool]]:
    """Each file that a recipe or other YAML file names, and whether the repository holds it."""
    text = revision.search_text(recipe)
    files = revision.once(Files)
    for line in text.split("\n"):
        for name in _FILE_NAME.findall(f" {line}".partition(" #")[0]):
            paths = (
                files.find(name, f"{ROOT}/{posixpath.dirname(recipe)}")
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
