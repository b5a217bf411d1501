"""The stand-in on the wire: tokens, paging, ETags, and stored files on a second port."""

import hashlib
import json
from contextlib import ExitStack
from pathlib import Path
from typing import Self
from urllib.parse import parse_qsl, urlencode, urlsplit

from sweepgate.cli.standin import routes
from sweepgate.cli.standin.branches import LoggedRequest
from sweepgate.cli.standin.faults import Faults, refusal
from sweepgate.cli.standin.http import Answer, Asked, LoopbackServer
from sweepgate.cli.standin.hub import Hub
from sweepgate.cli.standin.routes import ApiCall, Paged, Route, find_route
from sweepgate.cli.standin.state import ADMIN, Denied
from sweepgate.core.github import clock
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.transport import API_VERSION, Transport

_TOKEN_PREFIX = "stand-in-token-of-"


class StandIn(Hub):
    """A context manager. Inside it the ports are open, and waiting for GitHub takes no real time."""

    def __init__(self, folder: Path, source: Path, *, main: str = "HEAD", name: str = "acme/bench") -> None:
        super().__init__(folder, source, main=main, name=name)
        self.faults = Faults(self.remote, self.clock)
        self.requests: list[LoggedRequest] = []  # from clients; simulated workflows are not counted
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

    def client(self, login: str = ADMIN) -> GitHub:
        return GitHub(self.name, Transport(self._api.url, _TOKEN_PREFIX + login))

    def _answer(self, asked: Asked) -> Answer | None:
        try:
            from_workflow = self.in_workflow
            self.settle()
            return self._route(asked, from_workflow)
        except Denied as denial:
            return refusal(denial.status, str(denial))
        except Exception as crash:
            self._crashes.append(crash)
            return refusal(500, f"The stand-in crashed: {crash!r}")

    def _route(self, asked: Asked, from_workflow: bool) -> Answer | None:
        login, url = _login(asked), urlsplit(asked.target)
        route, repository, arguments = find_route(asked.method, url.path)
        call = ApiCall(
            self, login, repository or self.name, dict(parse_qsl(url.query)), json.loads(asked.body or "{}")
        )
        request = LoggedRequest(route.handle.__name__, url.path, call.body or None)

        def serve() -> Answer:
            self._check_access(call, route)
            place = len(self.writes)
            result = route.handle(call, *arguments)
            if route.method != "GET" and not from_workflow:
                self.writes.insert(place, request)
            return self._encode(result, route.status, asked)

        if from_workflow:
            return serve()
        self.requests.append(request)
        return self.faults.apply(request.operation, serve)

    def _check_access(self, call: ApiCall, route: Route) -> None:
        elsewhere = call.repository.casefold() != self.name.casefold()
        if elsewhere and call.repository.casefold() not in self.neighbours:
            raise Denied(404, "Not Found")
        if (
            route.method != "GET"
            and route.handle is not routes.create_comment
            and not self.may_write(call.login)
        ):
            raise Denied(403, "Resource not accessible by personal access token")

    def _encode(self, result: object, status: int, asked: Asked) -> Answer:
        if isinstance(result, bytes):
            self._blobs.append(result)
            return Answer(status, headers={"Location": f"{self._storage.url}/{len(self._blobs) - 1}"})
        headers = {"Content-Type": "application/json; charset=utf-8"}
        if isinstance(result, Paged):
            result, following = _page(result, asked.target)
            headers |= {"Link": f'<{self._api.url}{following}>; rel="next"'} if following else {}
        body = b"" if result is None else json.dumps(result).encode()
        if asked.method == "GET":
            headers["ETag"] = f'W/"{hashlib.sha256(body + headers.get("Link", "").encode()).hexdigest()}"'
            if asked.headers.get("if-none-match") == headers["ETag"]:
                return Answer(304)
        return Answer(status, body, headers)

    def _answer_for_storage(self, asked: Asked) -> Answer | None:
        if "authorization" in asked.headers:
            self._crashes.append(AssertionError("A token was sent to the storage host."))
            return Answer(400)
        blob = Answer(200, self._blobs[int(asked.target[1:])])
        return blob if self.in_workflow else self.faults.apply("blob", lambda: blob)


def _login(asked: Asked) -> str:
    token = asked.headers.get("authorization", "").partition(" ")[2]
    if not token.startswith(_TOKEN_PREFIX):
        raise Denied(401, "Bad credentials")
    if asked.headers.get("x-github-api-version") != API_VERSION:
        raise Denied(400, "Unsupported API version")
    return token.removeprefix(_TOKEN_PREFIX)


def _page(paged: Paged, target: str) -> tuple[object, str | None]:
    """The page that the request asks for, and the next one's path and query."""
    url = urlsplit(target)
    query = dict(parse_qsl(url.query))
    size, number = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
    offered = paged.items[: paged.cap]
    items = [paged.render(item) for item in offered[(number - 1) * size : number * size]]
    following = (
        f"{url.path}?{urlencode(query | {'page': number + 1})}" if number * size < len(offered) else None
    )
    return (
        {**paged.beside, "total_count": len(paged.items), paged.key: items} if paged.key else items
    ), following
