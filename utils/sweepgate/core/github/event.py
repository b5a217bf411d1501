"""The GitHub Actions event that started this job."""

import os
from pathlib import Path
from typing import NamedTuple

import msgspec

from sweepgate.core.errors import CannotCheck
from sweepgate.core.findings import Location
from sweepgate.core.git import Checkout
from sweepgate.core.text import decode, read_file


class Trigger(NamedTuple):
    """What the event says of the change. Outside Actions it says nothing."""

    name: str = ""  # push, pull_request and so on
    ref: str = ""
    head: str = ""  # for a PR its branch's commit, not the trial merge; empty if the event names none
    base: str | None = None  # None: the default branch
    action: str = ""
    pull: int | None = None
    labels: tuple[str, ...] = ()
    changed_label: str | None = None
    draft: bool = False
    from_fork: bool = False
    title: str | None = None
    merged: bool = False  # a push to the default branch


class _Repository(msgspec.Struct):
    full_name: str = ""
    default_branch: str = "main"


class _Side(msgspec.Struct):
    sha: str
    ref: str = ""
    repo: _Repository | None = None  # None once a fork is deleted

    @property
    def repository(self) -> str:
        return self.repo.full_name.casefold() if self.repo else ""


class _Label(msgspec.Struct):
    name: str


class _Pull(msgspec.Struct):
    base: _Side
    head: _Side
    number: int | None = None
    title: str | None = None
    labels: list[_Label] | None = None
    draft: bool = False


class _MergeGroup(msgspec.Struct):
    base_sha: str
    head_sha: str


class _PushedCommit(msgspec.Struct):
    id: str = ""
    message: str = ""


class _Payload(msgspec.Struct):
    action: str = ""
    label: _Label | None = None
    pull_request: _Pull | None = None
    number: int | None = None
    merge_group: _MergeGroup | None = None
    ref: str | None = None
    before: str | None = None
    after: str | None = None
    head_commit: _PushedCommit | None = None
    repository: _Repository = msgspec.field(default_factory=_Repository)


def read_trigger(checkout: Checkout) -> Trigger:
    event = _read_payload()
    trigger = Trigger(
        name=os.environ.get("GITHUB_EVENT_NAME", ""),
        ref=os.environ.get("GITHUB_REF", ""),
        action=event.action,
        changed_label=event.label.name if event.label else None,
    )
    if pull := event.pull_request:
        return trigger._replace(
            head=pull.head.sha,
            base=_current_base(checkout, pull),
            pull=pull.number or event.number,
            labels=tuple(label.name for label in pull.labels or ()),
            draft=pull.draft,
            from_fork=not pull.head.repository or pull.head.repository != pull.base.repository,
            title=pull.title,
        )
    if event.merge_group:
        return trigger._replace(head=event.merge_group.head_sha, base=event.merge_group.base_sha)
    if not (event.before and event.after):
        return trigger
    if event.ref not in (None, f"refs/heads/{event.repository.default_branch}"):
        return trigger._replace(head=event.after)
    base = event.before if event.before.strip("0") else f"{event.after}^"  # all zeros: a new branch
    return trigger._replace(head=event.after, base=base, merged=True)


def require_trigger(checkout: Checkout) -> Trigger:
    """For the tasks that have a meaning only in Actions."""
    path = os.environ.get("GITHUB_EVENT_PATH")
    if not (path and os.environ.get("GITHUB_EVENT_NAME")):
        fix = "Outside GitHub Actions, `plan` shows the jobs of a change."
        raise CannotCheck("GITHUB_EVENT_NAME and GITHUB_EVENT_PATH are not both set.", fix=fix)
    trigger = read_trigger(checkout)
    if (trigger.name == "push" and not trigger.head) or (trigger.name == "pull_request" and not trigger.pull):
        raise CannotCheck(f"This is not a `{trigger.name}` event: it names no commit.", Location(path))
    return trigger._replace(head=trigger.head or "HEAD")


def pushed_message(sha: str) -> str:
    """The message of a commit if the event is the push of it, else nothing."""
    pushed = _read_payload().head_commit
    return pushed.message if pushed and pushed.id == sha else ""


def _read_payload() -> _Payload:
    path = os.environ.get("GITHUB_EVENT_PATH")
    if not path:
        return _Payload()
    try:
        return msgspec.json.decode(decode(read_file(Path(path)), path), type=_Payload)
    except (msgspec.DecodeError, RecursionError) as fault:
        raise CannotCheck(f"This is not a GitHub Actions event: {fault}.", Location(path)) from None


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
