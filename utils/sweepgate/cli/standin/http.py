"""A small HTTP server on a free loopback port."""

import json
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Any, NamedTuple


class HttpRequest(NamedTuple):
    method: str
    target: str  # path and query
    headers: Mapping[str, str]  # names in lower case
    body: bytes


@dataclass
class HttpReply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


def refusal(status: int, message: str, headers: dict[str, str] | None = None) -> HttpReply:
    body = {"message": message, "documentation_url": "https://docs.github.com/rest"}
    return HttpReply(status, json.dumps(body).encode(), headers or {})


class LoopbackServer(ThreadingTCPServer):
    """`answer` returns None to hang up without a reply."""

    daemon_threads = True

    def __init__(self, answer: Callable[[HttpRequest], HttpReply | None]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self._open = True
        self._thread = Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self) -> None:
        # `shutdown` would wait for the next poll; one last connection wakes the loop at once.
        self._open = False
        socket.create_connection(("127.0.0.1", self.server_address[1])).close()
        self._thread.join()
        self.server_close()

    def _serve(self) -> None:
        while self._open:
            self.handle_request()


class _Handler(BaseHTTPRequestHandler):
    server: LoopbackServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def _respond(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        answer = self.server.answer(HttpRequest(self.command, self.path, headers, body))
        self.close_connection = answer is None
        if answer:
            self.send_response(answer.status)
            for name, value in ({"Content-Length": str(len(answer.body))} | answer.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _respond  # noqa: N815 - the base class names them

    def log_message(self, format: str, *args: Any) -> None:
        pass
