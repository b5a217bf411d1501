"""What the messages of commits say about merges, and to Actions."""

import json
import os
import re
from pathlib import Path

from sweepgate.core.git import Checkout

_PULL = re.compile(r"\(#([0-9]{1,9})\)\s*$|^Merge pull request #([0-9]{1,9}) ")
_SKIP_MARKER = re.compile(
    r"\[(?:skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true",
    re.IGNORECASE | re.MULTILINE,
)


def pull_in_subject(message: str) -> int | None:
    found = _PULL.search(message.partition("\n")[0])
    return int(found[1] or found[2]) if found else None


def skip_marker(text: str) -> str | None:
    """A marker for which Actions starts no workflow at all."""
    found = _SKIP_MARKER.search(text)
    return found[0] if found else None


def without_skip_markers(text: str, *own_markers: str) -> str:
    """One line of someone's text, safe to quote in a commit on main."""
    while True:
        plain = " ".join(_SKIP_MARKER.sub("", text).split())
        for marker in own_markers:
            plain = plain.replace(marker, "")
        if plain == text:
            return text
        text = plain


def commit_message(sha: str, checkout: Checkout | None) -> str:
    """From the clone, else from the push event that is being handled; empty if neither has it."""
    if checkout and (commit := checkout.find_commit(sha)):
        return checkout.git("log", "-1", "--no-show-signature", "--format=%B", commit.sha, "--").strip()
    try:
        pushed = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())["head_commit"]
        return str(pushed["message"]) if pushed["id"] == sha else ""
    except (KeyError, OSError, TypeError, ValueError):
        return ""
