"""The ways into a review. The rules are imported only when the answer is not cached."""

from datetime import date

from sweepgate.checks.review.checks import Review
from sweepgate.core.cache import cached_findings
from sweepgate.core.change import Change
from sweepgate.core.errors import CannotCheck
from sweepgate.core.findings import Finding
from sweepgate.core.git import Checkout, Commit


def review_change(
    change: Change,
    *,
    pr: int | None = None,
    title: str | None = None,
    day: date | None = None,
    trunk: Commit | None = None,
    everything: bool = False,
) -> Review:
    """Every check that needs only the tree. `everything` adds the faults outside the change, as notes."""
    from sweepgate.checks.review.apply import review
    from sweepgate.checks.review.scope import ReviewRequest, Scope

    scope = Scope(change, ReviewRequest(pr, title, day, trunk, with_notes=True))
    return review(scope, everything=everything)


def validation_findings(
    change: Change, *, pr: int | None = None, title: str | None = None, trunk: Commit | None = None
) -> list[Finding]:
    """What may be excused, and nits, only warn. A fault that the merge base had too never blocks."""
    today = date.today()

    def find() -> list[Finding]:
        from sweepgate.checks.review.apply import validation
        from sweepgate.checks.review.scope import ReviewRequest, Scope

        scope = Scope(change, ReviewRequest(pr, title, today, trunk=trunk))
        return validation(scope)

    facts = (change.base.sha, change.tip.sha, trunk and trunk.sha, pr, title, today)
    return cached_findings("review", [repr(facts), *change.cache_inputs], find)


def fork_point(checkout: Checkout, change: Change) -> Commit:
    """Where the change left the default branch. That is its merge base, unless it is stacked on a branch."""
    try:
        return checkout.merge_base(checkout.commit(checkout.default_branch()), change.before)
    except CannotCheck:
        return change.before
