"""What a row with `srt-recipe` runs: its variant, its clusters' records, and code that all such rows share.

That code is Python, so nothing is evaluated. A file counts if one that counts names it.
"""

import hashlib
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import Any

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Location
from sweepgate.core.layout import CHANGELOG_PATH, MASTER_PATH
from sweepgate.core.revision import Revision
from sweepgate.core.text import decode
from sweepgate.core.yaml import parse_yaml
from sweepgate.execution.golden_files import identities_path, pinned_choices, pinned_files
from sweepgate.execution.launch import launchers
from sweepgate.execution.python_files import run_as_modules, with_imports
from sweepgate.execution.recipes import files_named_in, selected_files
from sweepgate.execution.shell.trace import Doubt
from sweepgate.execution.source_text import code_text, files_called, is_shell
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.references import video_spec
from sweepgate.plan.configs.runners import Runners
from sweepgate.plan.configs.schema import EVAL_RECIPE
from sweepgate.plan.recipes import SHARED_FOLDER, Recipes, reference, shared_paths, split_reference
from sweepgate.plan.rows import Row, concurrencies, is_video
from sweepgate.plan.variants import Variant, dig, leaves

# The shared blocks that only some kinds of job get. Any other file of their folder counts for all.
_KNOWN_BLOCK = re.compile(r".*/(?:agentic|video|fixed-sequence-(?:single|multi)|telemetry-dcgm)\.yaml")
_SCRIPT_NAME = re.compile(r"(?<![\w.-])[\w.-]+\.(?:sh|bash|py)\b")
_BOOLEAN_IF_BARE = re.compile("'(?:yes|no|on|off)'", re.IGNORECASE)  # to the YAML 1.1 of srt-slurm
_UNREAD = (("name",),)  # the Slurm job's


class DirectLaunch:
    def __init__(self, revision: Revision, rows: list[Row], *, as_planned: bool) -> None:
        """Unless `as_planned`, each row may also be run as an eval."""
        evals = [] if as_planned else [row | {"eval-only": True} for row in rows if EVAL_RECIPE in row]
        self._revision, self._rows = revision, [*rows, *evals]
        self._catalog = load_configs(revision)
        self._labels = sorted({row["runner"] for row in rows})
        read = {reference(row) for row in self._rows}
        named = selected_files(revision, rows)
        self.recipe_files = [f for f in named if ":".join(filter(None, (f.name, f.selector))) in read]

    @cached_property
    def doubts(self) -> list[Doubt]:
        found = []
        for row in self._rows:
            at = Location(split_reference(reference(row))[0])
            try:
                if len(self._catalog.recipes.serving(row)) != 1:
                    found.append(Doubt(at, "no one variant of this recipe serves the point"))
            except BadFile as fault:
                found.append(Doubt.of(fault.findings[0], at))
        return found

    @cached_property
    def files(self) -> set[str]:
        """Beside those of the shared code."""
        revision = self._revision
        blocks = {path for row in self._rows for path in shared_paths(row)}
        blocks |= {path for path in revision.under(SHARED_FOLDER) if not _KNOWN_BLOCK.fullmatch(path)}
        specs = {video_spec(revision, row["spec"]) for row in self._rows if is_video(row)}
        scripts = (launcher.path for label in self._labels for launcher in launchers(revision, label))
        submitting = [path for path in scripts if submits_recipes(revision, path)]
        own = {*blocks, *specs, self._catalog.runners_path, *pinned_files(revision, self._rows)}
        own.update(file.name for file in self.recipe_files)
        present = {path for name in own if (real := revision.real_path(name)) for path in (real, name)}
        named = with_named_files(revision, frozenset([*named_in(revision, self.values), *submitting]))
        return {path for path in present if path in revision.entries and not path.endswith(".md")} | named

    @cached_property
    def values(self) -> str:
        """What the jobs read of their recipes and of their clusters' records."""
        return repr([self._recipes, [self._catalog.runners.clusters_of(label) for label in self._labels]])

    @cached_property
    def _recipes(self) -> list[dict[Any, Any]]:
        return [] if self.doubts else [self._catalog.recipes.serving(row)[0].data for row in self._rows]

    def lost_since(self, before: Revision) -> list[str]:
        """The files that `before` had and the jobs still need. One that was never here may be srt-slurm's."""
        revision, values = self._revision, repr(self._recipes)
        found = set(map(posixpath.basename, files_named_in(revision, values)))
        needed = [path for path in files_named_in(before, values) if posixpath.basename(path) not in found]
        if not all(dig(recipe, "benchmark", "type") for recipe in self._recipes):
            needed += (path for row in self._rows for path in shared_paths(row))
        if not pinned_choices(revision, self._rows):
            needed += pinned_files(before, self._rows)
        return [path for path in dict.fromkeys(needed) if before.exists(path) and not revision.exists(path)]

    def reader(self, name: str) -> Callable[[bytes], str] | None:
        """For a file of which the jobs read only a part: from its bytes to a hash of that part."""
        if name == self._catalog.runners_path:
            return partial(_hash_of, self._clusters, name)
        if name == identities_path(self._revision):
            return partial(_hash_of, lambda *_: repr(pinned_choices(self._revision, self._rows)), name)
        is_recipe = any(file.path == name for file in self.recipe_files)
        return partial(_hash_of, self._variants, name) if is_recipe else None

    def _clusters(self, name: str, data: bytes) -> object:
        same = data == self._revision.read(name)
        runners = self._catalog.runners if same else Runners(parse_yaml(decode(data, name), name))
        return [runners.clusters_of(label) for label in self._labels]

    def _variants(self, name: str, data: bytes) -> object:
        revision, recipes = self._revision, self._catalog.recipes
        if data != revision.read(name):
            recipes = Recipes(
                lambda path: data if revision.real_path(path) == name else revision.read(path),
                self._catalog.settings,
            )
        rows = [row for row in self._rows if revision.real_path(split_reference(reference(row))[0]) == name]
        return [[sorted(_own_values(variant, row)) for variant in recipes.serving(row)] for row in rows]


def submits_recipes(revision: Revision, launcher: str) -> bool:
    """While InferenceX moved its configs to recipes, its launcher scripts still submitted them."""
    return "SRT_RECIPE" in code_text(revision, launcher)


def _own_values(variant: Variant, row: Row) -> Iterator[str]:
    """What the recipe's own file gives. Where readers of YAML differ on a value, its spelling counts too."""
    document = variant.document
    if document.duplicates:
        yield document.text
    own = Variant(variant.name, document, [layer for layer in variant.layers if layer.document is document])
    for keys, value in leaves(own.data):
        if keys in _UNREAD or (keys == ("benchmark", "concurrencies") and _lists_own(value, row)):
            continue
        written = own.source(keys)[1]
        spelt = [document.source(*place) for place in document.disputed if place[: len(written)] == written]
        if _BOOLEAN_IF_BARE.search(repr(value)):
            spelt.append(document.source(*written))
        yield repr((keys, value, spelt))
    # An empty mapping asks the launcher to fill it in, and a null takes away what a shared block gave.
    yield from (repr(keys) for layer in own.layers for keys in _emptied(layer.data))


def _emptied(data: Any, keys: tuple[object, ...] = ()) -> Iterator[object]:
    if data is None or (data == {} and keys):
        yield keys, data
    for key, held in data.items() if isinstance(data, dict) else ():
        yield from _emptied(held, (*keys, key))


def _lists_own(value: object, row: Row) -> bool:
    """A recipe that lists exactly its row's concurrencies says nothing new of any one of them."""
    return set(re.findall("[0-9]+", str(value))) == set(map(str, concurrencies(row)))


def _hash_of(part: Callable[[str, bytes], object], name: str, data: bytes) -> str:
    with suppress(BadFile):  # then every byte counts
        data = repr(part(name, data)).encode()
    return hashlib.sha256(data).hexdigest()


@lru_cache(maxsize=1024)
def with_named_files(revision: Revision, paths: frozenset[str]) -> frozenset[str]:
    """The files, and all that scripts and Python among them name."""
    found, pending = set[str](), set(paths)
    while pending := with_imports(revision, pending) - found:
        found |= pending
        pending = {named for path in pending if is_shell(path) for named in _named_by(revision, path)}
    return frozenset(filter(is_run, found))


def is_run(path: str) -> bool:
    """The shared code names the files from which rows are made. They count by the row that they give."""
    return path != CHANGELOG_PATH and not MASTER_PATH.fullmatch(path)


def named_in(revision: Revision, text: str) -> list[str]:
    return [*files_named_in(revision, text), *run_as_modules(revision, text)]


def _named_by(revision: Revision, script: str) -> Iterator[str]:
    """A script often computes the folder of another, so one that is not found stands for all of its name."""
    code, folder = code_text(revision, script), posixpath.dirname(script)
    found = named_in(revision, code)
    yield from found
    for name in set(_SCRIPT_NAME.findall(code)) - set(map(posixpath.basename, found)):
        namesakes = files_called(revision, name)
        yield from [path for path in namesakes if posixpath.dirname(path) == folder] or namesakes
