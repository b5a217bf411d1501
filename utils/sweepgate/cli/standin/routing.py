"""How the stand-in's operations are declared, and what they may return."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote

from sweepgate.cli.standin.hub import Hub
from sweepgate.cli.standin.shapes import Json
from sweepgate.cli.standin.state import Denied

Operation = TypeVar("Operation", bound=Callable[..., object])


class Call(NamedTuple):
    hub: Hub
    login: str
    repository: str
    query: dict[str, str]
    body: Json


@dataclass
class Paged:
    """A list of which the server sends one page. With a `key`, an object wraps it."""

    items: Sequence[Any]
    render: Callable[[Any], Json]
    key: str | None = None
    cap: int | None = None
    beside: Json = field(default_factory=dict)


class Route(NamedTuple):
    method: str
    pattern: re.Pattern[str]
    status: int
    handle: Callable[..., object]  # gives JSON, `Paged`, bytes to redirect to, or None


ROUTES: list[Route] = []


def route(method: str, path: str, status: int = 200) -> Callable[[Operation], Operation]:
    """In `path`, `#` is a number and `*` one name; the operation gets them in order."""
    pattern = (
        path.replace("#", r"(?P<number>\d+)", 1).replace("#", r"(?P<second>\d+)").replace("*", "([^/]+)")
    )

    def register(operation: Operation) -> Operation:
        ROUTES.append(Route(method, re.compile(pattern), status, operation))
        return operation

    return register


def find_route(method: str, path: str) -> tuple[Route, str | None, list[int | str]]:
    """The route, the repository that the path names, and the operation's arguments."""
    within = re.fullmatch(r"/repos/([^/]+/[^/]+)/(.*)", path)
    for candidate in ROUTES:
        if candidate.method == method and (
            found := candidate.pattern.fullmatch(within[2] if within else path)
        ):
            numbers = candidate.pattern.groupindex.values()
            values = enumerate(found.groups(), 1)
            return (
                candidate,
                within and within[1],
                [int(v) if i in numbers else unquote(v) for i, v in values],
            )
    raise Denied(404, "Not Found")
