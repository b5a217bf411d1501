"""A clone, its `origin` and the same repository on GitHub."""

from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from sweepgate.core.errors import CannotCheck
from sweepgate.core.git import Checkout, Commit
from sweepgate.core.github.client import GitHub, connect
from sweepgate.core.github.records import Pull, WorkflowRun
from sweepgate.core.repository_name import pull_url, repository_name
from sweepgate.core.revision import require_tree
from sweepgate.core.settings import SETTINGS_PATH, load_settings
from sweepgate.reuse.authorization import Authorization, read_authorization
from sweepgate.reuse.decision import PullSweeps
from sweepgate.reuse.origin import Origin
from sweepgate.reuse.procedure import ReusePolicy
from sweepgate.reuse.sweep import SweepRun

FOR_COMMITS = (2, 30)  # `rev-parse --end-of-options`, `fetch --no-write-fetch-head`
FOR_MERGES = (2, 38)  # `merge-tree --write-tree`


def require_git(checkout: Checkout, oldest: tuple[int, int]) -> None:
    """An older git fails later, in ways that look like a missing commit."""
    found = checkout.repo.git.version_info
    if found < oldest:
        message = f"This task needs git {_dotted(oldest)} or later, and git here is {_dotted(found)}."
        raise CannotCheck(message, fix="Put a newer git on PATH: https://git-scm.com/downloads")


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


@dataclass
class Workspace:
    checkout: Checkout
    github: GitHub
    main: Commit
    policy: ReusePolicy  # takes on main's procedure

    def __post_init__(self) -> None:
        self.policy = self.policy.at(self.main)

    def as_of(self, merge: Commit) -> "Workspace":
        """As it was at a commit on main, and so with the procedure of that merge."""
        return Workspace(self.checkout, self.github, merge, self.policy)

    @property
    def origin(self) -> Origin:
        return Origin(self.checkout)

    def refresh_main(self) -> bool:
        """Bring `main` up to date with `origin`. True if it had moved."""
        seen, self.main = self.main, self.origin.branch(self.policy.branch)
        self.policy = self.policy.at(self.main)
        return self.main.sha != seen.sha

    def sweeps(self, pull: Pull) -> PullSweeps:
        return PullSweeps(self.github, pull, self.policy, self.checkout)

    def read_authorization(self, number: int, *, until: datetime | None = None) -> Authorization:
        return read_authorization(self.github, number, self.policy, until=until)

    def current_pull(self, number: int) -> Pull:
        """The PR with the head that `origin` has now. After a push, GitHub shows the old one for a while."""
        pull = self.github.pull(number)
        tip = None if pull.state != "open" or pull.from_fork else self.origin.find_branch(pull.head.ref)
        return pushed(pull, tip) if tip else pull

    def sweep_runs_on(self, sha: str) -> list[WorkflowRun]:
        """The sweep workflow's runs for a PR's commit, the newest first."""
        listed = self.github.runs(self.policy.workflow, event="pull_request", head_sha=sha)
        return [run for run in listed if run.workflow == self.policy.workflow]

    def pull_url(self, number: int | str) -> str:
        return pull_url(self.github.repository, number)

    def find_head(self, pull: Pull) -> Commit | None:
        return self.origin.find_commit(pull.head.sha, via=_head_ref(pull))

    def head_of(self, pull: Pull) -> Commit:
        role = f"The head of PR {pull.number}"
        return self.origin.commit(pull.head.sha, role, via=_head_ref(pull))

    def swept_commit(self, sweep: SweepRun, pull: Pull) -> Commit:
        role = f"The commit that run {sweep.run.id} swept"
        fix = "If GitHub has purged it, fetch it from a clone that still has it, or sweep again."
        return self.origin.commit(sweep.sha, role, via=_head_ref(pull), fix=fix)


def open_workspace(checkout: Checkout, repository: str | None = None) -> Workspace:
    """With the clone's own settings if it has any, else with main's."""
    github = connect(repository_name(checkout, repository))
    if not checkout.origin_url:
        fix = "Add it with `git remote add origin <url>`."
        raise CannotCheck("This clone has no remote named `origin`.", fix=fix)
    local = checkout.find_commit("HEAD") if checkout.repo.bare else checkout.working_tree()
    policy = ReusePolicy.of(load_settings(local))
    main = Origin(checkout).branch(policy.branch)
    require_tree(main)
    checkout.subjects = [main]
    if not (local and local.exists(SETTINGS_PATH)):
        policy = ReusePolicy.of(load_settings(main))
    return Workspace(checkout, github, main, policy)


def _head_ref(pull: Pull) -> str:
    return f"refs/pull/{pull.number}/head"


def pushed(pull: Pull, head: Commit) -> Pull:
    """The PR after our push, which GitHub takes a moment to see."""
    return replace(pull, head=replace(pull.head, sha=head.sha))
