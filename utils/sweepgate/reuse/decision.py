"""Which sweep a merge reuses. The facts are gathered first, and the decision itself reads nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from sweepgate.core.git import Checkout
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.errors import NotFound
from sweepgate.core.github.records import ListedPage, Pull, WorkflowRun
from sweepgate.core.settings import Settings
from sweepgate.core.settings.sections import RepositorySettings, ReuseSettings
from sweepgate.reuse.authorization import Authorization
from sweepgate.reuse.sweep import SweepRun, foreign, is_result, unfit

_MOST_FAILED_RUNS = 5  # searched for partial results, which only improve a remedy


class Cause(StrEnum):
    NO_LABEL = "no-label"
    FORBIDDING_LABEL = "forbidding-label"
    CONFLICTING_LABELS = "conflicting-labels"
    NOT_AUTHORIZED = "not-authorized"
    ORPHANED_SOURCE = "orphaned-source"
    ARTIFACTS_EXPIRED = "artifacts-expired"
    NO_ARTIFACTS = "no-artifacts"
    NO_SOURCE = "no-source"


@dataclass(frozen=True)
class Rules:
    policy: ReuseSettings
    reusable_labels: tuple[str, ...]
    forbidding_labels: tuple[str, ...]
    primary_labels: tuple[str, ...]
    skip_sweep_marker: str

    @classmethod
    def of(cls, settings: Settings) -> "Rules":
        labels = settings[RepositorySettings]
        primary = labels.primary(tuple(labels.primary_labels))
        reusable = tuple(name for name, kind in primary.items() if kind.reusable)
        policy = settings[ReuseSettings]
        return cls(policy, reusable, labels.no_reuse_labels, tuple(primary), labels.skip_sweep_marker)


@dataclass(frozen=True)
class Facts:
    pull: Pull
    authorization: Authorization
    sweeps: Sequence[SweepRun]  # the pinned run alone, or the runs of the PR's branch
    pinned: int | None = None


@dataclass(frozen=True)
class Obstacle:
    cause: Cause
    labels: tuple[str, ...] = ()
    sweep: SweepRun | None = None


@dataclass(frozen=True)
class ReuseDecision:
    facts: Facts
    source: SweepRun | None  # the run that qualifies, even if a label or the comment is missing
    obstacles: tuple[Obstacle, ...]

    def obstacle(self, cause: Cause) -> Obstacle | None:
        return next((found for found in self.obstacles if found.cause is cause), None)


def decide(facts: Facts, rules: Rules) -> ReuseDecision:
    """The merge reuses `source` if there is no obstacle."""
    obstacles = label_obstacles(facts.pull, rules)
    if not facts.authorization:
        obstacles.append(Obstacle(Cause.NOT_AUTHORIZED))
    found = choose_source(facts, rules.policy)
    if isinstance(found, Obstacle):
        return ReuseDecision(facts, None, (*obstacles, found))
    return ReuseDecision(facts, found, tuple(obstacles))


def label_obstacles(pull: Pull, rules: Rules) -> list[Obstacle]:
    def present(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(name for name in names if name in pull.label_names)

    found = []
    if not present(rules.reusable_labels):
        found.append(Obstacle(Cause.NO_LABEL, present(rules.primary_labels)))
    elif len(primary := present(rules.primary_labels)) > 1 and not pull.merged:
        # The gate rejects these on a PR. After a merge, refusing would only lose the results.
        found.append(Obstacle(Cause.CONFLICTING_LABELS, primary))
    if forbidding := present(rules.forbidding_labels):
        found.append(Obstacle(Cause.FORBIDDING_LABEL, forbidding))
    return found


def choose_source(facts: Facts, policy: ReuseSettings) -> SweepRun | Obstacle:
    """The newest run that qualifies, or else what stops the one that comes closest."""
    pinned = facts.pinned is not None
    sweeps = sorted(facts.sweeps, key=lambda sweep: (sweep.run.created_at, sweep.run.id), reverse=True)
    fit = [sweep for sweep in sweeps if not unfit(sweep.run, facts.pull, policy, pinned=pinned)]
    own = [sweep for sweep in fit if sweep.in_pull or not foreign(sweep.run, facts.pull)]
    if with_results := [sweep for sweep in own if sweep.holds_results]:
        source = next((sweep for sweep in with_results if sweep.in_pull), None)
        return source or Obstacle(Cause.ORPHANED_SOURCE, sweep=with_results[0])
    if expired := [sweep for sweep in own if sweep.results]:
        return Obstacle(Cause.ARTIFACTS_EXPIRED, sweep=expired[0])
    # A failed sweep with results is not chosen, but it is worth naming: it can be pinned.
    pinnable = next((sweep for sweep in sweeps if sweep.holds_results and sweep.in_pull), None)
    if own:
        return Obstacle(Cause.NO_ARTIFACTS, sweep=pinnable or own[0])
    return Obstacle(Cause.NO_SOURCE, sweep=pinnable or next(iter(sweeps), None))


class PullSweeps:
    """The runs of one PR. Each run's artifacts are listed once, and only if it could be chosen."""

    def __init__(
        self, github: GitHub, pull: Pull, policy: ReuseSettings, checkout: Checkout | None = None
    ) -> None:
        self._github = github
        self.pull = pull
        self._policy = policy
        self._checkout = checkout
        self._examined: dict[int, SweepRun] = {}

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
    def runs(self) -> list[WorkflowRun]:
        """Those of the PR's branch, the newest first."""
        return self._github.runs(self._policy.workflow, event="pull_request", branch=self.pull.head.ref)

    def examine(self, run: WorkflowRun) -> SweepRun:
        if run.id not in self._examined:
            results = (found for found in self._github.artifacts(run.id) if is_result(found, self._policy))
            self._examined[run.id] = SweepRun(run, self._lists(run.head_sha), tuple(results))
        return self._examined[run.id]

    def _until_a_source(self) -> Iterator[SweepRun]:
        pull, policy = self.pull, self._policy
        own = [run for run in self.runs if not foreign(run, pull) or run.head_sha in self._commits]
        green = [run for run in own if not unfit(run, pull, policy, pinned=False)]
        failed = [run for run in own if run.failed and not unfit(run, pull, policy, pinned=True)]
        listed_first = sorted(green, key=lambda run: not self._lists(run.head_sha))
        for run in [*listed_first, *failed[:_MOST_FAILED_RUNS]]:
            yield (sweep := self.examine(run))
            if sweep.holds_results:
                break
        yield from (SweepRun(run, run.head_sha in self._commits) for run in own if not run.finished)

    @cached_property
    def _commits(self) -> ListedPage[str]:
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
