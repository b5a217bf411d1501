"""What a sign-off is judged on: the PR at one head, and the policy of the default branch."""

from datetime import date
from functools import cached_property

from sweepgate.core.change import Change
from sweepgate.core.git import Checkout, Commit
from sweepgate.core.github import clock
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.records import Pull
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ReuseSettings, SignoffSettings
from sweepgate.reuse.workspace import Origin


class SignoffCase:
    """Commits are fetched as objects. Nothing of the PR is checked out or run."""

    def __init__(self, github: GitHub, checkout: Checkout, pull: Pull) -> None:
        self.github = github
        self.checkout = checkout
        self.pull = pull
        self._origin = Origin(checkout) if checkout.origin_url else None
        self.trunk = self._default_branch()
        self.policy = load_settings(self.trunk)[SignoffSettings]
        self.reuse_policy = load_settings(self.trunk)[ReuseSettings]

    @cached_property
    def change(self) -> Change:
        """Against the default branch, even for a stacked PR: all of it is on its way there."""
        head = self._commit(self.pull.head.sha, "The PR's head", f"refs/pull/{self.pull.number}/head")
        before = self.checkout.merge_base(self.trunk, head)
        if before.sha == head.sha:  # it was merged with its commits
            before = self.checkout.merge_base(self._commit(self.pull.base.sha, "The PR's base"), head)
        return Change(self.trunk, before, head)

    @cached_property
    def commits(self) -> list[str]:
        """The oldest first. GitHub's list stops at 250 and lags behind a push; then git answers."""
        listed = self.github.pull_commits(self.pull)
        if listed.complete and self.pull.head.sha in listed:
            return listed
        return self.checkout.git(
            "rev-list", "--reverse", f"{self.change.before.sha}..{self.pull.head.sha}"
        ).split()

    @property
    def day(self) -> date:
        return (self.pull.merged_at or clock.now()).date()

    def _default_branch(self) -> Commit:
        repository = self.pull.base.repo
        name = repository and repository.default_branch
        tip = self._origin.find_branch(name) if self._origin and name else None
        return tip or self.checkout.commit(self.checkout.default_branch())

    def _commit(self, sha: str, role: str, via: str | None = None) -> Commit:
        return self._origin.commit(sha, role, via) if self._origin else self.checkout.commit(sha)
