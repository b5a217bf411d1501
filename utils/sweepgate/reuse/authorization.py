"""The reuse command: finds the comment that authorizes reuse, and says which commands do not count."""

import re
from collections.abc import Collection, Iterator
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
from sweepgate.reuse.procedure import ReusePolicy

_COMMENT_LAG_SECONDS = 3


@dataclass(frozen=True)
class ReuseCommand:
    run_id: int | None = None  # None: the PR's newest successful sweep is meant


def read_command(body: str, word: str, pin_word: str | None = None) -> ReuseCommand | None:
    """The last visible line that is just `word`, or either word and a run id."""
    if word not in body and not (pin_word and pin_word in body):
        return None
    form = re.compile(_form(word, pin_word, gap=r"[ \t\xa0]+", run_id="[1-9][0-9]{0,18}"))
    # A line must be the command both as typed and as shown, which rules out quotes, lists and headings.
    typed = {line.strip() for line in body.splitlines()}
    return _last([match for line in plain_lines(body) if line in typed and (match := form.fullmatch(line))])


def _read_as_inferencex(body: str, word: str, pin_word: str | None) -> ReuseCommand | None:
    """Its resolver reads the text as typed. Until it had two commands, the id could be on a later line."""
    blank = r"[^\S\n]"
    form = _form(word, pin_word, gap=f"{blank}+" if pin_word else r"\s+", run_id=r"\d{1,30}")
    return _last(list(re.finditer(f"^{blank}*{form}{blank}*$", body, re.MULTILINE)))


def _form(word: str, pin_word: str | None, *, gap: str, run_id: str) -> str:
    words = "|".join(re.escape(name) for name in (word, pin_word) if name)
    return f"(?:(?:{words}){gap}({run_id})|{re.escape(word)})"


def _last(found: list[re.Match[str]]) -> ReuseCommand | None:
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
    policy: ReusePolicy,
    *,
    until: datetime | None = None,
    associations: Collection[str] | None = None,
) -> Authorization:
    """The newest command on a PR that main's resolver takes.

    With `associations`, its author must also have one of those.
    """
    read = read_command if policy.procedure.own_resolver else _read_as_inferencex
    remarks: list[Finding] = []
    for comment in reversed(github.comments(number)):
        if command := read(comment.text, policy.command, _pin_word(policy)):
            flaw = _why_ignored(github, comment, policy, until, associations)
        elif comment.by_bot or not (flaw := _why_no_command(comment.text, policy)):  # bots quote it
            continue
        if command and flaw is None:
            return Authorization(command, comment, (*remarks, *_surprises(comment, command, policy)))
        remarks.append(warning("reuse-command", f"{_name(comment)} does not authorize reuse: {flaw}."))
    return Authorization(remarks=tuple(remarks))


def _pin_word(policy: ReusePolicy) -> str | None:
    return policy.pin_command if policy.procedure.takes_pin_command else None


def _why_no_command(text: str, policy: ReusePolicy) -> str | None:
    """None if the comment was not meant as one."""
    if line := near_miss(text, policy.command):
        return f"`{line[:80]}` is not the command alone on a line of plain text"
    line = near_miss(text, policy.pin_command)
    if not line or line.strip("`*_").lower().split()[0] != policy.pin_command:
        return None
    if policy.procedure.takes_pin_command:
        return f"`{line[:80]}` is not `{policy.pin_command}` and a run id, alone on a line"
    return f"main's workflows know only `{policy.command}`, not `{policy.pin_command}`"


def _why_ignored(
    github: GitHub,
    comment: Comment,
    policy: ReusePolicy,
    until: datetime | None,
    associations: Collection[str] | None,
) -> str | None:
    procedure, association = policy.procedure, comment.author_association
    if comment.hidden and procedure.own_resolver:
        return "it is hidden"
    if until and comment.created_at > until:
        return "it came after the merge"
    if associations is not None and association not in associations:
        return f"its author's association, {association}, is not allowed"
    if procedure.own_resolver or procedure.by_pin:
        trusted = github.by_writer(comment, associations or policy.trusted_associations)
        return None if trusted else "its author has no write permission"
    if association in policy.trusted_associations:
        return None
    return f"main's resolver goes by association, and GitHub shows its author as {association}"


def _surprises(comment: Comment, command: ReuseCommand, policy: ReusePolicy) -> Iterator[Finding]:
    """What a reader of the PR would not expect of the comment that decides."""
    if comment.edited:
        yield note("reuse-command", f"{_name(comment)} was edited; its new text decides.")
    if comment.hidden or read_command(comment.text, policy.command, _pin_word(policy)) != command:
        message = (
            f"{_name(comment)} counts as `{policy.command_for(command.run_id)}` with main's resolver, "
            "although that is hidden, in code or not on one line."
        )
        yield warning("reuse-command", message, fix="If it was not meant, delete the comment.")


def _name(comment: Comment) -> str:
    return f"Comment {comment.id} by {comment.author or 'a deleted account'}"


def authorize(github: GitHub, number: int, run_id: int, policy: ReusePolicy) -> None:
    """See that a PR's authorization pins this run. After this, a push to the PR starts no sweep."""
    if read_authorization(github, number, policy).pinned == run_id:
        return
    text, reply_lost = policy.command_for(run_id), None
    progress(f"Commenting `{text}` on PR {number}.")
    try:
        github.create_comment(number, text)
    except ReplyLost as fault:
        reply_lost = fault  # the comment may have landed all the same
    for _ in clock.ticks(_COMMENT_LAG_SECONDS):
        if (found := read_authorization(github, number, policy)).pinned == run_id:
            return
    message = f"`{text}` was posted on PR {number}, but it does not count."
    why = [remark.message for remark in found.remarks[:1]]
    fix = "Use the token of a collaborator or a public member with write permission. No sweep started."
    raise reply_lost or Refused(" ".join([message, *why]), fix=fix, rule="reuse-command")
