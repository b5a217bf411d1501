"""Keeps secrets and terminal control codes out of everything we print."""

import os
import re

_SECRET_NAME = re.compile(r"(?:^|_)(?:TOKEN|SECRET|PASSWORD|WEBHOOK)(?:_|$)")
_URL_CREDENTIALS = re.compile(r"://[^/\s@\"\\]+@")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SHORTEST_SECRET = 8


def redact(text: str) -> str:
    """Text without the environment's secrets or the credentials in URLs."""
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST_SECRET and _SECRET_NAME.search(name):
            text = text.replace(value, "***")
    return _URL_CREDENTIALS.sub("://***@", text)


def printable(text: str) -> str:
    """Redacted text in which control characters are shown, not obeyed."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], redact(text.replace("\r\n", "\n")))
