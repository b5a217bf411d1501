"""Anyone must be able to pull a config's image."""

import re
from collections.abc import Iterator

from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.families import field
from sweepgate.checks.review.images import Image, is_file
from sweepgate.checks.review.scope import Scope
from sweepgate.core.findings import error, human
from sweepgate.plan.configs.config import Config

_PLACEHOLDER = re.compile(r"\b(?:tbd|todo|fixme|xxx+|placeholder|changeme)\b|[<>$\s]", re.IGNORECASE)
_FIX = "Push the image to a public registry and name it as `organisation/name:tag`."


@review_rule(
    "local-image",
    error,
    human,
    reason="Others cannot pull an image that is a file, a placeholder or private.",
    remedy="Push it to a public registry.",
    nothing_to_check="No config changes.",
)
def check(scope: Scope) -> Iterator[Evidence]:
    return scope.each_config(_judge)


def _judge(scope: Scope, config: Config) -> Iterator[Evidence]:
    written, at = field(config, "image"), config.at("image")
    image, subject = Image.parse(written), f"The image of `{config.key}`, `{written}`,"
    if is_file(written):
        yield error("local-image", f"{subject} is a file on one machine.", at, fix=_FIX)
    elif _PLACEHOLDER.search(written):
        yield human("local-image", f"{subject} looks like a placeholder.", at, fix=_FIX)
    elif image.registry not in scope.settings.registries:
        fix = "If anyone can pull from it, add it to `review.registries` in the settings."
        yield human("local-image", f"{subject} is on the unknown registry {image.registry}.", at, fix=fix)
    elif not re.search("[/#]", written):
        yield human("local-image", f"{subject} names no organisation or registry.", at, fix=_FIX)
    else:
        yield Passed(f"The image of `{config.key}` is on {image.registry}.")
