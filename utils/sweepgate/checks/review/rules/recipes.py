"""Rules that hold a config to its recipes: image, Dynamo version and concurrencies."""

import re
from collections.abc import Iterator

from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.families import field
from sweepgate.checks.review.files import is_recipe
from sweepgate.checks.review.scope import Scope
from sweepgate.checks.review.subject import Subject
from sweepgate.core.findings import Location, error, human, note, warning
from sweepgate.core.git import is_hash
from sweepgate.core.revision import Revision
from sweepgate.core.wording import listing
from sweepgate.execution.candidates import arms_running
from sweepgate.execution.recipes import Recipe, RecipeValue
from sweepgate.plan.configs.config import Config
from sweepgate.plan.expand import arm_rows
from sweepgate.plan.images import Image, is_file
from sweepgate.plan.rows import concurrencies

# A line under `containers:` in the file that a launcher writes for srt-slurm.
_ALIAS = r"""(?m)^[ \t]+["']?{}["']?:[ \t]*["']?\$\{{?(?!NGINX)\w*(?:SQUASH|SQSH|IMAGE)"""
DYNAMO_ROUTER = "dynamo-router"
STATED_DYNAMO = ("identity", "frameworks", "dynamo")
DYNAMO_COMMITS = (("dynamo", "hash"), ("dynamo", "source", "rev"))
DYNAMO_PINS = (
    *DYNAMO_COMMITS,
    *(("dynamo", "wheel"), ("dynamo", "source", "wheel")),
    *(("dynamo", "version"), ("dynamo", "source", "pypi")),
)


@review_rule(
    "recipe-image",
    error,
    human,
    reason="The results would name another image than the one that ran.",
    remedy="Make `model.container` and the config's `image` agree.",
    nothing_to_check="No changed config runs a recipe.",
    cause="recipe-image",
    of_subjects=True,
)
def recipe_image(scope: Scope) -> Iterator[Evidence]:
    return scope.each_subject(_judge_recipe_image)


def _judge_recipe_image(_: Scope, subject: Subject) -> Iterator[Evidence]:
    if not subject.arm:
        return
    yield from subject.unreadable_recipe("recipe-image", "image")
    for recipe in (*subject.job.recipes, *subject.job.eval_recipes):
        if container := recipe.get("model", "container"):
            yield _compare_image(subject, "model.container", container)
        else:
            message = f"The recipe of `{subject.name}` names no `model.container`."
            yield human("recipe-image", message, recipe.at, fix="Set it to the config's image.")
        if identity := recipe.get("identity", "container", "image"):
            yield _compare_image(subject, "identity.container.image", identity)


def _compare_image(subject: Subject, name: str, value: RecipeValue) -> Evidence:
    assert subject.arm
    config = subject.arm.config
    image = field(config, "image")
    if Image.parse(value.text).same_as(Image.parse(image)) or _is_alias(subject, value.text):
        return Passed(f"The recipes of `{config.key}` run its image.")
    fix, related = f"Set it to `{image}`, or correct the config.", [config.at("image")]
    if "$" not in value.text and (re.search("[/#]", value.text) or is_file(value.text)):
        message = f"`{name}` is `{value.text}`, but `{config.key}` reports `{image}`."
        return error("recipe-image", message, value.at, fix=fix, related=related)
    message = f"`{name}` is `{value.text}`, which no launcher of `{config.key}` maps to its image."
    return human("recipe-image", message, value.at, fix=fix, related=related)


def _is_alias(subject: Subject, name: str) -> bool:
    mapping = _ALIAS.format(re.escape(name))
    return any(re.search(mapping, subject.revision.text(path) or "") for path in subject.job.launchers)


@review_rule(
    "old-image",
    error,
    note,
    reason="A recipe still names the image that its config has left.",
    remedy="Update the recipe.",
    nothing_to_check="No image is bumped.",
    of_change=True,
    cause="recipe-image",
)
def old_image(scope: Scope) -> Iterator[Evidence]:
    return scope.each_config(_judge_old_image)


def _judge_old_image(scope: Scope, config: Config) -> Iterator[Evidence]:
    earlier, new = scope.as_before(config), field(config, "image")
    old = field(earlier, "image") if earlier else ""
    if not old or Image.parse(old).same_as(Image.parse(new)):
        return
    subjects = [subject for subject in scope.subjects if subject.arm and subject.arm.config is config]
    recipes = [recipe for subject in subjects for recipe in (*subject.job.recipes, *subject.job.eval_recipes)]
    for value in (value for recipe in recipes for value in recipe.values.values()):
        if Image.parse(value.text).same_as(Image.parse(old)):
            message = f"`{config.key}` moves to `{new}`, but its recipe keeps `{old}`."
            yield error("old-image", message, value.at, fix="Update it too.", related=[config.at("image")])
    yield Passed(f"No recipe of `{config.key}` in this repository keeps its old image.")
    if recipes and scope.request.with_notes:
        for at in _unselected_mentions(scope.change.head, Image.parse(old)):
            message = f"This recipe keeps `{old}`, but no config selects it."
            yield note("old-image", message, at, fix="Update it or delete it.")


def _unselected_mentions(revision: Revision, image: Image) -> Iterator[Location]:
    for path in filter(is_recipe, revision.entries):
        text = revision.search_text(path)
        if image.name in text and not arms_running(revision, path):
            for number, line in enumerate(text.split("\n"), 1):
                if Image.parse(line.partition(": ")[2].partition(" #")[0].strip("\"' \r")).same_as(image):
                    yield Location(path, number)
                    break


@review_rule(
    "router-version",
    error,
    human,
    reason="The results would name another Dynamo than the one that ran. In `validate` this only warns.",
    remedy="Set `router.version` to the recipe's pin.",
    nothing_to_check="No Dynamo router or its version changes.",
    nit=True,
    of_subjects=True,
)
def router_version(scope: Scope) -> Iterator[Evidence]:
    return scope.each_subject(_judge_router_version)


def _judge_router_version(_: Scope, subject: Subject) -> Iterator[Evidence]:
    if not (arm := subject.arm):
        return
    owner = arm if arm.data.get("router") else arm.config
    router = owner.data.get("router")
    if isinstance(router, dict) and router.get("name") == DYNAMO_ROUTER:
        yield from subject.unreadable_recipe("router-version", "Dynamo version")
        for recipe in subject.job.recipes:
            yield _compare_router(
                subject.name, str(router.get("version")), owner.at("router", "version"), recipe
            )


def _compare_router(key: str, reported: str, at: Location, recipe: Recipe) -> Evidence:
    pin = next((value for keys in DYNAMO_PINS if (value := recipe.get(*keys)) and value.text), None)
    identity = recipe.get(*STATED_DYNAMO)
    reports = f"`{key}` reports router version `{reported}`"
    if pin and is_hash(pin.text) == is_hash(reported) and not _same_version(pin.text, reported):
        message = f"{reports}, but its recipe installs Dynamo `{pin.text}`."
        fix = f"Set `router.version` to `{pin.text}`."
        return error("router-version", message, at, fix=fix, related=[pin.at])
    if any(value and _same_version(value.text, reported) for value in (pin, identity)):
        return Passed(f"{reports}, as its recipes do.")
    pins = f"pins `{pin.text}`" if pin else "pins no Dynamo"
    fix = "State the version as `identity.frameworks.dynamo` in the recipe."
    related = [pin.at if pin else recipe.at]
    return human("router-version", f"{reports}, but its recipe {pins}.", at, fix=fix, related=related)


def _same_version(one: str, other: str) -> bool:
    if is_hash(one) and is_hash(other):
        return one.startswith(other) or other.startswith(one)
    return wheel_spelling(one) == wheel_spelling(other)


def wheel_spelling(version: str) -> str:
    """A git tag as a wheel spells it: `v1.3.0-dev.1` is `1.3.0.dev1`."""
    return re.sub(r"[-.]?(dev|post|rc)\.?", r".\1", version.removeprefix("v"))


@review_rule(
    "concurrency",
    warning,
    human,
    reason="The recipe measures other points than the arm lists.",
    remedy="Make `conc-list` and `benchmark.concurrencies` agree.",
    nothing_to_check="No changed config runs a recipe that lists concurrencies.",
    of_subjects=True,
)
def concurrency(scope: Scope) -> Iterator[Evidence]:
    return scope.each_subject(_judge_concurrency)


def _judge_concurrency(_: Scope, subject: Subject) -> Iterator[Evidence]:
    if not (arm := subject.arm):
        return
    if not subject.agentic:
        yield from subject.unreadable_recipe("concurrency", "concurrencies")
    for value in filter(None, (recipe.get("benchmark", "concurrencies") for recipe in subject.job.recipes)):
        if not subject.job.multinode:
            continue  # each point is a job of its own, and is given its concurrency
        measured = sorted({int(number) for number in re.findall(r"\d{1,18}", value.text)})
        listed = sorted({conc for row in arm_rows(subject.revision, arm) for conc in concurrencies(row)})
        if measured == listed:
            yield Passed(f"The concurrencies of `{subject.name}` are those of its recipes.")
        else:
            message = (
                f"`{subject.name}` lists {listing(listed)}, but its recipe measures {listing(measured)}."
            )
            fix = "Make `conc-list` and the recipe's `benchmark.concurrencies` agree."
            yield warning("concurrency", message, arm.at("conc-list"), fix=fix, related=[value.at])
