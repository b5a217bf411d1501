"""What people do on GitHub, under GitHub's rules. The API's routes and the tests both call it."""

from collections import deque
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from threading import Lock
from typing import Any

from sweepgate.cli.standin.remote import NO_COMMIT, Files, Remote
from sweepgate.cli.standin.runs import Runs
from sweepgate.cli.standin.state import (
    ADMIN,
    BOT,
    MAIN,
    WRITER,
    CommentState,
    Denied,
    HubEvent,
    PullState,
    SimulatedClock,
)

_LONGEST_COMMENT = 65_536


class Hub:
    def __init__(self, folder: Path, source: Path, *, main: str = "HEAD", name: str = "acme/bench") -> None:
        """Host the objects of the repository at `source`, with its commit `main` as the only branch."""
        self.name = name
        self.clock = SimulatedClock()
        self.remote = Remote(folder, source)
        self.pulls: dict[int, PullState] = {}
        self.on_event: Callable[[HubEvent], None] = lambda event: None
        self.ids = count(1001)
        self.runs = Runs(self.name, self.clock, self.ids)
        self.roles = {ADMIN: "admin", WRITER: "write"}  # anyone else may read
        self.associations: dict[str, str] = {}  # by default MEMBER with a role, else NONE
        self.private_members: set[str] = set()  # only other members see that they are members
        self.statuses: dict[str, dict[str, dict[str, Any]]] = {}  # by commit, then by context
        self.neighbours = {f"{name}-app".casefold()}  # other repositories, which have only runs
        self.protected = False  # branch policy blocks every merge but an admin's
        self.index_lag = 0.0  # seconds until a squash commit is known to belong to its PR
        self._events: deque[HubEvent] = deque()
        self._settling = Lock()
        source_folder = source / ".git" if (source / ".git").is_dir() else source
        self._tips = {
            MAIN: self.remote.git("--git-dir", str(source_folder), "rev-parse", f"{main}^{{commit}}")
        }
        self.remote.set_ref(f"refs/heads/{MAIN}", self._tips[MAIN])

    def settle(self) -> None:
        """Catch up with what clones have pushed, and act on every event so far."""
        if not self._settling.acquire(blocking=False):
            return  # a workflow that an event started is calling back
        try:
            for branch, sha in self.remote.new_pushes():
                if sha != self._tips.get(branch, NO_COMMIT):
                    self._receive_push(branch, sha)
            self._deliver()
        finally:
            self._settling.release()

    @property
    def in_workflow(self) -> bool:
        """Whether an event is being acted on. Clients wait meanwhile, so any request is a workflow's."""
        return self._settling.locked()

    def tip(self, branch: str = MAIN) -> str | None:
        self.settle()
        return self._tips.get(branch)

    @property
    def main(self) -> str:
        self.settle()
        return self._tips[MAIN]

    def read(self, path: str, ref: str = MAIN) -> str:
        """A file of a branch or commit."""
        return self.remote.checkout.commit(self.tip(ref) or ref).text(path) or ""

    def push(self, branch: str, files: Files, message: str = "Change", *, onto: str | None = None) -> str:
        """Someone else pushes a commit. A new branch starts from main; `onto` may force the push."""
        parent = (self.tip(onto) or onto) if onto else (self.tip(branch) or self.main)
        return self.set_branch(branch, self.remote.commit(parent, files, message, self.clock.stamp()))

    def set_branch(self, branch: str, sha: str, *, by: str = WRITER) -> str:
        self.settle()
        self.remote.set_ref(f"refs/heads/{branch}", sha)
        self._moved(branch, sha, by)
        self.settle()
        return sha

    def emit(self, event: HubEvent) -> None:
        self._events.append(event)
        self.settle()

    def pull(self, number: int) -> PullState:
        self.settle()
        if number not in self.pulls:
            raise Denied(404, "Not Found")
        return self.pulls[number]

    def base_of(self, pull: PullState) -> str:
        return pull.base_at_merge or self.main

    def may_write(self, login: str) -> bool:
        return login == BOT or self.roles.get(login) in ("admin", "maintain", "write")

    def association(self, login: str | None, viewer: str) -> str:
        if login in self.private_members and viewer not in self.roles:
            return "CONTRIBUTOR"
        return self.associations.get(login or "", "MEMBER" if login in self.roles else "NONE")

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

    def add_pull(self, branch: str, head: str, **fields: Any) -> PullState:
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
            pull.updated_at = self.clock.stamp()
            self.emit(HubEvent("pull_request", "labeled", by, pull.head, pull=pull, label=name))

    def comment(
        self, number: int, body: str, *, by: str | None = ADMIN, inline: bool = False
    ) -> CommentState:
        if len(body) > _LONGEST_COMMENT:
            raise Denied(422, f"Body is too long (maximum is {_LONGEST_COMMENT} characters)")
        pull = self.pull(number)
        return self._remark(pull, pull.inline_comments if inline else pull.comments, body, by)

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

    def _receive_push(self, branch: str, sha: str) -> None:
        self._moved(branch, sha, WRITER)
        self._deliver()

    def _deliver(self) -> None:
        while self._events:
            self.on_event(self._events.popleft())

    def _moved(self, branch: str, sha: str, by: str) -> None:
        before = self._tips.pop(branch, None)
        if sha == NO_COMMIT:
            return
        self._tips[branch] = sha
        now = self.clock.stamp()
        if branch == MAIN:
            self._events.append(HubEvent("push", "", by, sha, before))
        for pull in self.pulls.values():
            if pull.branch == branch and not pull.closed_at:
                pull.head, pull.updated_at = sha, now
                self.remote.set_ref(f"refs/pull/{pull.number}/head", sha)
                self._events.append(HubEvent("pull_request", "synchronize", by, sha, before, pull))

    def _remark(self, pull: PullState, thread: list[CommentState], body: str, by: str | None) -> CommentState:
        now = pull.updated_at = self.clock.stamp()
        thread.append(CommentState(next(self.ids), by, body, now, now, pull.head))
        return thread[-1]
