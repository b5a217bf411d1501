"""The event that started this job: the gate's view of it, and what else decides a sweep."""

import os
from dataclasses import dataclass
from pathlib import Path

import msgspec

from sweepgate.core.errors import CannotCheck
from sweepgate.core.findings import Location
from sweepgate.core.git import Checkout
from sweepgate.core.github.event import event_subject
from sweepgate.core.github.records import Branch, Label, same_repository
from sweepgate.core.text import decode, read_file


@dataclass(frozen=True)
class Trigger:
    name: str  # push, pull_request and so on
    ref: str
    head: str  # for a PR its branch's commit, not the trial merge
    base: str | None = None
    action: str = ""
    pull: int | None = None
    labels: tuple[str, ...] = ()
    changed_label: str | None = None
    draft: bool = False
    from_fork: bool = False


class _Pull(msgspec.Struct):
    head: Branch
    base: Branch
    draft: bool = False


class _Event(msgspec.Struct):
    action: str = ""
    label: Label | None = None
    pull_request: _Pull | None = None


def read_trigger(checkout: Checkout) -> Trigger:
    name, path = os.environ.get("GITHUB_EVENT_NAME"), os.environ.get("GITHUB_EVENT_PATH")
    if not (name and path):
        fix = "Outside GitHub Actions, `plan` shows the jobs of a change."
        raise CannotCheck("GITHUB_EVENT_NAME and GITHUB_EVENT_PATH are not both set.", fix=fix)
    subject = event_subject(checkout)
    try:
        event = msgspec.json.decode(decode(read_file(Path(path)), path), type=_Event)
    except msgspec.DecodeError as fault:
        raise CannotCheck(f"This is not a `{name}` event: {fault}.", Location(path)) from None
    pull = event.pull_request
    if name in ("push", "pull_request") and not (pull if name == "pull_request" else subject.head):
        raise CannotCheck(f"This is not a `{name}` event: it names no commit.", Location(path))
    return Trigger(
        name,
        os.environ.get("GITHUB_REF", ""),
        subject.head or "HEAD",
        subject.base,
        event.action,
        subject.pr,
        subject.labels,
        changed_label=event.label.name if event.label else None,
        draft=bool(pull and pull.draft),
        from_fork=bool(pull and not same_repository(pull.head, pull.base)),
    )
