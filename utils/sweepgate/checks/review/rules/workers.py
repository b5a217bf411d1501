"""A recipe starts as many workers as its arm reports; throughput per GPU is divided by them."""

from collections.abc import Iterator

from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.scope import Scope
from sweepgate.checks.review.subject import Subject
from sweepgate.core.findings import error, human
from sweepgate.execution.recipes import Recipe
from sweepgate.plan.configs.config import Arm
from sweepgate.plan.configs.schema import ROLES

_FIX = "Make the arm's `num-worker` and the recipe's `resources` agree."


@review_rule(
    "workers",
    error,
    human,
    reason="Throughput per GPU is divided by the worker counts that the arm reports, so they must be those"
    " that run.",
    remedy="Make `num-worker` and the recipe's `resources` agree.",
    nothing_to_check="No changed config runs a recipe.",
)
def check(scope: Scope) -> Iterator[Evidence]:
    return scope.each_subject(_judge)


def _judge(_: Scope, subject: Subject) -> Iterator[Evidence]:
    if subject.arm:
        yield from subject.unreadable_recipe("workers", "worker counts")
        for recipe in subject.job.recipes:
            yield from _compare(subject.arm, recipe)


def _compare(arm: Arm, recipe: Recipe) -> Iterator[Evidence]:
    key, reported = arm.config.key, {role: str(arm.data[role].get("num-worker", 1)) for role in ROLES}
    aggregated = recipe.get("resources", "agg_workers")
    if aggregated and aggregated.text != "0":
        if (reported["prefill"], reported["decode"]) != (aggregated.text, "0"):
            counts = f"{reported['prefill']} prefill and {reported['decode']} decode workers"
            message = f"`{key}` reports {counts} for a recipe with `agg_workers: {aggregated.text}`."
            fix = "Report aggregated workers as prefill workers, with no decode worker."
            yield human("workers", message, arm.at("prefill", "num-worker"), fix=fix, related=[aggregated.at])
    else:
        for role in ROLES:
            started, at = recipe.get("resources", f"{role}_workers"), arm.at(role, "num-worker")
            reports = f"`{key}` reports {reported[role]} {role} worker(s), but its recipe"
            if started is None:
                yield human("workers", f"{reports} gives no count.", at, fix=_FIX, related=[recipe.at])
            elif started.text != reported[role]:
                yield error(
                    "workers", f"{reports} starts {started.text}.", at, fix=_FIX, related=[started.at]
                )
    yield Passed(f"The worker counts of `{key}` are those of its recipes.")
