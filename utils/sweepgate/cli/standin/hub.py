"""What people do on GitHub, under GitHub's rules. The API's routes and the tests both call it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sweepgate.cli.standin.branches import Branches
from sweepgate.cli.standin.runs import Runs
from sweepgate.cli.standin.state import ADMIN, BOT, MAIN, WRITER, Denied, HubEvent, PullState, Remark

_LONGEST_COMMENT = 65_536


class Hub(Branches):
    def __init__(self, folder: Path, source: Path, *, main: str = "HEAD", name: str = "acme/bench") -> None:
        super().__init__(folder, source, main=main, name=name)
        self.runs = Runs(self.name, self.clock, self.ids)
        self.roles = {ADMIN: "admin", WRITER: "write"}  # anyone else may read
        self.associations: dict[str, str] = {}  # by default MEMBER with a role, else NONE
        self.teams: dict[str, list[str]] = {}  # `organization/team`: logins
        self.statuses: dict[str, dict[str, dict[str, Any]]] = {}  # by commit, then by context
        self.neighbours = {f"{name}-app".casefold()}  # other repositories, which have only runs
        self.protected = False  # branch policy blocks every merge but an admin's
        self.index_lag = 0.0  # seconds until a squash commit is known to belong to its PR

    def pull(self, number: int) -> PullState:
        self.settle()
        if number not in self.pulls:
            raise Denied(404, "Not Found")
        return self.pulls[number]

    def base_of(self, pull: PullState) -> str:
        return pull.base_at_merge or self.main

    def may_write(self, login: str) -> bool:
        return login == BOT or self.roles.get(login) in ("admin", "maintain", "write")

    def open_pull(
        self,
        branch: str,
        title: str = "Change",
        *,
        labels: Iterable[str] = (),
        by: str = WRITER,
        **fields: Any,
    ) -> PullState:
        """`fields` are those of `PullState`, such as `number`, `body`, `draft` or `fork`."""
        head = self.tip(branch)
        if head is None or self.remote.is_ancestor(head, self.main):
            raise Denied(422, f"No commits between {MAIN} and {branch}")
        if any(pull.branch == branch and not pull.closed_at for pull in self.pulls.values()):
            raise Denied(422, f"A pull request already exists for {branch}.")
        pull = self.add_pull(branch, head, title=title, author=by, **fields)
        self.emit(HubEvent("pull_request", "opened", by, head, pull=pull))
        for name in labels:
            self.label(pull.number, name, by=by)
        return pull

    def add_pull(self, branch: str, head: str, *, merged_as: str | None = None, **fields: Any) -> PullState:
        """Record a PR over existing commits, and start nothing. `fields` are those of `PullState`."""
        now = self.clock.stamp()
        usual: dict[str, Any] = {
            "number": max(self.pulls, default=100) + 1,
            "title": "Change",
            "author": WRITER,
        }
        fields = usual | {"created_at": now, "updated_at": now} | fields
        pull = PullState(branch=branch, head=head, **fields)
        self.pulls[pull.number] = pull
        self.remote.set_ref(f"refs/pull/{pull.number}/head", head)
        if merged_as:
            self.record_merge(pull.number, merged_as)
        return pull

    def record_merge(self, number: int, sha: str) -> None:
        """Mark a PR as merged, now, by an existing commit."""
        pull = self.close(number)
        pull.merge_commit, pull.base_at_merge = sha, self.remote.ask("rev-parse", f"{sha}^")

    def close(self, number: int) -> PullState:
        pull = self.pull(number)
        pull.closed_at = pull.updated_at = self.clock.stamp()
        return pull

    def label(self, number: int, name: str, *, by: str = WRITER) -> None:
        pull = self.pull(number)
        if name not in pull.labels:
            pull.labels.append(name)
            self._relabelled(pull, "labeled", name, by)

    def unlabel(self, number: int, name: str, *, by: str = WRITER) -> None:
        pull = self.pull(number)
        if name not in pull.labels:
            raise Denied(404, "Label does not exist")
        pull.labels.remove(name)
        self._relabelled(pull, "unlabeled", name, by)

    def comment(self, number: int, body: str, *, by: str | None = ADMIN, inline: bool = False) -> Remark:
        if len(body) > _LONGEST_COMMENT:
            raise Denied(422, f"Body is too long (maximum is {_LONGEST_COMMENT} characters)")
        pull = self.pull(number)
        return self._remark(pull, pull.inline_comments if inline else pull.comments, body, by)

    def review(self, number: int, body: str = "", *, state: str = "APPROVED", by: str = ADMIN) -> Remark:
        pull = self.pull(number)
        review = self._remark(pull, pull.reviews, body, by)
        review.state = state
        return review

    def set_status(self, sha: str, context: str, state: str, **details: str | None) -> None:
        self.statuses.setdefault(sha, {})[context] = {"context": context, "state": state, **details}

    def merge(
        self, number: int, title: str | None = None, message: str | None = None, *, by: str = ADMIN
    ) -> str:
        """Squash-merge. As on GitHub, the default message quotes the PR's commits."""
        pull, base = self.pull(number), self.main
        tree = self.remote.merged_tree(base, pull.head)
        if pull.closed_at or pull.draft or tree is None:
            raise Denied(405, "Pull Request is not mergeable")
        if self.protected and self.roles.get(by) != "admin":
            raise Denied(405, "At least 1 approving review is required by reviewers with write access.")
        if message is None:
            message = "\n\n".join(f"* {text}" for _, text in self.remote.commits(base, pull.head))
        text = f"{title or f'{pull.title} (#{number})'}\n\n{message}".strip()
        sha = self.remote.commit(base, {}, text, self.clock.stamp(), tree)
        self.record_merge(number, sha)
        return self.set_branch(MAIN, sha, by=by)

    def _remark(self, pull: PullState, thread: list[Remark], body: str, by: str | None) -> Remark:
        now = pull.updated_at = self.clock.stamp()
        thread.append(Remark(next(self.ids), by, body, now, now, pull.head))
        return thread[-1]

    def _relabelled(self, pull: PullState, action: str, name: str, by: str) -> None:
        pull.updated_at = self.clock.stamp()
        self.emit(HubEvent("pull_request", action, by, pull.head, pull=pull, label=name))
