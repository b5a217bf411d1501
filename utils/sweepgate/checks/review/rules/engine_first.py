"""Check 6b: another engine follows a vLLM or SGLang config for the same model and SKU."""

from collections.abc import Iterator

from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.families import Family, family, same_model_and_sku
from sweepgate.checks.review.models import load_models
from sweepgate.checks.review.scope import Scope
from sweepgate.core.findings import error, human
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.config import Config

_FIX = "Merge the vLLM or SGLang config first, or argue the exception in the sign-off."


@review_rule(
    "engine-first",
    error,
    human,
    reason="A vendor's engine is shown only beside vLLM or SGLang for the same model and SKU.",
    remedy="Merge that config first, or argue the exception in the sign-off.",
    nothing_to_check="No config changes.",
    number=6,
    excusable=True,
    of_change=True,
)
def check(scope: Scope) -> Iterator[Evidence]:
    return scope.each_config(_judge)


def _judge(scope: Scope, config: Config) -> Iterator[Evidence]:
    kind, earlier = family(config), scope.as_before(config)
    if kind.engine or kind.framework in scope.settings.unordered_frameworks:
        yield Passed(f"`{config.key}` runs {kind.framework}, which may come first.")
    elif earlier and family(earlier)._replace(precision=kind.precision) == kind:
        yield Passed(f"`{config.key}` is not new.")
    else:
        yield _judge_newcomer(scope, config, kind)


def _judge_newcomer(scope: Scope, config: Config, kind: Family) -> Evidence:
    models, at = load_models(scope.policy), config.at("framework")
    assigned = (models.engines.get(kind.prefix) if models else None) or ["vllm", "sglang"]
    adds, other = f"`{config.key}` adds {kind.framework} for {kind.prefix} on {kind.sku}", None
    for forerunner in _forerunners(scope, kind):
        if family(forerunner).engine in assigned:
            return Passed(f"`{config.key}` follows `{forerunner.key}`.")
        other = forerunner
    if other:
        message = f"{adds} after `{other.key}`, but MODELS.md assigns {' and '.join(assigned)} to the model."
        return human("engine-first", message, at, fix=_FIX)
    for companion in same_model_and_sku(scope.change.head, kind):
        if family(companion).engine:
            return human("engine-first", f"{adds}; `{companion.key}` arrives only with it.", at, fix=_FIX)
    severity = error if kind.sku in scope.settings.established_skus else human
    return severity("engine-first", f"{adds}, which has no vLLM or SGLang config.", at, fix=_FIX)


def _forerunners(scope: Scope, kind: Family) -> Iterator[Config]:
    """The vLLM and SGLang configs that are already merged, and that the change does not remove."""
    change = scope.change
    for revision in dict.fromkeys((change.before, change.base)):
        for config in same_model_and_sku(revision, kind):
            removed = config.key in load_configs(change.before) and config.key not in load_configs(
                change.head
            )
            if family(config).engine and not removed:
                yield config
