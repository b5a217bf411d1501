"""A recipe measures the concurrencies that its arm lists."""

import re
from collections.abc import Iterator

from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.scope import Scope
from sweepgate.checks.review.subject import Subject
from sweepgate.core.findings import human, warning
from sweepgate.core.wording import listing
from sweepgate.plan.expand import arm_rows
from sweepgate.plan.rows import concurrencies


@review_rule(
    "concurrency",
    warning,
    human,
    reason="The recipe measures other points than the arm lists.",
    remedy="Make `conc-list` and `benchmark.concurrencies` agree.",
    nothing_to_check="No changed config runs a recipe that lists concurrencies.",
)
def check(scope: Scope) -> Iterator[Evidence]:
    return scope.each_subject(_judge)


def _judge(_: Scope, subject: Subject) -> Iterator[Evidence]:
    if not (arm := subject.arm):
        return
    if not subject.agentic:
        yield from subject.unreadable_recipe("concurrency", "concurrencies")
    for value in filter(None, (recipe.get("benchmark", "concurrencies") for recipe in subject.job.recipes)):
        measured = sorted({int(number) for number in re.findall(r"\d{1,18}", value.text)})
        listed = sorted({conc for row in arm_rows(subject.revision, arm) for conc in concurrencies(row)})
        if measured == listed:
            yield Passed(f"The concurrencies of `{subject.name}` are those of its recipes.")
        else:
            message = (
                f"`{subject.name}` lists {listing(listed)}, but its recipe measures {listing(measured)}."
            )
            fix = "Make `conc-list` and the recipe's `benchmark.concurrencies` agree."
            yield warning("concurrency", message, arm.at("conc-list"), fix=fix, related=[value.at])
