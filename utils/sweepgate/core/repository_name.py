"""Which GitHub repository a checkout belongs to."""

import os
import re
from collections import Counter

from sweepgate.core.errors import CannotCheck
from sweepgate.core.git import Checkout
from sweepgate.core.layout import CHANGELOG_PATH

_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]*/(?!\.\.?$)[A-Za-z0-9._-]+?"
_REMOTE = re.compile(rf"(?:(?:https?|ssh|git)://[^/]+/|(?:[^/@:]+@)?[^/:]{{2,}}:)({_NAME})(?:\.git)?/?")
_LINK = re.compile(rf"pr-link:\s*[\"']?https://[^/\s]+/({_NAME})/pull/".encode())
_RECENT_LINKS = 20  # a repository may have been renamed


def repository_name(checkout: Checkout | None, given: str | None = None) -> str:
    """`owner/name` from `--repo`, else GITHUB_REPOSITORY, else the origin URL, else the changelog's links."""
    name = stated_name(given) or (checkout and (origin_name(checkout) or _linked_at_head(checkout)))
    if not name:
        raise CannotCheck("The GitHub repository is unknown.", fix="Name it with `--repo owner/name`.")
    return name


def stated_name(given: str | None) -> str | None:
    name = given or os.environ.get("GITHUB_REPOSITORY") or None
    if name and not re.fullmatch(_NAME, name):
        raise CannotCheck(f"`{name}` is not a repository name.", fix="Write it as `owner/name`.")
    return name


def origin_name(checkout: Checkout) -> str | None:
    return name_in_url(checkout.origin_url or "")


def name_in_url(url: str) -> str | None:
    found = _REMOTE.fullmatch(url)
    return found[1] if found else None


def linked_name(changelog: bytes) -> str | None:
    """The repository that a changelog's recent links point to."""
    recent = Counter(_LINK.findall(changelog)[-_RECENT_LINKS:])
    return recent.most_common(1)[0][0].decode() if recent else None


def server_url() -> str:
    return (os.environ.get("GITHUB_SERVER_URL") or "https://github.com").rstrip("/")


def pull_url(repository: str, number: int | str) -> str:
    return f"{server_url()}/{repository}/pull/{number}"


def _linked_at_head(checkout: Checkout) -> str | None:
    head = checkout.find_commit("HEAD")
    return linked_name(head.read(CHANGELOG_PATH) or b"") if head else None
