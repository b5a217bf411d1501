"""The `github` fixture: a stand-in that hosts the `repo` fixture's main, and is its `origin`.

    def test_story(repo, github):
        pull = github.propose(labels=["full-sweep-enabled"])  # a branch, its commit and its PR
        run = github.add_sweep(pull)                          # a green sweep of its head, with results
        github.comment(pull.number, "/reuse-sweep-run")
        github.rebase(pull.branch)                            # orphans run.sha
        github.merge(pull.number)
        github.faults.lose_reply("create_comment")
        assert repo.run("recover", "--pr", pull.number).code == 0

Commits made through `github` are not in `repo` until it fetches them.
"""

import json
import os
import re
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from unittest import mock
from urllib.parse import urlsplit

import pytest

from sweepgate.cli.standin.routes import find_route
from sweepgate.cli.standin.runs import Runs, zipped
from sweepgate.cli.standin.server import StandIn
from sweepgate.cli.standin.state import ADMIN, MAIN, WRITER, Denied, HubEvent
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.transport import Transport
from tests.support import more_routes, samples  # noqa: F401 - the first registers routes
from tests.support.actions import Actions
from tests.support.faults import Faults
from tests.support.repos import Repo

SWEEP = "run-sweep.yml"
KEY = "tiny-fp8-h200-vllm"
SWEPT_JOBS = {
    "check-changelog": "success",
    "reuse-sweep-gate": "success",
    "setup": "success",
    "single-node 1k1k / tp4": "success",
    "collect-results": "success",
}
# The permission that a workflow's token needs for a path. The first match counts.
PERMISSIONS = {
    "/actions/": "actions",
    "/check-runs$": "checks",
    "/statuses/|/status$": "statuses",
    "/(pulls|issues)(/|$)": "pull-requests",
    "": "contents",
}


class LoggedRequest(NamedTuple):
    operation: str  # a function of the routes, or `push`
    target: str  # the URL's path, or the branch
    body: object = None


class Push(NamedTuple):
    branch: str
    before: str | None
    after: str
    at: datetime


class EditableRuns(Runs):
    def add(self, workflow, event, sha, *, jobs=None, artifacts=None, **how):
        """`artifacts` may be a folder with a subfolder for each."""
        run = super().add(workflow, event, sha, **how)
        for name, conclusion in (jobs or {}).items():
            self.add_job(run, name, conclusion)
        if isinstance(artifacts, Path):
            artifacts = {folder.name: folder for folder in sorted(artifacts.iterdir()) if folder.is_dir()}
        self.upload_all(run, artifacts or {})
        return run

    def upload_all(self, run, artifacts):
        for name, contents in artifacts.items():
            self.upload(run, name, contents)

    def upload(self, run, name, contents):
        """`contents` are files by name, a folder, or the archive itself."""
        if isinstance(contents, Path):
            files = (path for path in sorted(contents.rglob("*")) if path.is_file())
            contents = {path.relative_to(contents).as_posix(): path.read_bytes() for path in files}
        return super().upload(run, name, contents if isinstance(contents, bytes) else zipped(contents))

    def rerun(self, run, conclusion="success", jobs=None):
        """A new attempt. Earlier artifacts stay, so uploading again repeats a name."""
        earlier = run.outcome
        run.conclusions.append(conclusion)
        run.restarts[len(run.conclusions)] = self._clock.now()
        for name, result in (earlier | (jobs or {})).items():
            self.add_job(run, name, result)


class Hosted(StandIn):
    """The stand-in with a record of what clients do, faults on demand, and shortcuts for tests."""

    def __init__(self, folder, source, **how):
        super().__init__(folder, source, **how)
        self.runs = EditableRuns(self.name, self.clock, self.ids)
        self.faults = Faults(self.remote, self.clock)
        self.teams = {}  # `organization/team`: logins
        self.pushes = []  # by anyone
        self.requests = []  # from clients; simulated workflows are not counted
        self.writes = []  # what clients changed, in order: API writes and git pushes
        self.job_permissions = {}  # of the simulated job that is running

    def add_pull(self, branch, head, *, merged_as=None, **fields):
        pull = super().add_pull(branch, head, **fields)
        if merged_as:
            self.record_merge(pull.number, merged_as)
        return pull

    def client(self, login=ADMIN):
        return GitHub(self.name, Transport(self._api.url, self.environment(login)["GH_TOKEN"]))

    def rebase(self, branch, message="Change, rebased"):
        """Force-push the branch's change as one new commit on main, which orphans its old commits."""
        tree = self.remote.merged_tree(self.main, self.tip(branch))
        assert tree, f"{branch} conflicts with main: push the resolved files with onto='{MAIN}'."
        return self.set_branch(branch, self.remote.commit(self.main, {}, message, self.clock.stamp(), tree))

    def set_status(self, sha: str, context: str, state: str, **details: str | None) -> None:
        self.statuses.setdefault(sha, {})[context] = {"context": context, "state": state, **details}

    def merge_main(self, branch):
        """Push a merge of main into the branch, as GitHub's "Update branch" does."""
        tip, tree = self.tip(branch), self.remote.merged_tree(self.main, self.tip(branch))
        author = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
        merge = self.remote.git(*author, "commit-tree", tree, "-p", tip, "-p", self.main, "-m", "Merge main")
        return self.set_branch(branch, merge)

    def purge(self):
        """Drop every commit that no ref reaches, as GitHub may at any time."""
        self.remote.git("repack", "-a", "-d", "-q")
        self.remote.git("prune")
        self.remote._answers.clear()

    def unlabel(self, number, name, *, by=WRITER):
        pull = self.pull(number)
        pull.labels.remove(name)
        pull.updated_at = self.clock.stamp()
        self.emit(HubEvent("pull_request", "unlabeled", by, pull.head, pull=pull, label=name))

    def propose(self, files=None, *, branch=None, title="Update the image", number=None, **fields):
        """Open a PR. By default it gives `KEY` a newer image and appends its changelog entry."""
        number = number or max(self.pulls, default=100) + 1
        branch = branch or f"change-{number}"
        self.push(branch, self.image_update(number) if files is None else files, title)
        return self.open_pull(branch, title, number=number, **fields)

    def image_update(self, number):
        """The files of `propose`'s default change, on today's main."""
        before, key, rest = self.read(samples.MASTER_PATH).partition(f"{KEY}:\n  image: vllm/vllm-openai:")
        master = f"{before}{key}v0.{number}.0\n" + rest.partition("\n")[2]
        changelog = self.read(samples.CHANGELOG_PATH) + "\n" + samples.entry(KEY, link=number)
        return {samples.MASTER_PATH: master, samples.CHANGELOG_PATH: changelog}

    def pad(self, branch, commits):
        """Push many empty commits at once, as to pass the cap of 250."""
        one = "commit refs/padding\ncommitter Test <test@example.invalid> 1 +0000\ndata 3\nPad\n"
        stream = f"reset refs/padding\nfrom {self.tip(branch)}\n{one * commits}"
        self.remote.git("fast-import", "--quiet", "--force", stdin=stream.encode())
        return self.set_branch(branch, self.remote.git("rev-parse", "refs/padding"))

    def add_sweep(self, pull, *, sha=None, **how):
        """A finished sweep of the PR's head. Pass `artifacts=` for results that are to be opened."""
        usual = {"jobs": SWEPT_JOBS, "artifacts": {"results_bmk": {"agg_bmk.json": "[]"}}}
        self.settle()
        place = {"branch": pull.branch, "fork": pull.fork, "title": pull.title}
        return self.runs.add(SWEEP, "pull_request", sha or pull.head, **usual | place | how)

    def add_push_run(self, sha, **how):
        return self.runs.add(SWEEP, "push", sha, **how)

    def simulate(self, *names, **how):
        """From now on, events start these workflow files (by default the sweep and the ingest)."""
        return Actions(self, self.remote.path.with_name("results.db"), *names, **how)

    def comment(self, number, body, *, by=ADMIN, inline=False):
        remark, pull = super().comment(number, body, by=by, inline=inline), self.pulls[number]
        said = {"comment": {"id": remark.id, "body": body}}
        if inline:
            self.emit(
                HubEvent("pull_request_review_comment", "created", by, pull.head, pull=pull, payload=said)
            )
        else:
            issue = {"number": number, "state": "closed" if pull.closed_at else "open", "pull_request": {}}
            self.emit(HubEvent("issue_comment", "created", by, self.main, payload=said | {"issue": issue}))
        return remark

    def review(self, number, body="", *, state="APPROVED", by=ADMIN):
        pull = self.pull(number)
        review = self._remark(pull, pull.reviews, body, by)
        review.state = state
        said = {"review": {"body": body}}
        self.emit(HubEvent("pull_request_review", "submitted", by, pull.head, pull=pull, payload=said))
        return review

    def act_as(self, login):
        """Tasks run from now on use this user's token."""
        os.environ.update(self.environment(login))

    def clone(self, path):
        """A new clone, which has only what the branches reach."""
        self.settle()
        Repo(path.parent).git(
            "clone", "--quiet", "--no-local", "--template=", str(self.remote.path), str(path)
        )
        return Repo(path)

    def written(self, operation=None):
        """What clients changed: all operations' names in order, or the requests of one."""
        self.settle()
        if operation is None:
            return [write.operation for write in self.writes]
        return [write for write in self.writes if write.operation == operation]

    def _route(self, asked):
        answer, path = super()._route, urlsplit(asked.target).path
        if self.in_workflow:
            self._check_job_permission(asked.method, path)
            return answer(asked)
        route, _, _ = find_route(asked.method, path)
        request = LoggedRequest(route.handle.__name__, path, json.loads(asked.body or "{}") or None)
        self.requests.append(request)

        def serve():
            place = len(self.writes)  # before any write that this one sets off
            reply = answer(asked)
            if asked.method != "GET":
                self.writes.insert(place, request)
            return reply

        return self.faults.apply(request.operation, serve)

    def _check_job_permission(self, method, path):
        needed = next(name for pattern, name in PERMISSIONS.items() if re.search(pattern, path))
        if self.job_permissions.get(needed) not in (("read", "write") if method == "GET" else ("write",)):
            raise Denied(403, "Resource not accessible by integration")

    def _answer_for_storage(self, asked):
        blob = super()._answer_for_storage(asked)
        return blob if self.in_workflow else self.faults.apply("blob", lambda: blob)

    def _receive_push(self, branch, sha):
        self.writes.append(LoggedRequest("push", branch, sha))
        super()._receive_push(branch, sha)

    def _moved(self, branch, sha, by):
        before = self._tips.get(branch)
        super()._moved(branch, sha, by)
        if branch in self._tips:
            self.pushes.append(Push(branch, before, sha, self.clock.now()))


@contextmanager
def hosting(source, folder, **how):
    """A stand-in over any repository, such as `history.path`, with the environment pointing at it.

    `main=` is the commit for main and `name=` the repository's. All other commits are there, on no branch.
    Seed it with `add_pull(branch, head, number=)`, `add_sweep(pull, id=, sha=)` and
    `record_merge(number, sha)`, in the order in which they happened; `clock.moment` may be set first.
    """
    with Hosted(folder, source, **how) as hosted, mock.patch.dict(os.environ, hosted.environment(ADMIN)):
        yield hosted


@pytest.fixture
def github(repo, tmp_path, monkeypatch):
    # Each stand-in hands out the same run ids, so `status` would recall another test's verdict.
    monkeypatch.setenv("SWEEPGATE_CACHE_DIR", str(tmp_path / "cache"))
    with hosting(repo.path, tmp_path / "origin.git") as hosted:
        remote = (
            f'[remote "origin"]\nurl = {hosted.remote.path}\nfetch = +refs/heads/*:refs/remotes/origin/*\n'
        )
        repo.append(".git/config", remote)
        repo.write({".git/refs/remotes/origin/main": hosted.main + "\n"})
        yield hosted
