"""Verifies a code owner's sign-off."""

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.errors import CannotCheck
from sweepgate.core.output import Outcome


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
    from sweepgate.checks.signoff.run import verify_signoff
    from sweepgate.checks.signoff.search import parse_address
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
