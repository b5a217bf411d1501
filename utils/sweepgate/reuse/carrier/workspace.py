"""A clone, its `origin` and the same repository on GitHub."""

from datetime import datetime

from msgspec.structs import replace

from sweepgate.core.checkout import Checkout
from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, error
from sweepgate.core.git_revisions import Commit
from sweepgate.core.github.client import connect
from sweepgate.core.github.records import Pull
from sweepgate.core.repository_name import pull_url, repository_name
from sweepgate.core.settings import SETTINGS_PATH, load_settings
from sweepgate.reuse.authorization import Authorization, read_authorization
from sweepgate.reuse.carrier.origin import Origin
from sweepgate.reuse.decision import Rules
from sweepgate.reuse.facts import PullSweeps
from sweepgate.reuse.sweep import Sweep

_RESOLVER = "utils/find_reusable_sweep_run.py"


class Workspace:
    def __init__(self, checkout: Checkout, repository: str | None = None) -> None:
        self.checkout = checkout
        self.github = connect(repository_name(checkout, repository))
        self.origin = Origin(checkout)
        local = checkout.find_commit("HEAD") if checkout.repo.bare else checkout.working_tree()
        self.rules = Rules.of(load_settings(local))
        self.main = self.origin.branch(self.rules.policy.branch)
        if not (local and local.exists(SETTINGS_PATH)):
            self.rules = Rules.of(load_settings(self.main))
        self.policy = self.rules.policy

    def main_moved(self) -> bool:
        """Look at `origin` again, and bring `main` up to date."""
        seen, self.main = self.main, self.origin.branch(self.policy.branch)
        return self.main.sha != seen.sha

    def sweeps(self, pull: Pull) -> PullSweeps:
        return PullSweeps(self.github, pull, self.policy, self.checkout)

    def authorization(self, number: int, *, until: datetime | None = None) -> Authorization:
        return read_authorization(self.github, number, self.policy, until=until)

    def ignored_by_workflow(self, authorization: Authorization) -> Finding | None:
        """InferenceX's own resolver goes by association, which hides a private member's write permission."""
        comment, script = authorization.comment, self.main.read(_RESOLVER)
        if not comment or comment.author_association in (None, *self.policy.trusted_associations):
            return None
        if script is None or b"sweepgate" in script:
            return None
        message = (
            f"Main's {_RESOLVER} would ignore comment {comment.id} and start a sweep: "
            f"GitHub shows {comment.author} as {comment.author_association}."
        )
        fix = "Make that membership public, or have a public member or a collaborator post the command."
        return error("reuse-command", message, fix=fix)

    def require_no_sweep_on_push(self, number: int) -> None:
        if ignored := self.ignored_by_workflow(self.authorization(number)):
            raise Refused.of([ignored])

    def pull_url(self, number: int | str) -> str:
        return pull_url(self.github.repository, number)

    def find_head(self, pull: Pull) -> Commit | None:
        return self.origin.find_commit(pull.head.sha, via=_head_ref(pull))

    def head_of(self, pull: Pull) -> Commit:
        role = f"The head of PR {pull.number}"
        return self.origin.commit(pull.head.sha, role, via=_head_ref(pull))

    def swept_commit(self, sweep: Sweep, pull: Pull) -> Commit:
        role = f"The commit that run {sweep.run.id} swept"
        fix = "If GitHub has purged it, fetch it from a clone that still has it, or sweep again."
        return self.origin.commit(sweep.run.head_sha, role, via=_head_ref(pull), fix=fix)


def _head_ref(pull: Pull) -> str:
    return f"refs/pull/{pull.number}/head"


def pushed(pull: Pull, head: Commit) -> Pull:
    """The PR after our push, which GitHub takes a moment to see."""
    return replace(pull, head=replace(pull.head, sha=head.sha))
