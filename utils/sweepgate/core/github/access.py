"""Where the API is, and which token may be sent there."""

import os
import re
import subprocess
from urllib.parse import urlsplit

from sweepgate.core.github.errors import GitHubError

_PUBLIC_API = "https://api.github.com"
_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")


def api_root() -> str:
    for name in ("SWEEPGATE_API_URL", "GITHUB_API_URL"):
        if root := os.environ.get(name, "").strip():
            if origin(root) is None:
                raise GitHubError(f"{name} is `{root}`, not an HTTP URL.", fix=f"Write it as {_PUBLIC_API}.")
            return root.rstrip("/")
    return _PUBLIC_API


def origin(url: str) -> tuple[str, str, int] | None:
    """Scheme, host and port, or None for anything but an HTTP URL."""
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    except (KeyError, ValueError):
        return None
    return (
        (parts.scheme, parts.hostname, port) if parts.hostname and parts.scheme.startswith("http") else None
    )


def find_token(root: str) -> str:
    """A token from the environment, else the one that `gh` holds for this very host."""
    host = (urlsplit(root).hostname or "").removeprefix("api.")
    hosted = host == "github.com" or host.endswith(".ghe.com")
    for name in _VARIABLES if hosted else _ENTERPRISE_VARIABLES + _VARIABLES:
        if token := os.environ.get(name, "").strip():
            return _checked(token, name)
    if root.startswith("https://") and (token := _stored_token(host)):
        return _checked(token, "`gh auth token`")
    fix = "Set GH_TOKEN (or GITHUB_TOKEN), or run `gh auth login`."
    raise GitHubError(f"No GitHub token was found for {host}.", fix=fix)


def _stored_token(host: str) -> str:
    try:
        done = subprocess.run(["gh", "auth", "token", f"--hostname={host}"], capture_output=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()


def _checked(token: str, source: str) -> str:
    # Left to http.client, a bad header is an exception that quotes the token.
    if not re.fullmatch(r"[!-~]+", token):
        message = f"The token in {source} holds a space or another character that no token has."
        raise GitHubError(message, fix="Copy the token again.")
    return token
