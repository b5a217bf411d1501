"""How a request can fail. Each exits 2 unless the caller knows better."""

from sweepgate.core.errors import CannotCheck


class GitHubError(CannotCheck):
    """GitHub could not be reached, or its reply cannot be used."""

    default_rule = "github"


class ReplyLost(GitHubError):
    """A write was sent and no verdict came back. It may have landed: look before sending it again."""


class Rejected(GitHubError):
    """GitHub answered with a 4xx status, so nothing was written."""

    def __init__(self, message: str, *, status: int, reason: str, fix: str | None = None) -> None:
        super().__init__(message, fix=fix)
        self.status = status
        self.reason = reason  # in GitHub's words


class NotFound(Rejected):
    """404 or 410: it does not exist, it has expired, or the token may not see it."""
