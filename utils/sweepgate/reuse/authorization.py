"""The reuse command: finds the comment that authorizes reuse, and says which commands do not count."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, note, warning
from sweepgate.core.github import clock
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.errors import ReplyLost
from sweepgate.core.github.records import Comment
from sweepgate.core.markdown import plain_lines
from sweepgate.core.output.console import progress
from sweepgate.core.settings.sections import ReuseSettings

_COMMENT_LAG_SECONDS = 3


@dataclass(frozen=True)
class ReuseCommand:
    run_id: int | None = None  # None: the PR's newest successful sweep is meant

    def text(self, word: str) -> str:
        return word if self.run_id is None else f"{word} {self.run_id}"


def read_command(body: str, word: str) -> ReuseCommand | None:
    """The last visible line that is just `word`, or `word` and a run id."""
    if word not in body:
        return None
    form = re.compile(rf"{re.escape(word)}(?:[ \t\xa0]+([1-9][0-9]{{0,18}}))?")
    # A line must be the command both as typed and as shown, which rules out quotes, lists and headings.
    typed = {line.strip() for line in body.splitlines()}
    found = [match for line in plain_lines(body) if line in typed and (match := form.fullmatch(line))]
    if not found:
        return None
    return ReuseCommand(int(found[-1][1]) if found[-1][1] else None)


def near_miss(body: str, word: str) -> str | None:
    """A line that looks meant as the command, for a comment in which `read_command` finds none."""
    lines = (line.strip() for line in body.splitlines())
    return next((line for line in lines if line.strip("`*_").lower().startswith(word.lower())), None)


@dataclass(frozen=True)
class Authorization:
    """True if reuse is authorized."""

    command: ReuseCommand | None = None
    comment: Comment | None = None
    remarks: tuple[Finding, ...] = ()  # on newer commands that do not count

    def __bool__(self) -> bool:
        return self.command is not None

    @property
    def pinned(self) -> int | None:
        return self.command.run_id if self.command else None


def read_authorization(
    github: GitHub,
    number: int,
    policy: ReuseSettings,
    *,
    until: datetime | None = None,
    associations: Collection[str] | None = None,
) -> Authorization:
    """The newest valid command on a PR. With `associations`, its author must also have one of those."""
    remarks = []
    for comment in reversed(github.comments(number)):
        if command := read_command(comment.text, policy.command):
            flaw = _why_ignored(github, comment, policy, until, associations)
        elif (line := near_miss(comment.text, policy.command)) and not comment.by_bot:  # bots quote it
            flaw = f"`{line[:80]}` is not the command alone on a line of plain text"
        else:
            continue
        if flaw is None:
            if comment.edited:
                remarks.append(note("reuse-command", f"{_name(comment)} was edited; its new text decides."))
            return Authorization(command, comment, tuple(remarks))
        remarks.append(warning("reuse-command", f"{_name(comment)} does not authorize reuse: {flaw}."))
    return Authorization(remarks=tuple(remarks))


def _why_ignored(
    github: GitHub,
    comment: Comment,
    policy: ReuseSettings,
    until: datetime | None,
    associations: Collection[str] | None,
) -> str | None:
    if comment.hidden:
        return "it is hidden"
    if until and comment.created_at > until:
        return "it came after the merge"
    if associations is not None and comment.author_association not in associations:
        return f"its author's association, {comment.author_association}, is not allowed"
    trusted = github.by_writer(comment, associations or policy.trusted_associations)
    return None if trusted else "its author has no write permission"


def _name(comment: Comment) -> str:
    return f"Comment {comment.id} by {comment.author or 'a deleted account'}"


def authorize(github: GitHub, number: int, run_id: int, policy: ReuseSettings) -> None:
    """See that a PR's authorization pins this run. After this, a push to the PR starts no sweep."""
    if read_authorization(github, number, policy).pinned == run_id:
        return
    text, reply_lost = ReuseCommand(run_id).text(policy.command), None
    progress(f"Commenting `{text}` on PR {number}.")
    try:
        github.create_comment(number, text)
    except ReplyLost as fault:
        reply_lost = fault  # the comment may have landed all the same
    for _ in clock.ticks(_COMMENT_LAG_SECONDS):
        if read_authorization(github, number, policy).pinned == run_id:
            return
    fix = "Use the token of a user with write permission. Nothing was pushed, so no sweep started."
    raise reply_lost or Refused(f"`{text}` was posted on PR {number}, but it does not count.", fix=fix)
