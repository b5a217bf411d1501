"""Gathers what the decision needs, with as few requests as will do."""

from collections.abc import Iterator
from functools import cached_property

from sweepgate.core.checkout import Checkout
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.errors import NotFound
from sweepgate.core.github.records import Listing, Pull, Run
from sweepgate.core.settings.reuse import ReuseSettings
from sweepgate.reuse.authorization import Authorization
from sweepgate.reuse.decision import Facts
from sweepgate.reuse.sweep import Sweep, foreign, is_result, unfit

_MOST_FAILED_RUNS = 5  # searched for partial results, which only improve a remedy


class PullSweeps:
    """The runs of one PR. Each run's artifacts are listed once, and only if it could be chosen."""

    def __init__(
        self, github: GitHub, pull: Pull, policy: ReuseSettings, checkout: Checkout | None = None
    ) -> None:
        self._github = github
        self.pull = pull
        self._policy = policy
        self._checkout = checkout
        self._examined: dict[int, Sweep] = {}

    def facts(self, authorization: Authorization, pinned: int | None = None) -> Facts:
        """`pinned` overrides the run that the authorization names."""
        pinned = pinned or authorization.pinned
        if pinned is None:
            found = {sweep.run.id: sweep for sweep in self._until_a_source()}
            return Facts(self.pull, authorization, list((found | self._examined).values()))
        try:
            sweeps = [self.examine(self._github.run(pinned))]
        except NotFound:
            sweeps = []
        return Facts(self.pull, authorization, sweeps, pinned)

    @cached_property
    def runs(self) -> list[Run]:
        """Those of the PR's branch, the newest first."""
        return self._github.runs(self._policy.workflow, event="pull_request", branch=self.pull.head.ref)

    def examine(self, run: Run) -> Sweep:
        if run.id not in self._examined:
            results = (found for found in self._github.artifacts(run.id) if is_result(found, self._policy))
            self._examined[run.id] = Sweep(run, self._lists(run.head_sha), tuple(results))
        return self._examined[run.id]

    def _until_a_source(self) -> Iterator[Sweep]:
        pull, policy = self.pull, self._policy
        own = [run for run in self.runs if not foreign(run, pull) or run.head_sha in self._commits]
        green = [run for run in own if not unfit(run, pull, policy, pinned=False)]
        failed = [run for run in own if run.failed and not unfit(run, pull, policy, pinned=True)]
        listed_first = sorted(green, key=lambda run: not self._lists(run.head_sha))
        for run in [*listed_first, *failed[:_MOST_FAILED_RUNS]]:
            yield (sweep := self.examine(run))
            if sweep.holds_results:
                break
        yield from (Sweep(run, run.head_sha in self._commits) for run in own if not run.finished)

    @cached_property
    def _commits(self) -> Listing[str]:
        return self._github.pull_commits(self.pull)

    def _lists(self, sha: str) -> bool:
        head = self.pull.head.sha
        if sha == head or sha in self._commits:
            return True
        if self._commits.complete and head in self._commits:
            return False
        # GitHub cuts the list at 250, and it lags behind a push.
        clone = self._checkout
        if clone and not clone.is_shallow and (tip := clone.find_commit(head)):
            commit = clone.find_commit(sha)
            return commit is not None and clone.is_ancestor(commit, tip)
        return self._github.is_ancestor(sha, head)
