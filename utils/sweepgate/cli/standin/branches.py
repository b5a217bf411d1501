"""The stand-in's branches, and the events that pushes to them cause."""

from collections import deque
from collections.abc import Callable
from itertools import count
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from sweepgate.cli.standin.remote import NO_COMMIT, Files, Remote
from sweepgate.cli.standin.state import MAIN, WRITER, HubEvent, PullState, Push, SimulatedClock


class LoggedRequest(NamedTuple):
    operation: str  # a function of `routes`, or `push`
    target: str  # the URL's path, or the branch
    body: object = None


class Branches:
    def __init__(self, folder: Path, source: Path, *, main: str = "HEAD", name: str = "acme/bench") -> None:
        """Host the objects of the repository at `source`, with its commit `main` as the only branch."""
        self.name = name
        self.clock = SimulatedClock()
        self.remote = Remote(folder, source)
        self.pulls: dict[int, PullState] = {}
        self.pushes: list[Push] = []  # by anyone
        self.writes: list[LoggedRequest] = []  # what clients changed, in order: API writes and git pushes
        self.on_event: Callable[[HubEvent], None] = lambda event: None
        self.ids = count(1001)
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
                    self.writes.append(LoggedRequest("push", branch, sha))
                    self._moved(branch, sha, WRITER)
                    self._deliver()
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

    def rebase(self, branch: str, message: str = "Change, rebased") -> str:
        """Force-push the branch's change as one new commit on main, which orphans its old commits."""
        tree = self.remote.merged_tree(self.main, self._tips[branch])
        if tree is None:
            raise ValueError(f"{branch} conflicts with main: push the resolved files with onto='main'.")
        return self.set_branch(branch, self.remote.commit(self.main, {}, message, self.clock.stamp(), tree))

    def set_branch(self, branch: str, sha: str, *, by: str = WRITER) -> str:
        self.settle()
        self.remote.set_ref(f"refs/heads/{branch}", sha)
        self._moved(branch, sha, by)
        self.settle()
        return sha

    def emit(self, event: HubEvent) -> None:
        self._events.append(event)
        self.settle()

    def _deliver(self) -> None:
        while self._events:
            self.on_event(self._events.popleft())

    def _moved(self, branch: str, sha: str, by: str) -> None:
        before = self._tips.pop(branch, None)
        if sha == NO_COMMIT:
            return
        self._tips[branch] = sha
        now = self.clock.stamp()
        self.pushes.append(Push(branch, before, sha, now))
        if branch == MAIN:
            self._events.append(HubEvent("push", "", by, sha, before))
        for pull in self.pulls.values():
            if pull.branch == branch and not pull.closed_at:
                pull.head, pull.updated_at = sha, now
                self.remote.set_ref(f"refs/pull/{pull.number}/head", sha)
                self._events.append(HubEvent("pull_request", "synchronize", by, sha, before, pull))
