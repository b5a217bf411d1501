"""The operations of GitHub's REST API that we use, under one repository's path."""

import io
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from copy import copy
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from typing import IO, Any, Self, TypeVar
from urllib.parse import quote, urlencode, urljoin

import msgspec
from requests import Response

from sweepgate.core.github import clock
from sweepgate.core.github.access import api_root, find_token
from sweepgate.core.github.errors import GitHubError, NotFound, Rejected, ReplyLost
from sweepgate.core.github.records import (
    Artifact,
    CappedList,
    CheckRun,
    Comment,
    CommitStatus,
    Pull,
    PullFile,
    PullReview,
    Reaction,
    Record,
    WorkflowJob,
    WorkflowRun,
)
from sweepgate.core.github.transport import Transport
from sweepgate.core.text import decode_leniently

T = TypeVar("T")
MOST_COMMITS = 250
_MOST_FILES = 3000
MOST_COMMENT_CHARACTERS = 65_000
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
_CUT = "\n\n(Cut short: GitHub takes no longer comment.)"
MOST_LOG_BYTES = 64 * 2**20
_MOST_RUNS = 1000  # that one filtered query gives
_BEFORE_ACTIONS = datetime(2018, 1, 1, tzinfo=UTC)
_SECOND = timedelta(seconds=1)
_MOST_STATUS_CHARACTERS = 140


def _segment(name: str) -> str:
    """A name as one step of a URL's path, whatever it holds."""
    if not name.strip("."):
        raise GitHubError(f"`{name}` cannot name anything on GitHub.")
    return quote(name, safe="", errors="replace")


class Endpoints:
    def __init__(self, repository: str, transport: Transport) -> None:
        self.repository = repository
        self._transport = transport

    def at(self, repository: str) -> Self:
        """The same connection, for another repository."""
        other = copy(self)
        other.repository = repository
        return other

    def _url(self, path: str, **query: object) -> str:
        prefix = "" if path.startswith("/") else f"/repos/{self.repository}/"
        given = urlencode({name: value for name, value in query.items() if value is not None})
        return f"{self._transport.root}{prefix}{path}{'?' if given else ''}{given}"

    def _get(self, kind: type[T], path: str, what: str) -> T:
        purpose = f"read {what} in {self.repository}"
        return _decode(self._transport.get(self._url(path), purpose), kind, purpose)

    def _pages(self, kind: type[T], path: str, what: str, **query: object) -> Iterator[T]:
        purpose = f"list {what} in {self.repository}"
        url, visited = self._url(path, **query, per_page=100), set()
        while url not in visited:
            visited.add(url)
            reply = self._transport.get(url, purpose)
            yield _decode(reply, kind, purpose)
            if "next" not in reply.links:
                return
            url = urljoin(url, reply.links["next"]["url"])
        raise GitHubError(f"Could not {purpose}: the pages go round in a circle.")

    def _items(
        self, kind: type[T], path: str, what: str, *, key: str | None = None, **query: object
    ) -> Iterator[T]:
        """Every item, fetched as needed. `key` names the list in replies that wrap it in an object."""
        items: Any = list[kind]  # type: ignore[valid-type]
        shape: Any = msgspec.defstruct("Page", [(key, items)]) if key else items
        for page in self._pages(shape, path, what, **query):
            yield from getattr(page, key) if key else page

    def _create(self, kind: type[T], method: str, path: str, purpose: str, body: object) -> T:
        """A write that must not be sent twice."""
        reply = self._transport.send(method, self._url(path), purpose, repeatable=False, json=body)
        return _decode(reply, kind, purpose, ReplyLost)

    def _set(self, method: str, path: str, purpose: str, body: object = None) -> Response:
        """A write that does no harm if it lands twice."""
        return self._transport.send(method, self._url(path), purpose, repeatable=True, json=body)


def _decode(reply: Response, kind: type[T], purpose: str, failure: type[GitHubError] = GitHubError) -> T:
    try:
        # Python's parser, unlike msgspec's, takes the lone surrogates that a comment can hold.
        return msgspec.convert(reply.json(), kind)
    except (ValueError, msgspec.ValidationError) as fault:
        cause = fault if isinstance(fault, msgspec.ValidationError) else "it is not JSON"
        message = f"The reply to the request to {purpose} is not what GitHub sends: {cause}."
        raise failure(message, fix="Check SWEEPGATE_API_URL and GITHUB_API_URL.") from None


class _Commit(Record, frozen=True):
    sha: str


class _Comparison(Record, frozen=True):
    status: str


class Pulls(Endpoints):
    def pull(self, number: int) -> Pull:
        return self._get(Pull, f"pulls/{number}", f"PR {number}")

    def pulls(self, state: str = "open") -> Iterator[Pull]:
        """`open`, `closed` or `all` PRs, the last updated first. Pages are fetched as they are needed."""
        return self._items(Pull, "pulls", "pull requests", state=state, sort="updated", direction="desc")

    def pulls_from(self, branch: str) -> list[Pull]:
        """The PRs, in any state, from a branch of this repository; the newest first."""
        head = f"{self.repository.partition('/')[0]}:{branch}"
        found = self._items(Pull, "pulls", f"the PRs from `{branch}`", state="all", head=head)
        return sorted((pull for pull in found if pull.head.ref == branch), key=lambda pull: -pull.number)

    def pulls_with_commit(self, sha: str) -> list[Pull]:
        """It can be empty for a minute after a squash merge."""
        return list(self._items(Pull, f"commits/{_segment(sha)}/pulls", f"the PRs of commit {sha[:9]}"))

    def pull_commits(self, pull: Pull) -> CappedList[str]:
        """SHAs, the oldest first. Incomplete past 250, or just after a push: then ask git."""
        found = self._items(_Commit, f"pulls/{pull.number}/commits", f"the commits of PR {pull.number}")
        return CappedList((commit.sha for commit in found), pull.commits, MOST_COMMITS)

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        """For commits that are not in a clone. False if GitHub has purged one."""
        path = f"compare/{_segment(ancestor)}...{_segment(descendant)}"
        try:
            return self._get(_Comparison, path, "two commits' ancestry").status in ("ahead", "identical")
        except NotFound:
            return False

    def pull_files(self, pull: Pull) -> CappedList[PullFile]:
        """Incomplete past 3,000."""
        found = self._items(PullFile, f"pulls/{pull.number}/files", f"the files of PR {pull.number}")
        return CappedList(found, pull.changed_files, _MOST_FILES)

    def create_pull(self, *, head: str, base: str, title: str, body: str) -> Pull:
        """After `ReplyLost`, look with `pulls_from`. A duplicate is `Rejected` with 422."""
        fields = {"head": head, "base": base, "title": title, "body": body}
        return self._create(Pull, "POST", "pulls", f"open a PR from `{head}`", fields)

    def add_labels(self, number: int, *names: str) -> None:
        self._set("POST", f"issues/{number}/labels", f"label PR {number}", {"labels": names})

    def squash_merge(self, number: int, *, head_sha: str, title: str, message: str) -> str:
        """The new commit's SHA. `Rejected`: 409 if the head moved, 405 if blocked or in conflict.

        After `ReplyLost`, read the PR again.
        """
        fields = {"merge_method": "squash", "sha": head_sha, "commit_title": title, "commit_message": message}
        return self._create(_Commit, "PUT", f"pulls/{number}/merge", f"merge PR {number}", fields).sha


class _Permission(Record, frozen=True):
    permission: str


class _Membership(Record, frozen=True):
    state: str


class People(Endpoints):
    def __init__(self, repository: str, transport: Transport) -> None:
        super().__init__(repository, transport)
        self._permissions: dict[str, str | None] = {}

    def comments(self, number: int) -> list[Comment]:
        """A PR's conversation, the oldest first."""
        found = self._items(Comment, f"issues/{number}/comments", f"the comments on PR {number}")
        return sorted(found, key=lambda comment: (comment.created_at, comment.id))

    def reactions(self, comment_id: int) -> list[Reaction]:
        path = f"issues/comments/{comment_id}/reactions"
        return list(self._items(Reaction, path, f"the reactions to comment {comment_id}"))

    def reviews(self, number: int) -> list[PullReview]:
        return list(self._items(PullReview, f"pulls/{number}/reviews", f"the reviews of PR {number}"))

    def review_comments(self, number: int) -> list[Comment]:
        return list(self._items(Comment, f"pulls/{number}/comments", f"the inline comments on PR {number}"))

    def permission(self, login: str) -> str | None:
        """`admin`, `write`, `read` or `none`; None if GitHub knows no such user, or hides the answer."""
        if not login:
            return "none"
        key = f"{self.repository} {login}".casefold()
        if key not in self._permissions:
            path = f"collaborators/{_segment(login)}/permission"
            try:
                self._permissions[key] = self._get(_Permission, path, f"{login}'s role").permission
            except NotFound:
                self._permissions[key] = None
        return self._permissions[key]

    def can_write(self, login: str) -> bool:
        return self.permission(login) in ("admin", "maintain", "write")

    def by_writer(self, comment: Comment, associations: Collection[str] = _INSIDERS) -> bool:
        """Whether its author may write. If GitHub will not say, one of these associations stands in."""
        with suppress(Rejected):
            if self.permission(comment.author) is not None:
                return self.can_write(comment.author)
        return comment.author_association in associations

    def team_membership(self, organization: str, team: str, login: str) -> str | None:
        """`active` or `pending`. None means not a member, or a token that cannot see the team."""
        path = f"/orgs/{_segment(organization)}/teams/{_segment(team)}/memberships/{_segment(login)}"
        try:
            return self._get(_Membership, path, f"the team {organization}/{team}").state
        except NotFound:
            return None

    def hides_membership(self, login: str) -> bool:
        """Of a member of the repository's organization: whether only other members can see that."""
        organization = _segment(self.repository.partition("/")[0])
        path = f"/orgs/{organization}/public_members/{_segment(login)}"
        try:
            self._transport.get(self._url(path), f"read whether {login} is a public member")
        except Rejected as refusal:
            return isinstance(refusal, NotFound)
        return False

    def create_comment(self, number: int, body: str) -> Comment:
        """After `ReplyLost`, look at `comments`."""
        path = f"issues/{number}/comments"
        return self._create(Comment, "POST", path, f"comment on PR {number}", {"body": _fitted(body)})

    def marked_comment(self, number: int, marker: str) -> Comment | None:
        """Our newest comment that starts with `marker`. Anyone can type one, so strangers' do not count."""
        for comment in reversed(self.comments(number)):
            if comment.text.startswith(marker) and (comment.by_bot or self.by_writer(comment)):
                return comment
        return None

    def keep_comment(self, number: int, marker: str, body: str) -> Comment:
        """See that exactly one comment holds `marker`, such as `<!-- name -->`, and then this body."""
        text = _fitted(f"{marker}\n{body}")
        if found := self.marked_comment(number, marker):
            if found.text.strip() != text.strip():
                self._set("PATCH", f"issues/comments/{found.id}", "edit a comment", {"body": text})
            return found
        try:
            return self.create_comment(number, text)
        except ReplyLost:
            if landed := self.marked_comment(number, marker):
                return landed
            raise


def _fitted(body: str) -> str:
    return (
        body if len(body) <= MOST_COMMENT_CHARACTERS else body[: MOST_COMMENT_CHARACTERS - len(_CUT)] + _CUT
    )


class _RunPage(Record, frozen=True):
    total_count: int
    workflow_runs: list[WorkflowRun]


class Actions(Endpoints):
    def runs(
        self,
        workflow: str | None,
        *,
        event: str | None = None,
        branch: str | None = None,
        head_sha: str | None = None,
        since: datetime | None = None,
    ) -> list[WorkflowRun]:
        """Every matching run of a workflow file, or with None of all workflows; the newest first."""
        filters = {"event": event, "branch": branch, "head_sha": head_sha}
        found = {
            run.id: run
            for run in self._runs_between(workflow, filters, since, None)
            if event in (None, run.event)
            and branch in (None, run.head_branch)
            and head_sha in (None, run.head_sha)
        }
        return sorted(found.values(), key=lambda run: (run.created_at, run.id), reverse=True)

    def _runs_between(
        self,
        workflow: str | None,
        filters: Mapping[str, str | None],
        start: datetime | None,
        end: datetime | None,
    ) -> Iterator[WorkflowRun]:
        created = start and (f"{_stamp(start)}..{_stamp(end)}" if end else f">={_stamp(start)}")
        path = f"actions/workflows/{_segment(workflow)}/runs" if workflow else "actions/runs"
        what = f"the runs of {workflow or 'all workflows'}"
        for page in self._pages(_RunPage, path, what, created=created, **filters):
            if page.total_count >= _MOST_RUNS:
                first, last = start or _BEFORE_ACTIONS, end or clock.now() + timedelta(days=1)
                if last - first < _SECOND:
                    raise GitHubError(f"Could not list {what}: too many started in one second.")
                middle = (first + (last - first) / 2).replace(microsecond=0)
                yield from self._runs_between(workflow, filters, first, middle)
                yield from self._runs_between(workflow, filters, middle + _SECOND, last)
                return
            yield from page.workflow_runs

    def run(self, run_id: int, attempt: int | None = None) -> WorkflowRun:
        """By default, the latest attempt."""
        return self._get(WorkflowRun, _run_path(run_id, attempt), f"run {run_id}")

    def cancel_run(self, run_id: int) -> bool:
        """False if it had ended already."""
        try:
            self._set("POST", f"{_run_path(run_id, None)}/cancel", f"cancel run {run_id}")
        except Rejected as refusal:
            if refusal.status != HTTPStatus.CONFLICT:
                raise
            return False
        return True

    def jobs(self, run_id: int, attempt: int | None = None) -> list[WorkflowJob]:
        """The jobs of one attempt; by default, the latest."""
        path = f"{_run_path(run_id, attempt)}/jobs"
        return list(self._items(WorkflowJob, path, f"the jobs of run {run_id}", key="jobs"))

    def jobs_of_all_attempts(self, run_id: int) -> list[WorkflowJob]:
        path = f"{_run_path(run_id, None)}/jobs"
        return list(self._items(WorkflowJob, path, f"the jobs of run {run_id}", key="jobs", filter="all"))

    def job_log(self, job_id: int) -> str:
        """`NotFound` once it has expired."""
        log = io.BytesIO()
        self._download(f"actions/jobs/{job_id}/logs", f"the log of job {job_id}", log, MOST_LOG_BYTES, None)
        return decode_leniently(log.getvalue())

    def artifacts(self, run_id: int) -> list[Artifact]:
        """Every upload, the oldest first, expired ones included. After a re-run, names can repeat."""
        path = f"actions/runs/{run_id}/artifacts"
        found = self._items(Artifact, path, f"the artifacts of run {run_id}", key="artifacts")
        return sorted(found, key=lambda artifact: (artifact.created_at or _BEFORE_ACTIONS, artifact.id))

    def download_artifact(
        self,
        artifact: Artifact,
        into: IO[bytes],
        *,
        most_bytes: int,
        progress: Callable[[int], object] | None = None,
    ) -> None:
        """Fill a seekable file with the archive, unchecked. `progress` gets the size of each piece.

        `NotFound` only if it has expired.
        """
        path = f"actions/artifacts/{artifact.id}/zip"
        try:
            self._download(path, f"the artifact `{artifact.name}`", into, most_bytes, progress)
        except NotFound as refusal:
            if refusal.status == HTTPStatus.GONE:
                raise
            fix = "GitHub lists it, so use a token that may read this repository's Actions."
            raise GitHubError(str(refusal), fix=fix) from None

    def _download(
        self, path: str, what: str, into: IO[bytes], most: int, progress: Callable[[int], object] | None
    ) -> None:
        def receive(pieces: Iterator[bytes]) -> None:
            into.seek(0)
            into.truncate()
            for piece in pieces:
                if into.tell() + len(piece) > most:
                    raise GitHubError(f"Could not download {what}: it is larger than {most:,} bytes.")
                into.write(piece)
                if progress:
                    progress(len(piece))
            into.seek(0)

        self._transport.download(self._url(path), f"download {what}", receive)

    def check_runs(self, sha: str) -> list[CheckRun]:
        """The latest of each suite. An empty list is not green: the run may be yet to start."""
        path = f"commits/{_segment(sha)}/check-runs"
        return list(self._items(CheckRun, path, f"the checks on {sha[:9]}", key="check_runs"))

    def statuses(self, sha: str) -> list[CommitStatus]:
        """The latest of each context. These are apart from check runs, so read both."""
        path = f"commits/{_segment(sha)}/status"
        return list(self._items(CommitStatus, path, f"the statuses of {sha[:9]}", key="statuses"))

    def set_status(
        self, sha: str, *, context: str, state: str, description: str, url: str | None = None
    ) -> None:
        # GitHub refuses a long description, and one with a character beyond three bytes.
        plain = "".join(character for character in description if ord(character) <= 0xFFFF)
        fields = {"context": context, "state": state, "description": plain[:_MOST_STATUS_CHARACTERS]}
        link = {"target_url": url} if url else {}
        self._set("POST", f"statuses/{_segment(sha)}", f"set the status of {sha[:9]}", fields | link)

    def dispatch(self, event_type: str, payload: Mapping[str, str]) -> None:
        """Start the workflows that wait for this event. After `ReplyLost`, look for the run."""
        body = {"event_type": event_type, "client_payload": dict(payload)}
        self._transport.send(
            "POST", self._url("dispatches"), f"send `{event_type}`", repeatable=False, json=body
        )


def _run_path(run_id: int, attempt: int | None) -> str:
    return f"actions/runs/{run_id}" + (f"/attempts/{attempt}" if attempt else "")


def _stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class GitHub(Pulls, People, Actions):
    """One repository on GitHub."""


def connect(repository: str) -> GitHub:
    """A client for `owner/name`, with the environment's API root and token. It sends nothing yet."""
    root = api_root()
    return GitHub(repository, Transport(root, find_token(root)))
