"""A recipe runs the image that its config reports."""

import re
from collections.abc import Iterator

from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.families import field
from sweepgate.checks.review.images import Image, is_file
from sweepgate.checks.review.scope import Scope
from sweepgate.checks.review.subject import Subject
from sweepgate.core.findings import error, human
from sweepgate.execution.recipes import RecipeValue

# A line under `containers:` in the file that a launcher writes for srt-slurm.
_ALIAS = r"""(?m)^[ \t]+["']?{}["']?:[ \t]*["']?\$\{{?(?!NGINX)\w*(?:SQUASH|SQSH|IMAGE)"""


@review_rule(
    "recipe-image",
    error,
    human,
    reason="The results would name another image than the one that ran.",
    remedy="Make `model.container` and the config's `image` agree.",
    nothing_to_check="No changed config runs a recipe.",
)
def check(scope: Scope) -> Iterator[Evidence]:
    return scope.each_subject(_judge)


def _judge(_: Scope, subject: Subject) -> Iterator[Evidence]:
    if not subject.arm:
        return
    yield from subject.unreadable_recipe("recipe-image", "image")
    for recipe in (*subject.job.recipes, *subject.job.eval_recipes):
        if container := recipe.get("model", "container"):
            yield _compare(subject, "model.container", container)
        else:
            message = f"The recipe of `{subject.name}` names no `model.container`."
            yield human("recipe-image", message, recipe.at, fix="Set it to the config's image.")
        if identity := recipe.get("identity", "container", "image"):
            yield _compare(subject, "identity.container.image", identity)


def _compare(subject: Subject, name: str, value: RecipeValue) -> Evidence:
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
