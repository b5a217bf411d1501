"""The oldest git that each kind of work can use."""

from sweepgate.core.checkout import Checkout
from sweepgate.core.errors import CannotCheck

FOR_COMMITS = (2, 30)  # `rev-parse --end-of-options`, `fetch --no-write-fetch-head`
FOR_MERGES = (2, 38)  # `merge-tree --write-tree`


def require_git(checkout: Checkout, oldest: tuple[int, int]) -> None:
    """An older git fails later, in ways that look like a missing commit."""
    found = checkout.repo.git.version_info
    if found < oldest:
        message = f"This task needs git {_dotted(oldest)} or later, and git here is {_dotted(found)}."
        raise CannotCheck(message, fix="Put a newer git on PATH: https://git-scm.com/downloads")


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
