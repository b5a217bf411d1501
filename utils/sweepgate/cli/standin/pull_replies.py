"""PRs and what hangs on them, as GitHub's JSON."""

from sweepgate.cli.standin import shapes
from sweepgate.cli.standin.hub import Hub
from sweepgate.cli.standin.shapes import FILLER_URL, Json, hrefs, links, node, same, time, user
from sweepgate.cli.standin.state import MAIN, PullState, Remark
from sweepgate.core.repository_name import pull_url

_FILE_STATUS = {"A": "added", "D": "removed", "R": "renamed", "M": "modified"}


def listed_pull(hub: Hub, pull: PullState) -> Json:
    return {
        **node(pull.number),
        **links("comments commits diff issue patch review_comment review_comments statuses"),
        **hrefs("comments commits statuses html issue review_comments review_comment self"),
        **same(None, "assignee milestone auto_merge"),
        **_author(hub, pull.author),
        "number": pull.number,
        "html_url": pull_url(hub.name, pull.number),
        "state": "closed" if pull.closed_at else "open",
        "title": pull.title,
        "body": pull.body or None,
        "draft": pull.draft,
        "locked": False,
        "labels": [shapes.label(name) for name in pull.labels],
        "head": _branch(pull.fork or hub.name, pull.branch, pull.head),
        "base": _branch(hub.name, MAIN, hub.base_of(pull)),
        "created_at": time(pull.created_at),
        "updated_at": time(pull.updated_at),
        "closed_at": time(pull.closed_at),
        "merged_at": time(pull.closed_at) if pull.merge_commit else None,
        # Before the merge GitHub names a trial merge here, which is on no branch.
        "merge_commit_sha": pull.merge_commit or pull.head[::-1],
    }


def full_pull(hub: Hub, pull: PullState) -> Json:
    base, state = hub.base_of(pull), _mergeable_state(hub, pull)
    return listed_pull(hub, pull) | {
        **same(0, "additions deletions"),
        "comments": len(pull.comments),
        "review_comments": len(pull.inline_comments),
        "commits": len(hub.remote.commits(base, pull.head)),
        "changed_files": len(hub.remote.changes(base, pull.head)),
        "mergeable": None if state == "unknown" else state != "dirty",
        "mergeable_state": state,
        "merged": pull.merge_commit is not None,
        "merged_by": None,
        "maintainer_can_modify": False,
    }


def commit(sha: str, message: str) -> Json:
    people = same(None, "author committer")
    details = {
        "message": message,
        "comment_count": 0,
        "url": FILLER_URL,
        "tree": {"sha": sha, "url": FILLER_URL},
    }
    filler = {"node_id": sha, "url": FILLER_URL, "parents": [], **links("html comments")}
    return {"sha": sha, "commit": details | people, **people, **filler}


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


def comment(hub: Hub, pull: PullState, remark: Remark) -> Json:
    hidden = {"minimized": {"reason": "outdated"}} if remark.hidden else {}
    return _remark(hub, pull, remark, "issuecomment-") | _dates(remark) | links("issue") | hidden


def inline_comment(hub: Hub, pull: PullState, remark: Remark) -> Json:
    return {
        **_remark(hub, pull, remark, "discussion_r"),
        **_dates(remark),
        **links("pull_request"),
        **hrefs("self html pull_request"),
        **same("", "diff_hunk path"),
        **same(remark.commit, "commit_id original_commit_id"),
        "pull_request_review_id": None,
    }


def review(hub: Hub, pull: PullState, remark: Remark) -> Json:
    reply = (
        _remark(hub, pull, remark, "pullrequestreview-") | links("pull_request") | hrefs("html pull_request")
    )
    del reply["url"]
    submitted = {} if remark.state == "PENDING" else {"submitted_at": time(remark.created_at)}
    return reply | submitted | {"state": remark.state, "commit_id": remark.commit}


def _mergeable_state(hub: Hub, pull: PullState) -> str:
    if pull.undecided_reads or pull.closed_at:
        return "unknown"
    if hub.remote.merged_tree(hub.main, pull.head) is None:
        return "dirty"
    return "draft" if pull.draft else "blocked" if hub.protected else "clean"


def _branch(repository: str, name: str, sha: str) -> Json:
    owner = repository.partition("/")[0]
    home = {"repo": shapes.repository(repository), "user": user(owner)}
    return {"label": f"{owner}:{name}", "ref": name, "sha": sha, **home}


def _author(hub: Hub, login: str | None) -> Json:
    association = hub.associations.get(login or "", "MEMBER" if login in hub.roles else "NONE")
    return {"user": user(login) if login else None, "author_association": association}


def _remark(hub: Hub, pull: PullState, remark: Remark, anchor: str) -> Json:
    address = f"{pull_url(hub.name, pull.number)}#{anchor}{remark.id}"
    return node(remark.id) | _author(hub, remark.author) | {"body": remark.body, "html_url": address}


def _dates(remark: Remark) -> Json:
    return {"created_at": time(remark.created_at), "updated_at": time(remark.updated_at)}
