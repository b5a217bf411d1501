"""The parts that many of GitHub's replies share. Fields that nothing reads get plain filler."""

import zlib
from datetime import datetime
from functools import cache
from typing import Any

from sweepgate.cli.standin.state import MAIN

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
