"""Reads a reply that is not a success: how long to wait, or what to tell the user."""

from contextlib import suppress

from requests import Response

from sweepgate.core.github import clock
from sweepgate.core.github.errors import NotFound, Rejected

_SECONDARY_PAUSE = 60
_FIXES = {
    401: "The token is wrong or has expired. Set GH_TOKEN to a valid one.",
    403: "Use a token that has permission for this.",
    404: "Check the number and `--repo`. A token without access gets the same answer.",
}


def rate_limit_pause(reply: Response, waits_so_far: int) -> float | None:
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
            words += (
                f": {detail.get('message') or detail.get('code') if isinstance(detail, dict) else detail}"
            )
    return " ".join(words.split())[:300].rstrip(".")
