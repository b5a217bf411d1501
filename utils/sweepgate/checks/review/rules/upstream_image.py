"""Check 6a: vLLM and SGLang run from their own projects' images."""

from collections.abc import Iterator

from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.families import family, field
from sweepgate.checks.review.images import DOCKER_HUB, Image
from sweepgate.checks.review.scope import Scope
from sweepgate.core.findings import error, human
from sweepgate.plan.configs.config import Config


@review_rule(
    "upstream-image",
    error,
    human,
    reason="vLLM and SGLang results must come from the images that everyone gets.",
    remedy="Use an image under `vllm/` or `lmsysorg/`, or argue the exception in the sign-off.",
    nothing_to_check="No config changes.",
    number=6,
    excusable=True,
)
def check(scope: Scope) -> Iterator[Evidence]:
    return scope.each_config(_judge)


def _judge(scope: Scope, config: Config) -> Iterator[Evidence]:
    kind, written = family(config), field(config, "image")
    wanted, image = scope.settings.engine_organisations.get(kind.engine or ""), Image.parse(written)
    if wanted is None:
        yield Passed(f"`{config.key}` runs {kind.framework}, which may use any image.")
    elif (image.registry, image.organisation) == (DOCKER_HUB, wanted):
        yield Passed(f"`{config.key}` uses an image from `{wanted}/`.")
    else:
        bare = kind.framework == kind.engine
        severity = error if bare and kind.sku in scope.settings.established_skus else human
        yield severity(
            "upstream-image",
            f"`{config.key}` runs {kind.framework} on {kind.sku} from `{written}`, not from `{wanted}/`.",
            config.at("image"),
            fix=f"Use an image under `{wanted}/`, or argue the exception in the sign-off.",
        )
