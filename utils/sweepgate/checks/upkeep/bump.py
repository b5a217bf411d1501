"""`bump`: a new image, and perhaps a new router, for some configs and the recipes that they select."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from posixpath import basename

from sweepgate.checks.edits import video_fields
from sweepgate.checks.review.rules.recipes import (
    DYNAMO_COMMITS,
    DYNAMO_PINS,
    DYNAMO_ROUTER,
    STATED_DYNAMO,
    wheel_spelling,
)
from sweepgate.checks.upkeep.files import FileEdits, scalars_in
from sweepgate.core.change import Change
from sweepgate.core.errors import CannotCheck, Refused
from sweepgate.core.findings import Finding, error, note, warning
from sweepgate.core.git import is_hash
from sweepgate.core.layout import CHANGELOG_PATH
from sweepgate.core.revision import Revision
from sweepgate.core.wording import listing, quoted
from sweepgate.core.yaml import Document, KeyPath
from sweepgate.execution.job import arm_job
from sweepgate.execution.recipes import Recipe, RecipeValue
from sweepgate.plan.changelog.diff import readable_diff
from sweepgate.plan.changelog.edit import format_entry
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.check import require_sound
from sweepgate.plan.configs.config import Config
from sweepgate.plan.images import Image, is_file
from sweepgate.plan.model import selected_keys

_WORD = re.compile(r"[\w./~][\w./#:@+-]*(?<![:@])", re.ASCII)
_IMAGE_FIELDS = (("model", "container"), ("identity", "container", "image"))
_FIELDS_OF_EVERY_ENTRY = {"config-keys", "description", "pr-link"}


@dataclass(frozen=True)
class Bump:
    image: str | None
    router_version: str | None

    def __post_init__(self) -> None:
        if not (self.image or self.router_version):
            raise CannotCheck("`--image` is required.", fix="Add `--help` to see the task's flags.")
        for flag, value in (("image", self.image), ("router-version", self.router_version)):
            if value is not None and not _WORD.fullmatch(value):
                message = f"`--{flag} {value}` is no {flag.replace('-', ' ')}."
                raise CannotCheck(
                    message, fix="Give one word, such as `vllm/vllm-openai:v0.11.0` or `1.3.0`."
                )


def bump_configs(
    change: Change, edits: FileEdits, keys: Sequence[str], bump: Bump, description: Sequence[str], link: str
) -> list[Finding]:
    """Fill in `edits`, and return what is left for a person."""
    tree, catalog = change.head, load_configs(change.head)
    require_sound(catalog, dict.fromkeys(keys))
    wanted: dict[str, dict[KeyPath, str]] = defaultdict(dict)
    changed: dict[str, list[str]] = {}  # for each config, the lines of its entry
    remarks: list[Finding] = []
    for config in (catalog[key] for key in keys):
        own = dict(_config_values(config, bump))
        wanted[config.path] |= own
        recipes = list(_recipe_values(tree, config, bump))
        for names, value, new in recipes:
            places = _written_at(edits.document(value.at.path), names, value)
            wanted[value.at.path] |= dict.fromkeys(places, new)
        if own or recipes:
            changed[config.key] = _describe(config, bump, own)
            remarks += _left_as_it_was(tree, config, bump)
    if not changed:
        raise Refused(f"There is nothing to change in {listing(keys)}.", rule="empty-selection")
    if shared := list(_shared_recipes(tree, edits, wanted, keys)):
        raise Refused.of(shared)
    for path, values in wanted.items():
        edits.set_values(path, values)
    return [*dict.fromkeys(remarks), *_add_entry(change, edits, changed, description, link)]


def _config_values(config: Config, bump: Bump) -> Iterator[tuple[KeyPath, str]]:
    if bump.image and bump.image != config.data["image"]:
        yield (config.key, "image"), bump.image
    if bump.router_version:
        for keys, router in _routers(config).items():
            if router["version"] != bump.router_version:
                yield (config.key, *keys, "router", "version"), bump.router_version


def _routers(config: Config) -> dict[KeyPath, dict[str, str]]:
    owners = {(): config.data} | {arm.keys: arm.data for arm in config.arms}
    routers = {keys: data["router"] for keys, data in owners.items() if data.get("router")}
    names = sorted({router["name"] for router in routers.values()})
    if len(names) != 1:
        has = f"several routers ({listing(names)})" if names else "no router"
        raise Refused(f"`{config.key}` has {has}.", config.at(), fix="Leave out `--router-version`.")
    return routers


def _recipes(tree: Revision, config: Config) -> list[Recipe]:
    jobs = (arm_job(tree, arm) for arm in config.arms)
    return [recipe for job in jobs for recipe in (*job.recipes, *job.eval_recipes)]


def _recipe_values(tree: Revision, config: Config, bump: Bump) -> Iterator[tuple[KeyPath, RecipeValue, str]]:
    """The values that must change, each with its keys in the recipe and its new text."""
    routers = _routers(config).values() if bump.router_version else ()
    runs_dynamo = any(router["name"] == DYNAMO_ROUTER for router in routers)
    for recipe in _recipes(tree, config):
        for names, value in recipe.values.items():
            if value.is_bound:
                continue
            new = None
            if bump.image and _names_image(names, value.text, config.data["image"]):
                new = _spelled_like(value.text, config.data["image"], bump.image)
            elif bump.router_version and runs_dynamo and value.text:
                new = _dynamo_version(names, value, bump.router_version)
            if new and new != value.text:
                yield names, value, new


def _names_image(names: KeyPath, text: str, old: str) -> bool:
    """A container without a `/` is an alias, which the launcher maps to the config's image."""
    if Image.parse(text).same_as(Image.parse(old)):
        return True
    return names in _IMAGE_FIELDS and "$" not in text and bool(re.search("[/#]", text)) and not is_file(text)


def _spelled_like(written: str, old: str, new: str) -> str:
    """Launchers map the config's very text to a file. Any other spelling suits the tool that pulls."""
    if written == old:
        return new
    plain, scheme = new.replace("#", "/"), "docker://" if written.startswith("docker://") else ""
    has_registry = plain.startswith(f"{Image.parse(plain).registry}/")
    return scheme + (plain.replace("/", "#", 1) if "#" in written and has_registry else plain)


def _dynamo_version(names: KeyPath, value: RecipeValue, version: str) -> str | None:
    if names == STATED_DYNAMO:
        return version if is_hash(version) else wheel_spelling(version)
    if names not in DYNAMO_PINS:
        return None
    by_commit = names in DYNAMO_COMMITS
    if by_commit != is_hash(version):
        kinds = ("a commit", "a release") if by_commit else ("a release", "a commit")
        message = f"This recipe pins Dynamo to {kinds[0]}, but `{version}` is {kinds[1]}."
        fix = "That changes how Dynamo is installed. Change the pin's name by hand, then run this again."
        raise Refused(message, value.at, fix=fix, rule="router-version")
    return version if by_commit else wheel_spelling(version)


def _written_at(document: Document, names: KeyPath, value: RecipeValue) -> list[KeyPath]:
    """Where the file holds a recipe's value: at its top, in `base` or an override, or in a zipped list."""
    return [
        keys
        for keys, data in scalars_in(document.data)
        if names in (keys, keys[1:], keys[1:-1]) and data == value.data and document.at(*keys) == value.at
    ]


def _shared_recipes(
    tree: Revision, edits: FileEdits, wanted: dict[str, dict[KeyPath, str]], keys: Sequence[str]
) -> Iterator[Finding]:
    """Configs that were not named, and whose recipes hold a value that would change."""
    catalog = load_configs(tree)
    files = {path for path in wanted if path not in catalog.masters}
    # A symbolic link gives a recipe a second name.
    names = {basename(path) for path in tree.under("benchmarks") if tree.real_path(path) in files}
    for config in catalog.all():
        if config.key in keys or not any(name in str(config.data) for name in names):
            continue
        shared = {
            value.at.path: value.at
            for recipe in _recipes(tree, config)
            for names_in_recipe, value in recipe.values.items()
            if value.at.path in files
            and wanted[value.at.path].keys()
            & _written_at(edits.document(value.at.path), names_in_recipe, value)
        }
        for at in shared.values():
            message = f"This recipe is shared with `{config.key}`, which would change too."
            fix = f"Add `--key {config.key}`, or give one of the configs a copy of the recipe."
            yield error("shared-recipe", message, at, fix=fix, related=[config.at()])


def _left_as_it_was(tree: Revision, config: Config, bump: Bump) -> Iterator[Finding]:
    old = config.data["image"]
    files = (file for arm in config.arms for file in arm_job(tree, arm).recipe_files)
    if outside := list(dict.fromkeys(file.name for file in files if not file.path)):
        message = f"`{config.key}` takes recipes from another repository, which stay: {quoted(outside, 2)}."
        yield warning("not-edited", message, config.at(), fix="Check the image and versions that they name.")
    if not bump.image or bump.image == old:
        return
    for keys, data in scalars_in(config.data):
        if keys != ("image",) and isinstance(data, str) and old in data:
            message = f"`{config.key}` still names `{old}` here."
            yield warning("not-edited", message, config.at(*keys), fix="Update it if it should move too.")
    for recipe in _recipes(tree, config)[:1]:
        for names, value in recipe.values.items():
            if names[:2] == STATED_DYNAMO[:2] and names != STATED_DYNAMO:
                message = f"The recipes of `{config.key}` state {names[-1]} `{value.text}`, as before."
                yield note("not-edited", message, value.at, fix="Update it if the new image has another.")


def _describe(config: Config, bump: Bump, own: dict[KeyPath, str]) -> list[str]:
    lines = []
    if (config.key, "image") in own:
        lines.append(f"Update the image from {config.data['image']} to {bump.image}")
    if bump.router_version:
        lines.append(f"Set the router's version to {bump.router_version}")
    return lines or [f"Set the recipes' image to {bump.image}"]


def _add_entry(
    change: Change, edits: FileEdits, changed: dict[str, list[str]], description: Sequence[str], link: str
) -> Iterator[Finding]:
    """Append one entry, for the configs that the change does not sweep in full already."""
    diff = readable_diff(change.before, change.head)
    swept = set()
    for entry in diff.added:
        limits = {name for name, held in entry.data.items() if held} - _FIELDS_OF_EVERY_ENTRY
        named = [key for key in selected_keys([entry], load_configs(change.head)) if key in changed]
        if named and not limits:
            swept.update(named)
            message = f"This new entry already sweeps {listing(named)}, so none was added for that."
            yield note(
                "not-edited", message, entry.at("description"), fix="Bring its description up to date."
            )
    if keys := [key for key in changed if key not in swept]:
        lines = description or list(dict.fromkeys(line for key in keys for line in changed[key]))
        fields = video_fields(load_configs(change.head), keys)
        edits.append_entry(CHANGELOG_PATH, format_entry(keys, lines, link, fields))
