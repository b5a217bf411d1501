"""HTTP as GitHub wants it. The token goes to the API root's origin and nowhere else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
from requests import Response
from urllib3.exceptions import ConnectTimeoutError, HTTPError

from sweepgate import __version__
from sweepgate.core.github import clock
from sweepgate.core.github.access import origin
from sweepgate.core.github.errors import GitHubError, NotFound, Rejected, ReplyLost
from sweepgate.core.output.console import progress

_SECONDARY_PAUSE = 60
_FIXES = {
    401: "The token is wrong or has expired. Set GH_TOKEN to a valid one.",
    403: "Use a token that has permission for this.",
    404: "Check the number and `--repo`. A token without access gets the same answer.",
}
API_VERSION = "2022-11-28"  # the next one drops `merge_commit_sha`
TIMEOUT = (10, 30)  # seconds to connect, and between bytes
RETRY_PAUSES = (0.5, 2, 5)
MOST_RATE_LIMIT_WAITS = 4
LONGEST_RATE_LIMIT_WAIT = 15 * 60
_MOST_REDIRECTS = 5
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_BROKEN = (requests.RequestException, HTTPError)


def _rate_limit_pause(reply: Response, waits_so_far: int) -> float | None:
    """The seconds to wait if this is a rate limit, else None."""
    if reply.status_code not in (403, 429):
        return None
    if (after := reply.headers.get("retry-after", "")).isdecimal():
        return max(int(after), 1)
    reset = reply.headers.get("x-ratelimit-reset", "")
    if reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - clock.now().timestamp(), 0) + 1
    if reply.status_code == 429 or "rate limit" in reason(reply).lower():
        return _SECONDARY_PAUSE * 2.0**waits_so_far
    return None


def rejection(reply: Response, purpose: str) -> Rejected:
    status, why = reply.status_code, reason(reply)
    kind = NotFound if status in (404, 410) else Rejected
    message = f"Could not {purpose}: GitHub answered {status} ({why})."
    return kind(message, status=status, reason=why, fix=_FIXES.get(status))


def reason(reply: Response) -> str:
    """GitHub's explanation, on one short line. A proxy's error page is left out."""
    words = reply.reason or "no reason given"
    with suppress(ValueError, KeyError, TypeError):
        body = reply.json()
        words = str(body["message"])
        for detail in body.get("errors") or []:
            said = (detail.get("message") or detail.get("code")) if isinstance(detail, dict) else detail
            words += f": {said}"
    return " ".join(words.split())[:300].rstrip(".")


class _Transient(Exception):
    """No verdict came back: a timeout, a dropped connection or a 5xx."""


class Transport:
    """`purpose` finishes the sentence "Could not ..." in every message."""

    def __init__(self, root: str, token: str) -> None:
        self.root = root
        self._token = token
        self._seen: dict[str, requests.Response] = {}
        self._session = requests.Session()
        self._session.headers["User-Agent"] = f"sweepgate/{__version__}"
        self._session.trust_env = urlsplit(root).hostname not in _LOOPBACK  # no proxy for this machine

    def get(self, url: str, purpose: str) -> requests.Response:
        """A read. An unchanged reply comes from memory, and costs none of the hourly allowance."""
        known = self._seen.get(url)
        headers = {} if known is None else {"If-None-Match": known.headers["etag"]}
        reply = self.send("GET", url, purpose, repeatable=True, headers=headers)
        if reply.status_code == 304 and known is not None:
            return known
        if "etag" in reply.headers:
            self._seen[url] = reply
        return reply

    def send(self, method: str, url: str, purpose: str, *, repeatable: bool, **how: Any) -> requests.Response:
        """One request. Unless it is `repeatable`, it is sent again only after a rate limit."""
        pauses, waits = list(RETRY_PAUSES), 0
        while True:
            try:
                reply = self._follow(method, url, purpose, **how)
            except _Transient as fault:
                if not repeatable:
                    message = (
                        f"GitHub did not confirm the request to {purpose} ({fault}); it may have landed."
                    )
                    raise ReplyLost(
                        message, fix="Run the command again: it looks before it writes."
                    ) from None
                _pause_or_give_up(pauses, purpose, fault)
                continue
            if (pause := _rate_limit_pause(reply, waits)) is not None:
                _wait_out_limit(pause, waits, purpose)
                waits += 1
            elif reply.status_code >= 400:
                raise rejection(reply, purpose)
            else:
                return reply

    def download(self, url: str, purpose: str, receive: Callable[[Iterator[bytes]], None]) -> None:
        """Pass a stored file's bytes to `receive`, anew if the transfer breaks. Its link lasts a minute."""
        pauses = list(RETRY_PAUSES)
        while True:
            reply = self.send("GET", url, purpose, repeatable=True, stream=True)
            try:
                with _translated(reply.url, purpose), reply:
                    return receive(reply.iter_content(2**16))
            except _Transient as fault:
                _pause_or_give_up(pauses, purpose, fault)

    def _follow(self, method: str, url: str, purpose: str, **how: Any) -> requests.Response:
        # requests would turn a redirected POST into a GET.
        for _ in range(_MOST_REDIRECTS):
            at_api = origin(url) == origin(self.root)
            if not (at_api or how.get("stream")):
                message = f"Could not {purpose}: the reply points at another host, which gets no token."
                raise GitHubError(message, fix="Check SWEEPGATE_API_URL and GITHUB_API_URL.")
            auth = self._sign if at_api else _anonymous
            with _translated(url, purpose):
                reply = self._session.request(
                    method, url, auth=auth, timeout=TIMEOUT, allow_redirects=False, **how
                )
                if reply.status_code >= 300:
                    reply.content  # noqa: B018 - reading it frees the connection
            if reply.status_code >= 500 or (reply.status_code >= 400 and not at_api):
                raise _Transient(f"{_host(url)} answered {reply.status_code}")
            if not reply.is_redirect:
                return reply
            url = urljoin(url, reply.headers["location"])
        raise GitHubError(f"Could not {purpose}: the redirects do not end.")

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        # As `auth=`, because an entry in ~/.netrc would replace a plain header.
        request.headers["Authorization"] = f"Bearer {self._token}"
        request.headers["Accept"] = "application/vnd.github+json"
        request.headers["X-GitHub-Api-Version"] = API_VERSION
        return request


def _anonymous(request: requests.PreparedRequest) -> requests.PreparedRequest:
    return request


def _host(url: str) -> str:
    """All that we show of a URL: a download link's query is a credential."""
    return urlsplit(url).netloc.rpartition("@")[2]


@contextmanager
def _translated(url: str, purpose: str) -> Iterator[None]:
    try:
        yield
    except _BROKEN as fault:
        cause = getattr(fault.args[0], "reason", None) if fault.args else None
        if isinstance(cause, ConnectTimeoutError) or isinstance(fault, requests.exceptions.ProxyError):
            fix = "Check the network, and SWEEPGATE_API_URL or GITHUB_API_URL if set."
            raise GitHubError(f"Could not {purpose}: {_host(url)} cannot be reached.", fix=fix) from None
        if "CERTIFICATE_VERIFY_FAILED" in str(fault):
            message = f"Could not {purpose}: the certificate of {_host(url)} is not trusted."
            raise GitHubError(message, fix="Name your CA's file in REQUESTS_CA_BUNDLE.") from None
        what = "timed out" if isinstance(fault, requests.Timeout) else "broke"
        raise _Transient(f"the connection to {_host(url)} {what}") from None


def _pause_or_give_up(pauses: list[float], purpose: str, fault: _Transient) -> None:
    if not pauses:
        message = f"Could not {purpose} in {len(RETRY_PAUSES) + 1} tries: {fault}."
        raise GitHubError(message, fix="Run the command again later.") from None
    clock.sleep(pauses.pop(0))


def _wait_out_limit(pause: float, waits_so_far: int, purpose: str) -> None:
    if pause > LONGEST_RATE_LIMIT_WAIT or waits_so_far >= MOST_RATE_LIMIT_WAITS:
        fix = f"Run the command again in {pause // 60 + 1:.0f} minutes, or use another token."
        raise GitHubError(f"Could not {purpose}: GitHub's rate limit is used up.", fix=fix)
    progress(f"GitHub's rate limit was reached; waiting {pause:.0f} s.")
    clock.sleep(pause)
