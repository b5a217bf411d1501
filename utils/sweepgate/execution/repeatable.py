"""Whether a point's digest covers all that it runs. A moving image or an outside recipe is not in it."""

import re

from sweepgate.core.settings.sections import CarrySettings
from sweepgate.execution.digest import PointInputs
from sweepgate.plan.images import Image, is_file

# A tag without one is a mere name, such as a model's, and its makers push to it again.
_VERSION = re.compile(r"[0-9]\.[0-9]|(?:^|[-_.])v?[0-9]|[0-9]{4}")
_DATE = r"20[0-9]{2}[-_.]?[01][0-9][-_.]?[0-3][0-9]|(?:^|[-_])(?:2[0-9])?[01][0-9][0-3][0-9](?:$|[-_])"
_COMMIT = r"(?<![a-z0-9])g?(?=[a-f]*[0-9])[0-9a-f]{7,}(?![a-z0-9])"
_PRERELEASE = r"^v?[0-9]+\.[0-9]+.*dev[.-]?[0-9]"
# Any other version in such a tag is that of something else, as in `nightly-cu13.0.1`.
_PINNED = re.compile(f"{_DATE}|{_COMMIT}|{_PRERELEASE}")


def why_unrepeatable(inputs: PointInputs, limits: CarrySettings) -> str | None:
    """A sentence, if the same digest may stand for other software tomorrow."""
    if reason := why_moving(inputs.row["image"], limits):
        return reason
    if recipes := inputs.job.outside_recipes:
        return f"Its recipe `{recipes[0]}` comes from a branch of another repository."
    return None


def why_moving(image: str, limits: CarrySettings) -> str | None:
    if is_file(image):
        return f"Its image `{image}` is a file, which can be replaced."
    name, _, digest = Image.parse(image).name.partition("@")
    tag = name.partition(":")[2].lower()
    if digest:
        return None
    if not tag:
        return f"Its image `{image}` has no tag."
    words = set(re.findall("[a-z]+", tag))
    moving = not _VERSION.search(tag) or any(word.lower() in words for word in limits.moving_tags)
    return f"Its image has the moving tag `{tag}`." if moving and not _PINNED.search(tag) else None
