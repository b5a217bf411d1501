"""The reviewer's tasks."""

from datetime import date
from typing import Annotated

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.flags import Text
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.errors import CannotCheck
from sweepgate.core.output import Outcome


@command
def review(
    call: Call,
    base: Annotated[
        Text, "The ref to compare with, and to read policy from (default: the default branch)."
    ] = None,
    head: Annotated[Text, "The ref to review (default: the working tree)."] = None,
    pr: Annotated[Text, "The PR's number, after which a new waiver must be named."] = None,
    title: Annotated[Text, "The PR's title. One that claims a refresh blocks a new family."] = None,
    date: Annotated[Text, "The day of the review, as YYYY-MM-DD, for deprecations (default: today)."] = None,
    notes: Annotated[bool, "Also list the faults of configs and files outside the change."] = False,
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


@command
def signoff(
    call: Call,
    pr: flags.Pr = None,
    url: Annotated[
        Text, "The link of the sign-off to judge (default: an owner's newest). It can stand in for --pr."
    ] = None,
    repo: flags.Repo = None,
    if_signed: Annotated[
        bool, "For workflows: exit 0 and do nothing if the PR is a draft, is closed or has no sign-off."
    ] = False,
    publish: Annotated[bool, "Post the verdict and set the commit status."] = False,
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
    anchor = address.anchor if address else None
    return verify_signoff(
        connect(name), call.checkout, number, anchor=anchor, if_signed=if_signed, publish=publish
    )
