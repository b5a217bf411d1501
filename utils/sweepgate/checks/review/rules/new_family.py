"""A family that the default branch lacks is new work, whatever the title calls it."""

import re
from collections.abc import Iterator

from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.families import family, same_model_and_sku
from sweepgate.checks.review.scope import Scope
from sweepgate.core.findings import error, warning
from sweepgate.plan.configs.config import Config


@review_rule(
    "new-family",
    warning,
    error,
    reason="The config is new work. That is an error if the PR's title calls it a refresh or a bump.",
    remedy="Drop the config, or correct the title.",
    nothing_to_check="No config changes.",
    of_change=True,
)
def check(scope: Scope) -> Iterator[Evidence]:
    return scope.each_config(_judge)


def _judge(scope: Scope, config: Config) -> Iterator[Evidence]:
    kind, earlier = family(config), scope.as_before(config)
    trunk = scope.request.trunk or scope.change.before
    unchanged = trunk is scope.change.before and earlier and family(earlier) == kind
    relatives = same_model_and_sku(trunk, kind, kind.precision, kind.framework)
    if unchanged or any(family(relative) == kind for relative in relatives):
        yield Passed(f"`{config.key}` refreshes {kind}.")
        return
    message = f"`{config.key}` starts a new family: there is no {kind} yet."
    words = "|".join(map(re.escape, scope.settings.refresh_words))
    claim = re.search(rf"(?<![a-z])(?:{words})(?:ing|ed|e?s)?(?![a-z])", (scope.request.title or "").lower())
    if words and claim:
        fix = "Drop the config or, if the new family is meant, say so in the title."
        yield error("new-family", f"{message} The title says `{claim[0]}`.", config.at(), fix=fix)
    else:
        yield warning("new-family", message, config.at(), fix="If that is meant, there is nothing to do.")
