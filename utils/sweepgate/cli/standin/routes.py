"""The operations of the stand-in's API."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote

from sweepgate.cli.standin import replies
from sweepgate.cli.standin.hub import Hub
from sweepgate.cli.standin.replies import Json
from sweepgate.cli.standin.state import BOT, Denied, HubEvent, PullState, RunState

Operation = TypeVar("Operation", bound=Callable[..., object])
_PERMISSIONS = {"maintain": "write", "triage": "read"}


class ApiCall(NamedTuple):
    hub: Hub
    login: str
    repository: str
    query: dict[str, str]
    body: Json


@dataclass
class Paged:
    """A list of which the server sends one page. With a `key`, an object wraps it."""

    items: Sequence[Any]
    render: Callable[[Any], Json]
    key: str | None = None
    cap: int | None = None
    beside: Json = field(default_factory=dict)


class Route(NamedTuple):
    method: str
    pattern: re.Pattern[str]
    status: int
    handle: Callable[..., object]  # gives JSON, `Paged`, bytes to redirect to, or None


ROUTES: list[Route] = []


def route(method: str, path: str, status: int = 200) -> Callable[[Operation], Operation]:
    """In `path`, `#` is a number and `*` one name; the operation gets them in order."""
    pattern = (
        path.replace("#", r"(?P<number>\d+)", 1).replace("#", r"(?P<second>\d+)").replace("*", "([^/]+)")
    )

    def register(operation: Operation) -> Operation:
        ROUTES.append(Route(method, re.compile(pattern), status, operation))
        return operation

    return register


def find_route(method: str, path: str) -> tuple[Route, str | None, list[int | str]]:
    """The route, the repository that the path names, and the operation's arguments."""
    within = re.fullmatch(r"/repos/([^/]+/[^/]+)/(.*)", path)
    repository, rest = within.groups() if within else (None, path)
    for candidate in ROUTES:
        if candidate.method == method and (found := candidate.pattern.fullmatch(rest)):
            numbers = candidate.pattern.groupindex.values()
            values = enumerate(found.groups(), 1)
            arguments = [int(value) if place in numbers else unquote(value) for place, value in values]
            return candidate, repository, arguments
    raise Denied(404, "Not Found")


@route("GET", "pulls")
def list_pulls(call: ApiCall) -> Paged:
    state, head = call.query.get("state", "open"), call.query.get("head")
    found = [
        pull
        for pull in call.hub.pulls.values()
        if state in ("all", "closed" if pull.closed_at else "open")
        and head in (None, f"{(pull.fork or call.hub.name).partition('/')[0]}:{pull.branch}")
    ]
    by_update = call.query.get("sort") == "updated"
    found.sort(key=lambda pull: pull.updated_at if by_update else pull.created_at, reverse=True)
    return Paged(found, partial(replies.listed_pull, call.hub))


@route("POST", "pulls", 201)
def create_pull(call: ApiCall) -> Json:
    branch = call.body["head"].rpartition(":")[2]
    pull = call.hub.open_pull(branch, call.body["title"], body=call.body.get("body", ""), by=call.login)
    return replies.full_pull(call.hub, pull)


@route("GET", "pulls/#")
def get_pull(call: ApiCall, number: int) -> Json:
    pull = call.hub.pull(number)
    reply = replies.full_pull(call.hub, pull)
    pull.undecided_reads = max(pull.undecided_reads - 1, 0)
    return reply


@route("GET", "pulls/#/commits")
def list_commits(call: ApiCall, number: int) -> Paged:
    pull = call.hub.pull(number)
    commits = call.hub.remote.commits(call.hub.base_of(pull), pull.head)
    return Paged(commits, lambda commit: replies.commit(*commit), cap=250)


@route("PUT", "pulls/#/merge")
def merge_pull(call: ApiCall, number: int) -> Json:
    if call.body.get("sha") not in (None, call.hub.pull(number).head):
        raise Denied(409, "Head branch was modified. Review and try the merge again.")
    if call.body.get("merge_method") != "squash":
        raise Denied(405, "Merge commits are not allowed on this repository.")
    sha = call.hub.merge(
        number, call.body.get("commit_title"), call.body.get("commit_message"), by=call.login
    )
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}


@route("GET", "commits/*/pulls")
def list_commit_pulls(call: ApiCall, sha: str) -> Paged:
    hub = call.hub

    def holds(pull: PullState) -> bool:
        if pull.merge_commit == sha and pull.closed_at:
            return pull.closed_at + timedelta(seconds=hub.index_lag) <= hub.clock.now()
        return not on_main and sha in dict(hub.remote.commits(hub.base_of(pull), pull.head))

    on_main = hub.remote.is_ancestor(sha, hub.main)
    return Paged(list(filter(holds, hub.pulls.values())), partial(replies.listed_pull, hub))


@route("GET", "issues/#/comments")
def list_comments(call: ApiCall, number: int) -> Paged:
    pull = call.hub.pull(number)
    return Paged(pull.comments, partial(replies.comment, call.hub, pull, viewer=call.login))


@route("POST", "issues/#/comments", 201)
def create_comment(call: ApiCall, number: int) -> Json:
    comment = call.hub.comment(number, call.body["body"], by=call.login)
    return replies.comment(call.hub, call.hub.pull(number), comment, call.login)


@route("PATCH", "issues/comments/#")
def edit_comment(call: ApiCall, comment_id: int) -> Json:
    for pull in call.hub.pulls.values():
        for comment in pull.comments:
            if comment.id == comment_id:
                comment.body, comment.updated_at = call.body["body"], call.hub.clock.stamp()
                return replies.comment(call.hub, pull, comment, call.login)
    raise Denied(404, "Not Found")


@route("POST", "issues/#/labels")
def add_labels(call: ApiCall, number: int) -> list[Json]:
    for name in call.body["labels"]:
        call.hub.label(number, name, by=call.login)
    return [replies.label(name) for name in call.hub.pull(number).labels]


@route("GET", "collaborators/*/permission")
def get_permission(call: ApiCall, login: str) -> Json:
    roles = {name.casefold(): role for name, role in call.hub.roles.items()}
    role = roles.get(login.casefold(), "none" if login == BOT else "read")
    person = replies.user(login) | {"role_name": role}
    return {"permission": _PERMISSIONS.get(role, role), "role_name": role, "user": person}


@route("GET", "actions/runs")
def list_all_runs(call: ApiCall) -> Paged:
    return list_runs(call, None)


@route("GET", "actions/workflows/*/runs")
def list_runs(call: ApiCall, workflow: str | None) -> Paged:
    def wanted(run: RunState) -> bool:
        facts = {"event": run.event, "branch": run.branch, "head_sha": run.sha}
        return (
            workflow in (None, run.path.partition("@")[0].rpartition("/")[2])
            and all(call.query.get(name, value) == value for name, value in facts.items())
            and _within(run.created_at, call.query.get("created"))
        )

    # GitHub promises no order, so ours is the one that a careless client would get wrong.
    found = list(filter(wanted, _runs(call)))
    filtered = call.query.keys() - {"page", "per_page"}
    now = call.hub.clock.now()
    return Paged(found, lambda run: replies.run(run, now), "workflow_runs", 1000 if filtered else None)


@route("GET", "actions/runs/#")
def get_run(call: ApiCall, run_id: int) -> Json:
    return replies.run(find_run(call, run_id), call.hub.clock.now())


@route("POST", "actions/runs/#/cancel", 202)
def cancel_run(call: ApiCall, run_id: int) -> Json:
    call.hub.runs.cancel(find_run(call, run_id))
    return {}


@route("GET", "actions/runs/#/jobs")
def list_jobs(call: ApiCall, run_id: int) -> Paged:
    latest = len(find_run(call, run_id).conclusions)
    return list_attempt_jobs(call, run_id, None if call.query.get("filter") == "all" else latest)


@route("GET", "actions/runs/#/attempts/#/jobs")
def list_attempt_jobs(call: ApiCall, run_id: int, attempt: int | None) -> Paged:
    run = find_run(call, run_id, 1 if attempt is None else attempt)
    jobs = [job for job in run.jobs if attempt in (None, job.attempt)]
    # To a job of a simulated run, the jobs before it have ended.
    now = run.finishes_at if call.hub.in_workflow else call.hub.clock.now()
    return Paged(jobs, lambda job: replies.job(run, job, now), "jobs")


@route("GET", "actions/jobs/#/logs", 302)
def download_log(call: ApiCall, job_id: int) -> bytes:
    for run in _runs(call):
        for job in run.jobs:
            if job.id == job_id and run.finishes_at <= call.hub.clock.now():
                return job.log.encode()
    raise Denied(404, "Not Found")


@route("GET", "actions/runs/#/artifacts")
def list_artifacts(call: ApiCall, run_id: int) -> Paged:
    now = call.hub.clock.now()
    return Paged(find_run(call, run_id).artifacts, lambda one: replies.artifact(one, now), "artifacts")


@route("GET", "actions/artifacts/#/zip", 302)
def download_artifact(call: ApiCall, artifact_id: int) -> bytes:
    for run in _runs(call):
        for artifact in run.artifacts:
            if artifact.id == artifact_id:
                if artifact.expires_at <= call.hub.clock.now():
                    raise Denied(410, "Artifact has expired")
                return artifact.archive
    raise Denied(404, "Not Found")


@route("GET", "commits/*/check-runs")
def list_check_runs(call: ApiCall, sha: str) -> Paged:
    runs = (run for run in _runs(call) if run.sha == sha)
    latest = [(run, job) for run in runs for job in run.jobs if job.attempt == len(run.conclusions)]
    return Paged(latest, lambda pair: replies.check_run(pair[0], pair[1], call.hub.clock.now()), "check_runs")


@route("GET", "commits/*/status")
def get_statuses(call: ApiCall, sha: str) -> Paged:
    statuses = list(call.hub.statuses.get(sha, {}).values())
    combined = replies.combined_status(call.hub.name, sha, {status["state"] for status in statuses})
    return Paged(statuses, lambda one: replies.status(one, call.hub.clock.now()), "statuses", beside=combined)


@route("POST", "dispatches", 204)
def dispatch(call: ApiCall) -> None:
    kind = call.body["event_type"]
    payload = {
        "client_payload": call.body.get("client_payload", {}),
        "repository": replies.repository(call.repository),
    }
    call.hub.emit(HubEvent("repository_dispatch", kind, call.login, call.hub.main, payload=payload))


def _runs(call: ApiCall) -> list[RunState]:
    return [run for run in call.hub.runs if run.repository.casefold() == call.repository.casefold()]


def find_run(call: ApiCall, run_id: int, attempt: int = 1) -> RunState:
    run = call.hub.runs[run_id]
    if run.repository.casefold() != call.repository.casefold() or not 1 <= attempt <= len(run.conclusions):
        raise Denied(404, "Not Found")
    return run


def _within(moment: datetime, span: str | None) -> bool:
    if span is None:
        return True
    start, _, end = span.removeprefix(">=").partition("..")
    return datetime.fromisoformat(start) <= moment and (not end or moment <= datetime.fromisoformat(end))
