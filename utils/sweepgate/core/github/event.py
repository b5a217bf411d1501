"""What the gate needs from a GitHub Actions event."""

import os
from pathlib import Path
from typing import NamedTuple

import msgspec

from sweepgate.core.errors import CannotCheck
from sweepgate.core.findings import Location
from sweepgate.core.git import Checkout
from sweepgate.core.text import decode, read_file


class EventChange(NamedTuple):
    """The change to judge. No base means the default branch; no head, the working tree."""

    base: str | None = None
    head: str | None = None
    pr: int | None = None
    labels: tuple[str, ...] = ()
    title: str | None = None
    merged: bool = False


class _Side(msgspec.Struct):
    sha: str
    ref: str = ""


class _Label(msgspec.Struct):
    name: str


class _Pull(msgspec.Struct):
    base: _Side
    head: _Side
    number: int | None = None
    title: str | None = None
    labels: list[_Label] | None = None


class _MergeGroup(msgspec.Struct):
    base_sha: str
    head_sha: str


class _Repository(msgspec.Struct):
    default_branch: str = "main"


class _Event(msgspec.Struct):
    pull_request: _Pull | None = None
    number: int | None = None
    merge_group: _MergeGroup | None = None
    ref: str | None = None
    before: str | None = None
    after: str | None = None
    repository: _Repository = msgspec.field(default_factory=_Repository)


def event_subject(checkout: Checkout) -> EventChange:
    """Outside Actions, and for events that name no change, the branch against the default branch."""
    path = os.environ.get("GITHUB_EVENT_PATH")
    if not path:
        return EventChange()
    try:
        event = msgspec.json.decode(decode(read_file(Path(path)), path), type=_Event)
    except (msgspec.DecodeError, RecursionError) as fault:
        raise CannotCheck(f"This is not a GitHub Actions event: {fault}.", Location(path)) from None
    if pull := event.pull_request:
        labels = tuple(label.name for label in pull.labels or ())
        return EventChange(
            _current_base(checkout, pull), pull.head.sha, pull.number or event.number, labels, pull.title
        )
    if event.merge_group:
        return EventChange(event.merge_group.base_sha, event.merge_group.head_sha)
    if not (event.before and event.after):
        return EventChange()
    if event.ref not in (None, f"refs/heads/{event.repository.default_branch}"):
        return EventChange(head=event.after)
    return EventChange(
        event.before if event.before.strip("0") else f"{event.after}^", event.after, merged=True
    )


def _current_base(checkout: Checkout, pull: _Pull) -> str:
    """The event's base commit can be older than the main that the PR has merged in since."""
    branch, head = checkout.find_commit(f"origin/{pull.base.ref}"), checkout.commit(pull.head.sha)
    stated = checkout.find_commit(pull.base.sha)
    if (
        branch is None
        or checkout.is_ancestor(head, branch)
        or (stated and checkout.is_ancestor(branch, stated))
    ):
        return pull.base.sha
    return branch.sha
