"""The operations of GitHub's API that `demo` never calls. Importing this adds them to the stand-in."""

from functools import partial

from sweepgate.cli.standin import replies
from sweepgate.cli.standin.hub import Hub
from sweepgate.cli.standin.replies import (
    FILLER_URL,
    Json,
    commit,
    hrefs,
    links,
    remark_dates,
    remark_fields,
    same,
    time,
)
from sweepgate.cli.standin.routes import ApiCall, Paged, find_run, route
from sweepgate.cli.standin.state import BOT, STRANGER, CommentState, Denied, PullState

_FILE_STATUS = {"A": "added", "D": "removed", "R": "renamed", "M": "modified"}


@route("GET", "pulls/#/files")
def list_files(call: ApiCall, number: int) -> Paged:
    pull = call.hub.pull(number)
    changes = call.hub.remote.changes(call.hub.base_of(pull), pull.head)
    return Paged(changes, lambda change: changed_file(*change), cap=3000)


@route("GET", "compare/*")
def compare(call: ApiCall, span: str) -> Json:
    remote = call.hub.remote
    base, head = (call.hub.tip(ref) or ref for ref in span.split("..."))
    if not (_has(remote, base) and _has(remote, head)):
        raise Denied(404, "Not Found")
    fork_point = remote.ask("merge-base", base, head)
    return comparison(base, fork_point, remote.commits(base, head), len(remote.commits(head, base)))


@route("GET", "pulls/#/reviews")
def list_reviews(call: ApiCall, number: int) -> Paged:
    pull = call.hub.pull(number)
    return Paged(pull.reviews, partial(review, call.hub, pull))


@route("GET", "pulls/#/comments")
def list_inline_comments(call: ApiCall, number: int) -> Paged:
    pull = call.hub.pull(number)
    return Paged(pull.inline_comments, partial(inline_comment, call.hub, pull))


@route("GET", "/orgs/*/teams/*/memberships/*")
def get_membership(call: ApiCall, organization: str, team: str, login: str) -> Json:
    members = [name.casefold() for name in call.hub.teams.get(f"{organization}/{team}", [])]
    if call.login in (BOT, STRANGER) or login.casefold() not in members:
        raise Denied(404, "Not Found")
    return {"role": "member", "state": "active", "url": FILLER_URL}


@route("GET", "/orgs/*/public_members/*", 204)
def check_public_member(call: ApiCall, organization: str, login: str) -> None:
    if call.hub.association(login, viewer=STRANGER) != "MEMBER":
        raise Denied(404, "Not Found")


@route("GET", "issues/comments/#/reactions")
def list_reactions(call: ApiCall, comment_id: int) -> Paged:
    reactions = list(_comment(call, comment_id).reactions.items())
    return Paged(reactions, lambda pair: {"user": replies.user(pair[0]), "content": pair[1]})


@route("POST", "issues/comments/#/reactions", 201)
def create_reaction(call: ApiCall, comment_id: int) -> Json:
    _comment(call, comment_id).reactions[call.login] = call.body["content"]
    return {"user": replies.user(call.login), "content": call.body["content"]}


def _comment(call, comment_id):
    for pull in call.hub.pulls.values():
        for comment in pull.comments:
            if comment.id == comment_id:
                return comment
    raise Denied(404, "Not Found")


@route("GET", "actions/runs/#/attempts/#")
def get_attempt(call: ApiCall, run_id: int, attempt: int) -> Json:
    return replies.run(find_run(call, run_id, attempt), call.hub.clock.now(), attempt)


@route("POST", "statuses/*", 201)
def create_status(call: ApiCall, sha: str) -> Json:
    if len(call.body.get("description", "")) > 140:
        raise Denied(422, "description is too long (maximum is 140 characters)")
    call.hub.set_status(sha, **call.body)
    return replies.status(call.body, call.hub.clock.now())


def comparison(base: str, fork_point: str, ahead: list[tuple[str, str]], behind: int) -> Json:
    status = ("diverged" if behind else "ahead") if ahead else ("behind" if behind else "identical")
    return {
        **links("html permalink diff patch"),
        **same(len(ahead), "ahead_by total_commits"),
        "url": FILLER_URL,
        "status": status,
        "behind_by": behind,
        "base_commit": commit(base, ""),
        "merge_base_commit": commit(fork_point, ""),
        "commits": [commit(*one) for one in ahead[:250]],
    }


def changed_file(status: str, path: str, former: str | None) -> Json:
    filler = {"sha": None, **links("blob contents raw"), **same(0, "additions changes deletions")}
    renamed = {"previous_filename": former} if former else {}
    return {"filename": path, "status": _FILE_STATUS.get(status, "changed"), **renamed, **filler}


def inline_comment(hub: Hub, pull: PullState, remark: CommentState) -> Json:
    return {
        **remark_fields(hub, pull, remark, "discussion_r"),
        **remark_dates(remark),
        **links("pull_request"),
        **hrefs("self html pull_request"),
        **same("", "diff_hunk path"),
        **same(remark.commit, "commit_id original_commit_id"),
        "pull_request_review_id": None,
    }


def review(hub: Hub, pull: PullState, remark: CommentState) -> Json:
    reply = (
        remark_fields(hub, pull, remark, "pullrequestreview-")
        | links("pull_request")
        | hrefs("html pull_request")
    )
    del reply["url"]
    submitted = {} if remark.state == "PENDING" else {"submitted_at": time(remark.created_at)}
    return reply | submitted | {"state": remark.state, "commit_id": remark.commit}


def _has(remote, sha):
    return not remote.git("cat-file", "--batch-check", stdin=sha.encode()).endswith("missing")
