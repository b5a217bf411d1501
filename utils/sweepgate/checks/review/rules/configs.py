"""Rules on a config's own fields: its image, its engine and its family."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.families import Family, family, field, same_model_and_sku
from sweepgate.checks.review.models import load_models
from sweepgate.checks.review.scope import Scope
from sweepgate.core.findings import error, human, note, warning
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.config import Config
from sweepgate.plan.images import DOCKER_HUB, Image, is_file

_ENGINE_FIRST_FIX = "Merge the vLLM or SGLang config first, or argue the exception in the sign-off."
_PLACEHOLDER = re.compile(r"\b(?:tbd|todo|fixme|xxx+|placeholder|changeme)\b|[<>$\s]", re.IGNORECASE)
_LOCAL_IMAGE_FIX = "Push the image to a public registry and name it as `organisation/name:tag`."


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
def upstream_image(scope: Scope) -> Iterator[Evidence]:
    return scope.each_config(_judge_upstream_image)


def _judge_upstream_image(scope: Scope, config: Config) -> Iterator[Evidence]:
    kind, written = family(config), field(config, "image")
    wanted, image = scope.settings.engine_organisations.get(kind.engine or ""), Image.parse(written)
    if wanted is None:
        yield Passed(f"`{config.key}` runs {kind.framework}, which may use any image.")
    elif (image.registry, image.organisation) == (DOCKER_HUB, wanted):
        name = image.name.partition("@")[0].lower()
        if any(fnmatchcase(name, glob) for glob in scope.settings.unreleased_images):
            message = f"`{config.key}` runs `{written}`, which is named like a build of unmerged code."
            fix = "Use a release or a nightly build, or argue the exception in the sign-off."
            yield human("upstream-image", message, config.at("image"), fix=fix)
        else:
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
def engine_first(scope: Scope) -> Iterator[Evidence]:
    return scope.each_config(_judge_engine_first)


def _judge_engine_first(scope: Scope, config: Config) -> Iterator[Evidence]:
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
    adds = f"`{config.key}` adds {kind.framework} for {kind.prefix} on {kind.sku}"
    other = None
    for forerunner in _forerunners(scope, kind):
        if family(forerunner).engine in assigned:
            return Passed(f"`{config.key}` follows `{forerunner.key}`.")
        other = forerunner
    if other:
        message = f"{adds} after `{other.key}`, but MODELS.md assigns {' and '.join(assigned)} to the model."
        return human("engine-first", message, at, fix=_ENGINE_FIRST_FIX)
    for companion in same_model_and_sku(scope.change.head, kind):
        if family(companion).engine:
            return human(
                "engine-first", f"{adds}; `{companion.key}` arrives only with it.", at, fix=_ENGINE_FIRST_FIX
            )
    severity = error if kind.sku in scope.settings.established_skus else human
    return severity("engine-first", f"{adds}, which has no vLLM or SGLang config.", at, fix=_ENGINE_FIRST_FIX)


def _forerunners(scope: Scope, kind: Family) -> Iterator[Config]:
    """The vLLM and SGLang configs that are already merged, and that the change does not remove."""
    change = scope.change
    before, head = load_configs(change.before), load_configs(change.head)
    for revision in dict.fromkeys((change.before, change.base)):
        for config in same_model_and_sku(revision, kind):
            removed = config.key in before and config.key not in head
            if family(config).engine and not removed:
                yield config


@review_rule(
    "local-image",
    error,
    human,
    reason="Others cannot pull an image that is a file, a placeholder or private.",
    remedy="Push it to a public registry.",
    nothing_to_check="No config changes.",
)
def local_image(scope: Scope) -> Iterator[Evidence]:
    return scope.each_config(_judge_local_image)


def _judge_local_image(scope: Scope, config: Config) -> Iterator[Evidence]:
    written, at = field(config, "image"), config.at("image")
    image, subject = Image.parse(written), f"The image of `{config.key}`, `{written}`,"
    if is_file(written):
        yield error("local-image", f"{subject} is a file on one machine.", at, fix=_LOCAL_IMAGE_FIX)
    elif _PLACEHOLDER.search(written):
        yield human("local-image", f"{subject} looks like a placeholder.", at, fix=_LOCAL_IMAGE_FIX)
    elif image.registry not in scope.settings.registries:
        fix = "If anyone can pull from it, add it to `review.registries` in the settings."
        yield human("local-image", f"{subject} is on the unknown registry {image.registry}.", at, fix=fix)
    elif not re.search("[/#]", written):
        yield human("local-image", f"{subject} names no organisation or registry.", at, fix=_LOCAL_IMAGE_FIX)
    else:
        yield Passed(f"The image of `{config.key}` is on {image.registry}.")


@review_rule(
    "new-family",
    note,
    warning,
    error,
    reason="The config is new work. That is an error if the PR's title calls it a refresh or a bump and, "
    "where the title is not known, a warning if a commit's subject does.",
    remedy="Drop the config, or correct the title.",
    nothing_to_check="No config changes.",
    of_change=True,
)
def new_family(scope: Scope) -> Iterator[Evidence]:
    return scope.each_config(_judge_new_family)


def _judge_new_family(scope: Scope, config: Config) -> Iterator[Evidence]:
    kind, earlier = family(config), scope.as_before(config)
    trunk = scope.request.trunk or scope.change.before
    unchanged = trunk is scope.change.before and earlier and family(earlier) == kind
    relatives = same_model_and_sku(trunk, kind, kind.precision, kind.framework)
    if unchanged or any(family(relative) == kind for relative in relatives):
        yield Passed(f"`{config.key}` refreshes {kind}.")
        return
    message = f"`{config.key}` starts a new family: there is no {kind} yet."
    title = scope.request.title
    # Without the PR's title, its commits' subjects show what it calls itself.
    subjects = (text.partition("\n")[0] for text in scope.change.messages) if title is None else [title]
    words = "|".join(map(re.escape, scope.settings.refresh_words))
    claim = re.search(rf"(?<![a-z])(?:{words})(?:ing|ed|e?s)?(?![a-z])", "\n".join(subjects).lower())
    fix = "Drop the config or, if the new family is meant, say so in the title."
    if not (words and claim):
        yield Passed(message)
        yield note("new-family", message, config.at(), fix="If that is meant, there is nothing to do.")
    elif title is None:
        yield warning("new-family", f"{message} A commit's subject says `{claim[0]}`.", config.at(), fix=fix)
    else:
        yield error("new-family", f"{message} The title says `{claim[0]}`.", config.at(), fix=fix)
