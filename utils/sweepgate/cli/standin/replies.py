"""The stand-in's state as GitHub's JSON. Fields that nothing reads get plain filler."""

import zlib
from datetime import datetime
from functools import cache
from typing import Any

from sweepgate.cli.standin.hub import Hub
from sweepgate.cli.standin.state import (
    ADMIN,
    MAIN,
    ArtifactState,
    CommentState,
    JobState,
    PullState,
    RunState,
)
from sweepgate.core.github.links import run_url
from sweepgate.core.repository_name import pull_url

Json = dict[str, Any]
FILLER_URL = "https://example.invalid/"
_USER_LINKS = (
    "avatar events followers following gists html organizations received_events repos starred subscriptions"
)
_REPOSITORY_LINKS = """
    archive assignees blobs branches clone collaborators comments commits compare contents contributors
    deployments downloads events forks git git_commits git_refs git_tags hooks html issue_comment issue_events
    issues keys labels languages merges milestones mirror notifications pulls releases ssh stargazers statuses
    subscribers subscription svn tags teams trees
"""
_REPOSITORY_FLAGS = "private fork archived disabled has_downloads has_issues has_projects has_wiki has_pages"
_REPOSITORY_COUNTS = (
    "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count"
)
_REPOSITORY_UNKNOWNS = "description homepage language license pushed_at created_at updated_at"


def links(names: str) -> Json:
    return {f"{name}_url": FILLER_URL for name in names.split()}


def hrefs(names: str) -> Json:
    return {"_links": {name: {"href": FILLER_URL} for name in names.split()}}


def same(value: object, names: str) -> Json:
    return dict.fromkeys(names.split(), value)


def node(key: int | str) -> Json:
    number = key if isinstance(key, int) else zlib.crc32(key.encode())
    return {"id": number, "node_id": f"N{number}", "url": FILLER_URL}


def time(moment: datetime | None) -> str | None:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ") if moment else None


@cache
def user(login: str) -> Json:
    kind = "Bot" if login.endswith("[bot]") else "User"
    return (
        node(login)
        | links(_USER_LINKS)
        | {"login": login, "type": kind, "site_admin": False, "gravatar_id": None}
    )


@cache
def repository(full_name: str) -> Json:
    owner, _, name = full_name.partition("/")
    return {
        **node(full_name),
        **links(_REPOSITORY_LINKS),
        **same(False, _REPOSITORY_FLAGS),
        **same(0, _REPOSITORY_COUNTS),
        **same(None, _REPOSITORY_UNKNOWNS),
        "name": name,
        "full_name": full_name,
        "owner": user(owner),
        "default_branch": MAIN,
    }


def label(name: str) -> Json:
    filler = {
        "description": "",
        "color": "ededed",
        "default": False,
        "archived_at": None,
        "archived_by": None,
    }
    return node(name) | filler | {"name": name}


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
        "labels": [label(name) for name in pull.labels],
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


def comment(hub: Hub, pull: PullState, remark: CommentState, viewer: str) -> Json:
    hidden = {"minimized": {"reason": "outdated"}} if remark.hidden else {}
    fields = remark_fields(hub, pull, remark, "issuecomment-") | _author(hub, remark.author, viewer)
    return fields | remark_dates(remark) | links("issue") | hidden


def _mergeable_state(hub: Hub, pull: PullState) -> str:
    if pull.undecided_reads or pull.closed_at:
        return "unknown"
    if hub.remote.merged_tree(hub.main, pull.head) is None:
        return "dirty"
    return "draft" if pull.draft else "blocked" if hub.protected else "clean"


def _branch(full_name: str, name: str, sha: str) -> Json:
    owner = full_name.partition("/")[0]
    home = {"repo": repository(full_name), "user": user(owner)}
    return {"label": f"{owner}:{name}", "ref": name, "sha": sha, **home}


def _author(hub: Hub, login: str | None, viewer: str = ADMIN) -> Json:
    return {"user": user(login) if login else None, "author_association": hub.association(login, viewer)}


def remark_fields(hub: Hub, pull: PullState, remark: CommentState, anchor: str) -> Json:
    address = f"{pull_url(hub.name, pull.number)}#{anchor}{remark.id}"
    return node(remark.id) | _author(hub, remark.author) | {"body": remark.body, "html_url": address}


def remark_dates(remark: CommentState) -> Json:
    return {"created_at": time(remark.created_at), "updated_at": time(remark.updated_at)}


def run(state: RunState, now: datetime, attempt: int | None = None) -> Json:
    attempt = attempt or len(state.conclusions)
    return {
        **node(state.id),
        **links("jobs logs check_suite cancel rerun artifacts workflow"),
        **_progress(state, now, attempt, state.conclusions[attempt - 1]),
        "created_at": time(state.created_at),
        "run_started_at": time(state.restarts.get(attempt, state.created_at)),
        "updated_at": time(min(now, state.finishes_at)),
        "html_url": run_url(state.repository, state.id),
        "name": state.path.rpartition("/")[2].partition(".")[0],
        "display_title": state.title,
        "path": state.path,
        "workflow_id": node(state.path)["id"],
        "check_suite_id": state.id,
        "event": state.event,
        "run_number": 1,
        "run_attempt": attempt,
        "head_branch": state.branch,
        "head_sha": state.sha,
        "head_commit": None,
        "repository": repository(state.repository),
        "head_repository": repository(state.head_repository),
        "pull_requests": [],
    }


def job(state: RunState, one: JobState, now: datetime) -> Json:
    return {
        **_job_or_check(state, one, now),
        **links("run check_run"),
        **same(None, "workflow_name runner_id runner_name runner_group_id runner_group_name"),
        "run_id": state.id,
        "run_attempt": one.attempt,
        "head_branch": state.branch,
        "labels": ["self-hosted"] if one.on_gpus else [],
        "steps": [
            {"name": name, "number": number, **_progress(state, now, one.attempt, conclusion)}
            for number, (name, conclusion) in enumerate(one.steps.items(), 1)
        ],
        "created_at": time(state.created_at),
    }


def check_run(state: RunState, one: JobState, now: datetime) -> Json:
    return {
        **_job_or_check(state, one, now),
        **same(None, "details_url external_id app"),
        "check_suite": {"id": state.id},
        "output": {**same(None, "title summary text"), **links("annotations"), "annotations_count": 0},
        "pull_requests": [],
    }


def artifact(one: ArtifactState, now: datetime) -> Json:
    return {
        **node(one.id),
        **links("archive_download"),
        **same(time(one.created_at), "created_at updated_at"),
        "name": one.name,
        "size_in_bytes": len(one.archive),
        "digest": one.digest,
        "expired": one.expires_at <= now,
        "expires_at": time(one.expires_at),
    }


def status(fields: Json, now: datetime) -> Json:
    filler = same(None, "description target_url avatar_url") | same(time(now), "created_at updated_at")
    return node(fields["context"]) | filler | fields


def combined_status(home: str, sha: str, states: set[str]) -> Json:
    worst = "failure" if states & {"failure", "error"} else "success" if states == {"success"} else "pending"
    return {"state": worst, "sha": sha, "repository": repository(home), "url": FILLER_URL, **links("commit")}


def _job_or_check(state: RunState, one: JobState, now: datetime) -> Json:
    # GitHub lists a job that is skipped as completed from the first.
    seen_at = max(now, state.finishes_at) if one.conclusion == "skipped" else now
    progress = _progress(state, seen_at, one.attempt, one.conclusion)
    return {
        **node(one.id),
        **progress,
        "name": one.name,
        "head_sha": state.sha,
        "html_url": f"{run_url(state.repository, state.id)}/job/{one.id}",
        "started_at": time(state.created_at),
        "completed_at": time(state.finishes_at) if progress["conclusion"] else None,
    }


def _progress(state: RunState, now: datetime, attempt: int, conclusion: str) -> Json:
    if now < state.finishes_at and attempt == len(state.conclusions):
        return {"status": "in_progress", "conclusion": None}
    return {"status": "completed", "conclusion": conclusion}
