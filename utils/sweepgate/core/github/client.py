"""The client that tasks use."""

from sweepgate.core.github.access import api_root, find_token
from sweepgate.core.github.actions import Actions
from sweepgate.core.github.people import People
from sweepgate.core.github.pulls import Pulls
from sweepgate.core.github.transport import Transport


class GitHub(Pulls, People, Actions):
    """One repository on GitHub."""


def connect(repository: str) -> GitHub:
    """A client for `owner/name`, with the environment's API root and token. It sends nothing yet."""
    root = api_root()
    return GitHub(repository, Transport(root, find_token(root)))
