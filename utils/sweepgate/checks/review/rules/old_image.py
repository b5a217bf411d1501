"""After an image bump, no recipe of the config keeps the old image."""

from collections.abc import Iterator

from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.families import field
from sweepgate.checks.review.files import is_recipe
from sweepgate.checks.review.images import Image
from sweepgate.checks.review.scope import Scope
from sweepgate.core.findings import Location, error, note
from sweepgate.core.revision import Revision
from sweepgate.execution.reach_search import arms_running
from sweepgate.plan.configs.config import Config


@review_rule(
    "old-image",
    error,
    note,
    reason="A recipe still names the image that its config has left.",
    remedy="Update the recipe.",
    nothing_to_check="No image is bumped.",
    of_change=True,
)
def check(scope: Scope) -> Iterator[Evidence]:
    return scope.each_config(_judge)


def _judge(scope: Scope, config: Config) -> Iterator[Evidence]:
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
