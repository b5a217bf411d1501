"""The reviewer's tasks."""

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
    from sweepgate.checks.review.checks import review_outcome
    from sweepgate.checks.review.task import fork_point, review_change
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


@command(
    pr="The PR's number.",
    url="The link of the sign-off to judge (default: an owner's newest). It can stand in for --pr.",
    repo="owner/name on GitHub (default: GITHUB_REPOSITORY, else origin).",
    if_signed="For workflows: exit 0 and do nothing if the PR is a draft, is closed or has no sign-off.",
    publish="Post the verdict and set the commit status.",
)
def signoff(
    call: Call,
    pr: str | None = None,
    url: str | None = None,
    repo: str | None = None,
    if_signed: bool = False,
    publish: bool = False,
) -> Outcome:
    """Verify a CODEOWNER's sign-off: Checks 0 to 12. Exits 1 if one fails, 3 if a person must decide."""
    from sweepgate.checks.signoff.form import parse_address
    from sweepgate.checks.signoff.task import verify_signoff
    from sweepgate.core.github.client import connect
    from sweepgate.core.repository_name import repository_name

    address = parse_address(url) if url else None
    number = address.number if address and not pr else flags.required_number("pr", pr)
    name = repository_name(call.checkout, repo)
    if address and (address.repository.casefold(), address.number) != (name.casefold(), number):
        raise CannotCheck(
            f"That link is to PR {address.number} of {address.repository}, not {number} of {name}."
        )
    anchor, writes = address.anchor if address else None, publish and not call.dry
    return verify_signoff(
        connect(name), call.checkout, number, anchor=anchor, if_signed=if_signed, publish=writes
    )
