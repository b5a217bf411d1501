"""Typed reads and writes under one repository's path, with paging."""

from collections.abc import Iterator
from copy import copy
from typing import Any, Self, TypeVar
from urllib.parse import quote, urlencode, urljoin

import msgspec
from requests import Response

from sweepgate.core.github.errors import GitHubError, ReplyLost
from sweepgate.core.github.transport import Transport

T = TypeVar("T")


def segment(name: str) -> str:
    """A name as one step of a URL's path, whatever it holds."""
    if not name.strip("."):
        raise GitHubError(f"`{name}` cannot name anything on GitHub.")
    return quote(name, safe="", errors="replace")


class Endpoints:
    def __init__(self, repository: str, transport: Transport) -> None:
        self.repository = repository
        self._transport = transport

    @property
    def requests(self) -> int:
        """How many API requests have been sent."""
        return self._transport.requests

    def at(self, repository: str) -> Self:
        """The same connection, for another repository."""
        other = copy(self)
        other.repository = repository
        return other

    def _url(self, path: str, **query: object) -> str:
        prefix = "" if path.startswith("/") else f"/repos/{self.repository}/"
        given = urlencode({name: value for name, value in query.items() if value is not None})
        return f"{self._transport.root}{prefix}{path}{'?' if given else ''}{given}"

    def _get(self, kind: type[T], path: str, what: str) -> T:
        purpose = f"read {what} in {self.repository}"
        return _decode(self._transport.get(self._url(path), purpose), kind, purpose)

    def _pages(self, kind: type[T], path: str, what: str, **query: object) -> Iterator[T]:
        purpose = f"list {what} in {self.repository}"
        url, visited = self._url(path, **query, per_page=100), set()
        while url not in visited:
            visited.add(url)
            reply = self._transport.get(url, purpose)
            yield _decode(reply, kind, purpose)
            if "next" not in reply.links:
                return
            url = urljoin(url, reply.links["next"]["url"])
        raise GitHubError(f"Could not {purpose}: the pages go round in a circle.")

    def _items(
        self, kind: type[T], path: str, what: str, *, key: str | None = None, **query: object
    ) -> Iterator[T]:
        """Every item, fetched as needed. `key` names the list in replies that wrap it in an object."""
        items: Any = list[kind]  # type: ignore[valid-type]
        shape: Any = msgspec.defstruct("Page", [(key, items)]) if key else items
        for page in self._pages(shape, path, what, **query):
            yield from getattr(page, key) if key else page

    def _create(self, kind: type[T], method: str, path: str, purpose: str, body: object) -> T:
        """A write that must not be sent twice."""
        reply = self._transport.send(method, self._url(path), purpose, repeatable=False, json=body)
        return _decode(reply, kind, purpose, ReplyLost)

    def _set(self, method: str, path: str, purpose: str, body: object = None) -> Response:
        """A write that does no harm if it lands twice."""
        return self._transport.send(method, self._url(path), purpose, repeatable=True, json=body)


def _decode(reply: Response, kind: type[T], purpose: str, failure: type[GitHubError] = GitHubError) -> T:
    try:
        # Python's parser, unlike msgspec's, takes the lone surrogates that a comment can hold.
        return msgspec.convert(reply.json(), kind)
    except (ValueError, msgspec.ValidationError) as fault:
        cause = fault if isinstance(fault, msgspec.ValidationError) else "it is not JSON"
        message = f"The reply to the request to {purpose} is not what GitHub sends: {cause}."
        raise failure(message, fix="Check SWEEPGATE_API_URL and GITHUB_API_URL.") from None
