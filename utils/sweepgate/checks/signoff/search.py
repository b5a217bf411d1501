"""Finds the sign-offs on a PR: in its conversation, its reviews and its inline comments."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from sweepgate.checks.signoff.form import Form, read_form
from sweepgate.core.errors import CannotCheck
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.records import Authored

_ADDRESS = re.compile(
    r"https?://[^/]+/([^/]+/[^/]+)/(?:pull|issues)/(\d{1,18})[^#]*"
    r"#((?:issuecomment-|pullrequestreview-|discussion_r)\d+)"
)
_BOT_MARKERS = ("<!-- codeowner-signoff-verify", "<!-- recipe-reminder")


class Signoff(NamedTuple):
    signer: str
    form: Form
    anchor: str  # as in its URL: `issuecomment-12`


class Address(NamedTuple):
    repository: str
    number: int
    anchor: str


def parse_address(url: str) -> Address:
    if not (found := _ADDRESS.fullmatch(url.strip())):
        fix = "Copy the comment's link: it ends in #issuecomment-N, #pullrequestreview-N or #discussion_rN."
        raise CannotCheck(f"`{url}` is not the address of a comment or a review.", fix=fix)
    return Address(found[1], int(found[2]), found[3])


def find_signoffs(github: GitHub, number: int, phrase: str) -> list[Signoff]:
    """The last written or edited first."""
    found = []
    for _, anchor, remark in sorted(_remarks(github, number), key=lambda item: item[0], reverse=True):
        by_person = remark.user is not None and remark.user.type != "Bot"
        ours = any(marker in remark.text for marker in _BOT_MARKERS)
        if by_person and not ours and (form := read_form(remark.text, phrase)):
            found.append(Signoff(remark.author, form, anchor))
    return found


def _remarks(github: GitHub, number: int) -> Iterator[tuple[datetime, str, Authored]]:
    threads = {"issuecomment-": github.comments(number), "discussion_r": github.review_comments(number)}
    for kind, comments in threads.items():
        yield from ((c.updated_at, f"{kind}{c.id}", c) for c in reversed(comments) if not c.hidden)
    for review in reversed(github.reviews(number)):
        if review.submitted_at and review.state.upper() != "DISMISSED":
            yield review.submitted_at, f"pullrequestreview-{review.id}", review
