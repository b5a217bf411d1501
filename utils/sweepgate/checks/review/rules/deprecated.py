"""Check 7: nothing is benchmarked that MODELS.md has closed."""

from collections.abc import Iterator

from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.families import family
from sweepgate.checks.review.models import AGENTIC_NAME, Deprecation, Models, load_models, scenario_name
from sweepgate.checks.review.scope import Scope
from sweepgate.checks.review.subject import Subject
from sweepgate.core.findings import Finding, Location, error, human
from sweepgate.core.layout import MODELS_PATH

_FIX = "Remove it, or argue the exception in the sign-off."


@review_rule(
    "deprecated",
    error,
    human,
    reason="MODELS.md has closed the model, scenario or precision, or does not list it.",
    remedy="Remove the config, or update MODELS.md on the default branch first.",
    nothing_to_check="No config changes.",
    number=7,
    excusable=True,
    needs_file=MODELS_PATH,
    of_subjects=True,
)
def check(scope: Scope) -> Iterator[Evidence]:
    return scope.each_subject(_judge)


def _judge(scope: Scope, subject: Subject) -> Iterator[Evidence]:
    if not (subject.arm or subject.job.recipes) or not subject.prefix:
        return
    if subject.job.is_direct and not (subject.arm or subject.agentic):
        return  # such a recipe leaves its lengths to the config that selects it
    models = load_models(scope.policy)
    if models and subject.prefix in models.by_prefix:
        yield _judge_listed(scope, subject, models)
    elif subject.arm:
        lack = f"{MODELS_PATH} has no row" if models else f"There is no {MODELS_PATH}, and so no row"
        yield human(
            "deprecated",
            f"{lack} for `{subject.prefix}`, the model of `{subject.name}`.",
            subject.arm.config.at("model-prefix"),
            fix=f"Add the model to the support matrix of {MODELS_PATH} on the default branch.",
        )


def _judge_listed(scope: Scope, subject: Subject, models: Models) -> Evidence:
    scenario, precision, at = _workload(subject)
    runs = f"`{subject.name}` runs {subject.prefix} {precision} {scenario}"
    deprecations = [
        deprecation
        for deprecation in models.deprecations
        if subject.prefix in (deprecation.prefixes or [subject.prefix])
        and scenario in (deprecation.scenarios or [scenario])
        and precision in (deprecation.precisions or [precision])
    ]
    due = [
        deprecation
        for deprecation in deprecations
        if not deprecation.first_day or deprecation.first_day <= scope.day
    ]
    for deprecation in sorted(
        due, key=lambda deprecation: (deprecation.only_unspeculated, deprecation.announced_only)
    ):
        if not (deprecation.only_unspeculated and subject.speculates):
            return _closed(runs, deprecation, at)
    model = models.by_prefix[subject.prefix]
    if scenario in model.scenarios or any(deprecation not in due for deprecation in deprecations):
        return Passed(f"{runs}, which is open.")
    message = f"{runs}, which {MODELS_PATH} lists neither as active nor as deprecated."
    return human("deprecated", message, at, fix="Add the scenario to the model's row.", related=[model.at])


def _closed(runs: str, deprecation: Deprecation, at: Location) -> Finding:
    since = f" since {deprecation.first_day}" if deprecation.first_day else ""
    if deprecation.only_unspeculated:
        severity, message = human, f"{runs} without speculation, whose retirement is announced."
    elif deprecation.announced_only:
        severity, message = human, f"{runs}, closed{since} by a notice but not by the support matrix."
    else:
        severity, message = error, f"{runs}, which is deprecated{since}."
    return severity("deprecated", message, at, fix=_FIX, related=[deprecation.at])


def _workload(subject: Subject) -> tuple[str, str, Location]:
    """The scenario and the precision, and where they are chosen."""
    if arm := subject.arm:
        isl, osl, precision = arm.item.get("isl"), arm.item.get("osl"), family(arm.config).precision
        at = arm.config.at(*arm.keys[:-2])
    else:
        values = subject.job.recipes[0].data
        isl, osl = values.get(("benchmark", "isl")), values.get(("benchmark", "osl"))
        precision, at = str(values.get(("model", "precision"), "")), subject.at
    return AGENTIC_NAME if subject.agentic else scenario_name(isl, osl), precision, at
