"""The API's operations on PRs and people."""

from datetime import timedelta
from functools import partial

from sweepgate.cli.standin import pull_replies as replies
from sweepgate.cli.standin import shapes
from sweepgate.cli.standin.routing import Call, Paged, route
from sweepgate.cli.standin.shapes import Json
from sweepgate.cli.standin.state import BOT, STRANGER, Denied, PullState

_PERMISSIONS = {"maintain": "write", "triage": "read"}


@route("GET", "pulls")
def list_pulls(call: Call) -> Paged:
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
def create_pull(call: Call) -> Json:
    branch = call.body["head"].rpartition(":")[2]
    pull = call.hub.open_pull(branch, call.body["title"], body=call.body.get("body", ""), by=call.login)
    return replies.full_pull(call.hub, pull)


@route("GET", "pulls/#")
def get_pull(call: Call, number: int) -> Json:
    pull = call.hub.pull(number)
    reply = replies.full_pull(call.hub, pull)
    pull.undecided_reads = max(pull.undecided_reads - 1, 0)
    return reply


@route("GET", "pulls/#/commits")
def list_commits(call: Call, number: int) -> Paged:
    pull = call.hub.pull(number)
    commits = call.hub.remote.commits(call.hub.base_of(pull), pull.head)
    return Paged(commits, lambda commit: replies.commit(*commit), cap=250)


@route("GET", "pulls/#/files")
def list_files(call: Call, number: int) -> Paged:
    pull = call.hub.pull(number)
    changes = call.hub.remote.changes(call.hub.base_of(pull), pull.head)
    return Paged(changes, lambda change: replies.changed_file(*change), cap=3000)


@route("PUT", "pulls/#/merge")
def merge_pull(call: Call, number: int) -> Json:
    if call.body.get("sha") not in (None, call.hub.pull(number).head):
        raise Denied(409, "Head branch was modified. Review and try the merge again.")
    if call.body.get("merge_method") != "squash":
        raise Denied(405, "Merge commits are not allowed on this repository.")
    sha = call.hub.merge(
        number, call.body.get("commit_title"), call.body.get("commit_message"), by=call.login
    )
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}


@route("GET", "commits/*/pulls")
def list_commit_pulls(call: Call, sha: str) -> Paged:
    hub = call.hub

    def holds(pull: PullState) -> bool:
        if pull.merge_commit == sha and pull.closed_at:
            return pull.closed_at + timedelta(seconds=hub.index_lag) <= hub.clock.now()
        return not on_main and sha in dict(hub.remote.commits(hub.base_of(pull), pull.head))

    on_main = hub.remote.is_ancestor(sha, hub.main)
    return Paged(list(filter(holds, hub.pulls.values())), partial(replies.listed_pull, hub))


@route("GET", "compare/*")
def compare(call: Call, span: str) -> Json:
    remote = call.hub.remote
    base, head = (call.hub.tip(ref) or ref for ref in span.split("..."))
    if not (remote.has(base) and remote.has(head)):
        raise Denied(404, "Not Found")
    fork_point = remote.ask("merge-base", base, head)
    return replies.comparison(base, fork_point, remote.commits(base, head), len(remote.commits(head, base)))


@route("GET", "issues/#/comments")
def list_comments(call: Call, number: int) -> Paged:
    pull = call.hub.pull(number)
    return Paged(pull.comments, partial(replies.comment, call.hub, pull))


@route("POST", "issues/#/comments", 201)
def create_comment(call: Call, number: int) -> Json:
    comment = call.hub.comment(number, call.body["body"], by=call.login)
    return replies.comment(call.hub, call.hub.pull(number), comment)


@route("PATCH", "issues/comments/#")
def edit_comment(call: Call, comment_id: int) -> Json:
    for pull in call.hub.pulls.values():
        for comment in pull.comments:
            if comment.id == comment_id:
                comment.body, comment.updated_at = call.body["body"], call.hub.clock.stamp()
                return replies.comment(call.hub, pull, comment)
    raise Denied(404, "Not Found")


@route("GET", "pulls/#/reviews")
def list_reviews(call: Call, number: int) -> Paged:
    pull = call.hub.pull(number)
    return Paged(pull.reviews, partial(replies.review, call.hub, pull))


@route("GET", "pulls/#/comments")
def list_inline_comments(call: Call, number: int) -> Paged:
    pull = call.hub.pull(number)
    return Paged(pull.inline_comments, partial(replies.inline_comment, call.hub, pull))


@route("POST", "issues/#/labels")
def add_labels(call: Call, number: int) -> list[Json]:
    for name in call.body["labels"]:
        call.hub.label(number, name, by=call.login)
    return [shapes.label(name) for name in call.hub.pull(number).labels]


@route("GET", "collaborators/*/permission")
def get_permission(call: Call, login: str) -> Json:
    roles = {name.casefold(): role for name, role in call.hub.roles.items()}
    role = roles.get(login.casefold(), "none" if login == BOT else "read")
    person = shapes.user(login) | {"role_name": role}
    return {"permission": _PERMISSIONS.get(role, role), "role_name": role, "user": person}


@route("GET", "/orgs/*/teams/*/memberships/*")
def get_membership(call: Call, organization: str, team: str, login: str) -> Json:
    members = [name.casefold() for name in call.hub.teams.get(f"{organization}/{team}", [])]
    if call.login in (BOT, STRANGER) or login.casefold() not in members:
        raise Denied(404, "Not Found")
    return {"role": "member", "state": "active", "url": shapes.FILLER_URL}
