"""The reviewer's checks that need only the tree."""

from datetime import date

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.errors import CannotCheck
from sweepgate.core.output import Outcome


@command(
    base="The ref to compare with, and to read policy from (default: the default branch).",
    head="The ref to review (default: the working tree).",
    pr="The PR's number, after which a new waiver must be named.",
    title="The PR's title. One that claims a refresh blocks a new family.",
    date="The day of the review, as YYYY-MM-DD, for deprecations (default: today).",
    notes="Also list the faults of configs and files outside the change.",
)
def review(
    call: Call,
    base: str | None = None,
    head: str | None = None,
    pr: str | None = None,
    title: str | None = None,
    date: str | None = None,
    notes: bool = False,
) -> Outcome:
    """Run the review checks offline. Exits 1 if one blocks, and 3 if only a person can decide."""
    from sweepgate.checks.review.outcome import review_outcome
    from sweepgate.checks.review.run import fork_point, review_change
    from sweepgate.core.change import resolve_change

    number, day = flags.number("pr", pr), _day(date)
    change = resolve_change(call.checkout, base, head)
    trunk = fork_point(call.checkout, change)
    return review_outcome(
        review_change(change, pr=number, title=title, day=day, trunk=trunk, everything=notes)
    )


def _day(text: str | None) -> date | None:
    try:
        return None if text is None else date.fromisoformat(text.strip())
    except ValueError:
        raise CannotCheck(f"`--date` takes a day such as 2026-08-03, not `{text}`.") from None
