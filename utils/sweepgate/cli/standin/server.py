"""The stand-in on the wire: tokens, paging, ETags, and stored files on a second port."""

import hashlib
import json
from contextlib import ExitStack
from pathlib import Path
from typing import Self
from urllib.parse import parse_qsl, urlencode, urlsplit

from sweepgate.cli.standin import routes
from sweepgate.cli.standin.http import HttpReply, HttpRequest, LoopbackServer, refusal
from sweepgate.cli.standin.hub import Hub
from sweepgate.cli.standin.routes import ApiCall, Paged, Route, find_route
from sweepgate.cli.standin.state import ADMIN, Denied
from sweepgate.core.github import clock
from sweepgate.core.github.transport import API_VERSION

_TOKEN_PREFIX = "stand-in-token-of-"


class StandIn(Hub):
    """A context manager. Inside it the ports are open, and waiting for GitHub takes no real time."""

    def __init__(self, folder: Path, source: Path, *, main: str = "HEAD", name: str = "acme/bench") -> None:
        super().__init__(folder, source, main=main, name=name)
        self._blobs: list[bytes] = []
        self._crashes: list[Exception] = []
        self._open = ExitStack()

    def __enter__(self) -> Self:
        self._api, self._storage = LoopbackServer(self._answer), LoopbackServer(self._answer_for_storage)
        for close in (self.remote.checkout.close, self._api.close, self._storage.close):
            self._open.callback(close)
        self._open.enter_context(clock.using(self.clock))
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()
        if self._crashes:
            raise self._crashes[0]  # a client would only have seen a 500

    def environment(self, login: str = ADMIN) -> dict[str, str]:
        """The variables that point a task here, as this user."""
        token = _TOKEN_PREFIX + login
        return {"SWEEPGATE_API_URL": self._api.url, "GITHUB_REPOSITORY": self.name, "GH_TOKEN": token}

    def _answer(self, request: HttpRequest) -> HttpReply | None:
        try:
            self.settle()
            return self._route(request)
        except Denied as denial:
            return refusal(denial.status, str(denial))
        except Exception as crash:
            self._crashes.append(crash)
            return refusal(500, f"The stand-in crashed: {crash!r}")

    def _route(self, request: HttpRequest) -> HttpReply | None:
        login, url = _login(request), urlsplit(request.target)
        route, repository, arguments = find_route(request.method, url.path)
        query, body = dict(parse_qsl(url.query)), json.loads(request.body or "{}")
        call = ApiCall(self, login, repository or self.name, query, body)
        self._check_access(call, route)
        return self._encode(route.handle(call, *arguments), route.status, request)

    def _check_access(self, call: ApiCall, route: Route) -> None:
        elsewhere = call.repository.casefold() != self.name.casefold()
        if elsewhere and call.repository.casefold() not in self.neighbours:
            raise Denied(404, "Not Found")
        open_to_all = route.method == "GET" or route.handle is routes.create_comment
        if not (open_to_all or self.may_write(call.login)):
            raise Denied(403, "Resource not accessible by personal access token")

    def _encode(self, result: object, status: int, request: HttpRequest) -> HttpReply:
        if isinstance(result, bytes):
            self._blobs.append(result)
            return HttpReply(status, headers={"Location": f"{self._storage.url}/{len(self._blobs) - 1}"})
        headers = {"Content-Type": "application/json; charset=utf-8"}
        if isinstance(result, Paged):
            result, following = _page(result, request.target)
            if following:
                headers["Link"] = f'<{self._api.url}{following}>; rel="next"'
        body = b"" if result is None else json.dumps(result).encode()
        if request.method == "GET":
            headers["ETag"] = f'W/"{hashlib.sha256(body + headers.get("Link", "").encode()).hexdigest()}"'
            if request.headers.get("if-none-match") == headers["ETag"]:
                return HttpReply(304)
        return HttpReply(status, body, headers)

    def _answer_for_storage(self, request: HttpRequest) -> HttpReply | None:
        if "authorization" in request.headers:
            self._crashes.append(AssertionError("A token was sent to the storage host."))
            return HttpReply(400)
        return HttpReply(200, self._blobs[int(request.target[1:])])


def _login(request: HttpRequest) -> str:
    token = request.headers.get("authorization", "").partition(" ")[2]
    if not token.startswith(_TOKEN_PREFIX):
        raise Denied(401, "Bad credentials")
    if request.headers.get("x-github-api-version") != API_VERSION:
        raise Denied(400, "Unsupported API version")
    return token.removeprefix(_TOKEN_PREFIX)


def _page(paged: Paged, target: str) -> tuple[object, str | None]:
    """The page that the request asks for, and the next one's path and query."""
    url = urlsplit(target)
    query = dict(parse_qsl(url.query))
    size, number = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
    offered = paged.items[: paged.cap]
    items = [paged.render(item) for item in offered[(number - 1) * size : number * size]]
    page = {**paged.beside, "total_count": len(paged.items), paged.key: items} if paged.key else items
    if number * size >= len(offered):
        return page, None
    return page, f"{url.path}?{urlencode(query | {'page': number + 1})}"
