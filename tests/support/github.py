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

import os
from contextlib import contextmanager
from unittest import mock

import pytest

from sweepgate.cli.standin.server import StandIn
from sweepgate.cli.standin.state import ADMIN, HubEvent
from sweepgate.core.settings import SETTINGS_PATH
from tests.support import samples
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


class Hosted(StandIn):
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
        from tests.support.actions import Actions

        if self.read(samples.MASTER_PATH) and not self.read(SETTINGS_PATH):
            self.push(
                "main", {SETTINGS_PATH: "names: {models: {tiny: Tiny}}\n"}, "Let the ingest know the model"
            )
        return Actions(self, self.remote.path.with_name("results.db"), *names, **how)

    def comment(self, number, body, *, by=ADMIN, inline=False):
        remark, pull = super().comment(number, body, by=by, inline=inline), self.pulls[number]
        said = {"comment": {"body": body}}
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
def github(repo, tmp_path):
    with hosting(repo.path, tmp_path / "origin.git") as hosted:
        remote = (
            f'[remote "origin"]\nurl = {hosted.remote.path}\nfetch = +refs/heads/*:refs/remotes/origin/*\n'
        )
        repo.append(".git/config", remote)
        repo.write({".git/refs/remotes/origin/main": hosted.main + "\n"})
        yield hosted
