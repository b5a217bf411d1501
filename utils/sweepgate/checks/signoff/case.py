"""What a sign-off is judged on: the PR at one head, and the policy of the default branch.

Commits are fetched as objects. Nothing of the PR is checked out or run.
"""

from dataclasses import dataclass
from datetime import date

from sweepgate.core.change import Change
from sweepgate.core.git import Checkout
from sweepgate.core.github import clock
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.records import Pull
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import SignoffSettings
from sweepgate.reuse.origin import Origin
from sweepgate.reuse.procedure import ReusePolicy
from sweepgate.reuse.workspace import Workspace


@dataclass(frozen=True)
class SignoffCase:
    workspace: Workspace  # its `main` is the default branch
    pull: Pull
    policy: SignoffSettings
    change: Change

    @property
    def day(self) -> date:
        return (self.pull.merged_at or clock.now()).date()


def default_branch_workspace(github: GitHub, checkout: Checkout, pull: Pull) -> Workspace:
    """The working tree's settings are not read, since it may hold the PR."""
    name = pull.base.repo.default_branch if pull.base.repo else None
    tip = Origin(checkout).find_branch(name) if name and checkout.origin_url else None
    main = tip or checkout.commit(checkout.default_branch())
    return Workspace(checkout, github, main, ReusePolicy.of(load_settings(main)))


def fetch_change(workspace: Workspace, pull: Pull) -> Change:
    """Against the default branch, even for a stacked PR: all of it is on its way there."""
    checkout, head = workspace.checkout, workspace.head_of(pull)
    before = checkout.merge_base(workspace.main, head)
    if before.sha == head.sha:  # it was merged with its commits
        before = checkout.merge_base(workspace.origin.commit(pull.base.sha, "The PR's base"), head)
    return Change(workspace.main, before, head)
