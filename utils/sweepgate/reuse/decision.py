"""Which sweep of a PR is the source of its results, and what stands in the way of reusing it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import cache

from sweepgate.core.git import Checkout
from sweepgate.core.github.client import MOST_COMMITS, GitHub
from sweepgate.core.github.errors import NotFound
from sweepgate.core.github.records import Pull, WorkflowRun
from sweepgate.reuse.authorization import Authorization
from sweepgate.reuse.procedure import ReusePolicy
from sweepgate.reuse.sweep import (
    SweepRun,
    read_fork_dispatch,
    why_elsewhere,
    why_foreign,
    why_not_ended,
    why_unusable,
)

_MOST_FAILED_RUNS = 5  # searched for partial results while the PR is open; each costs a request


class Cause(StrEnum):
    """Why a PR's results would not land, or did not."""

    NO_LABEL = "no-label"
    FORBIDDING_LABEL = "forbidding-label"
    CONFLICTING_LABELS = "conflicting-labels"
    NOT_AUTHORIZED = "not-authorized"
    ORPHANED_SOURCE = "orphaned-source"
    TOO_MANY_COMMITS = "too-many-commits"
    ARTIFACTS_EXPIRED = "artifacts-expired"
    NO_ARTIFACTS = "no-artifacts"
    NO_SOURCE = "no-source"
    # The push run never looks for the rest. Only `status`, `merge` and `recover` can find them in time.
    EXECUTION_CHANGED = "execution-changed"
    ARTIFACTS_REJECTED = "artifacts-rejected"
    BAD_CHANGELOG = "bad-changelog"
    CONFLICT = "conflict"
    CHANGELOG_CONFLICT = "changelog-conflict"
    SKIP_MARKER = "skip-marker"


@dataclass(frozen=True)
class Obstacle:
    cause: Cause
    labels: tuple[str, ...] = ()
    pinned: int | None = None  # the run that was asked for
    closest: SweepRun | None = None  # the run that comes closest to being the source
    flaw: str | None = None  # why it is none; finishes the sentence "It ..."
    partial: SweepRun | None = None  # a failed run with results, which a person may pin


@dataclass(frozen=True)
class ReuseDecision:
    """A merge reuses `sweep` if there is no obstacle."""

    pull: Pull
    authorization: Authorization
    sweep: SweepRun | None  # also if it is orphaned, or a label or the comment is missing
    obstacles: tuple[Obstacle, ...]  # if one concerns the run, it is the last

    @property
    def source(self) -> SweepRun | None:
        """The sweep, unless the resolver would miss it among the PR's commits."""
        missed = self.obstacle(Cause.ORPHANED_SOURCE) or self.obstacle(Cause.TOO_MANY_COMMITS)
        return None if missed else self.sweep

    def obstacle(self, cause: Cause) -> Obstacle | None:
        return next((found for found in self.obstacles if found.cause is cause), None)


def label_obstacles(pull: Pull, policy: ReusePolicy) -> list[Obstacle]:
    def present(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(name for name in names if name in pull.label_names)

    found, primary = [], present(policy.primary_labels)
    if not (policy.procedure.by_pin or present(policy.reusable_labels)):
        found.append(Obstacle(Cause.NO_LABEL, primary))
    elif len(primary) > 1 and not pull.merged:
        # The gate rejects these on a PR. After a merge, refusing would only lose the results.
        found.append(Obstacle(Cause.CONFLICTING_LABELS, primary))
    if forbidding := present(policy.forbidding_labels):
        found.append(Obstacle(Cause.FORBIDDING_LABEL, forbidding))
    return found


class PullSweeps:
    """The runs of one PR. Each run's artifacts are listed once, and only if it could be chosen.

    A merge can reuse only a commit that the PR lists, so those go first, and being listed is enough to make
    a run the PR's own: that is how a carrier works. A recovery brings its own carrier, so an orphan serves as
    well, but the run must have been started by this very PR. In the pin procedure, a pinned run may be any.
    """

    def __init__(
        self, github: GitHub, pull: Pull, policy: ReusePolicy, checkout: Checkout | None = None
    ) -> None:
        self._github = github
        self.pull = pull
        self._policy = policy
        self._checkout = checkout
        self._examined: dict[int, SweepRun] = {}
        self._read_commits = cache(lambda: github.pull_commits(pull))
        self.list_runs = cache(
            lambda: github.runs(policy.workflow, event="pull_request", branch=pull.head.ref)
        )

    def decide(self, authorization: Authorization, pinned: int | None = None) -> ReuseDecision:
        """What the push run decides after a merge. `pinned` overrides the run that is authorized."""
        obstacles = label_obstacles(self.pull, self._policy)
        if not authorization:
            obstacles.append(Obstacle(Cause.NOT_AUTHORIZED))
        run_id = pinned or authorization.pinned
        any_run = bool(run_id) and self._policy.procedure.by_pin
        if run_id:
            chosen = self._choose_pinned(run_id, recovering=False, any_run=any_run)
        else:
            chosen = self._choose_newest(recovering=False)
        if isinstance(chosen, Obstacle):
            return ReuseDecision(self.pull, authorization, None, (*obstacles, chosen))
        if not any_run and not self._resolver_finds(chosen.sha):
            cause = Cause.TOO_MANY_COMMITS if chosen.in_pull else Cause.ORPHANED_SOURCE
            obstacles.append(Obstacle(cause, closest=chosen))
        return ReuseDecision(self.pull, authorization, chosen, tuple(obstacles))

    def to_recover(self, authorization: Authorization, named: int | None = None) -> SweepRun | Obstacle:
        """The named run; else the run that the PR pinned, if it will do; else the newest successful one."""
        by_pin = self._policy.procedure.by_pin
        if named:
            any_run = by_pin and named == authorization.pinned
            return self._check_pinned(self._github.run(named), recovering=True, any_run=any_run)
        if authorization.pinned:
            pinned = self._choose_pinned(authorization.pinned, recovering=True, any_run=by_pin)
            if isinstance(pinned, SweepRun):
                return pinned
        return self._choose_newest(recovering=True)

    def outside_pin(self, authorization: Authorization) -> SweepRun | None:
        """The pinned run, if it is not the PR's own. One request tells that of most."""
        try:
            run = self._github.run(authorization.pinned) if authorization.pinned else None
        except NotFound:
            return None
        if run is None or not why_foreign(run, self.pull):
            return None
        chosen = self._check_pinned(run, recovering=True, any_run=True)
        sweep = chosen.closest if isinstance(chosen, Obstacle) else chosen
        return sweep if sweep and sweep.foreign and not sweep.in_pull else None

    def _choose_pinned(self, run_id: int, *, recovering: bool, any_run: bool) -> SweepRun | Obstacle:
        known = self._examined.get(run_id)
        try:
            run = known.run if known else self._github.run(run_id)
        except NotFound:
            return Obstacle(Cause.NO_SOURCE, pinned=run_id)
        return self._check_pinned(run, recovering=recovering, any_run=any_run)

    def _check_pinned(self, run: WorkflowRun, *, recovering: bool, any_run: bool) -> SweepRun | Obstacle:
        sweep, policy = self._examine(run), self._policy
        if policy.procedure.by_pin and run.workflow == policy.fork_workflow:
            sweep, flaw = self._as_fork_dispatch(sweep)
        else:
            flaw = why_unusable(run, policy, may_have_failed=True)
        if flaw is None and not any_run:
            flaw = why_elsewhere(run, self.pull) if sweep.in_pull and not recovering else sweep.foreign
        if flaw:
            return Obstacle(Cause.NO_SOURCE, pinned=run.id, closest=sweep, flaw=flaw)
        if sweep.holds_results:
            return replace(sweep, pinned=True)
        cause = Cause.ARTIFACTS_EXPIRED if sweep.results else Cause.NO_ARTIFACTS
        return Obstacle(cause, pinned=run.id, closest=sweep)

    def _as_fork_dispatch(self, sweep: SweepRun) -> tuple[SweepRun, str | None]:
        """The sweep with the commit that it really ran, and why it is no source."""
        if flaw := why_not_ended(sweep.run, may_have_failed=True):
            return sweep, flaw
        dispatch = read_fork_dispatch(self._github, sweep.uploads)
        if dispatch is None:
            return sweep, "does not record which PR and commit it ran"
        foreign = None if dispatch.pr_number == self.pull.number else f"swept PR {dispatch.pr_number}"
        in_pull = self._lists(dispatch.head_sha)
        flaw = "was no full sweep" if dispatch.evals_only or dispatch.agentx_fast else None
        return replace(sweep, sha=dispatch.merge_sha, in_pull=in_pull, foreign=foreign), flaw

    def _choose_newest(self, *, recovering: bool) -> SweepRun | Obstacle:
        """The newest successful run with results, or else what stops the one that comes closest."""
        pull, policy = self.pull, self._policy
        own = [
            run
            for run in self.list_runs()
            if not why_foreign(run, pull) or (not recovering and run.head_sha in self._read_commits())
        ]
        pinnable = [
            run
            for run in own
            if not (why_elsewhere(run, pull) or why_unusable(run, policy, may_have_failed=True))
        ]
        green = [run for run in pinnable if run.succeeded]
        if not recovering:
            green.sort(key=lambda run: not self._resolver_finds(run.head_sha))
        if source := self._first_with_results(green):
            return source

        failed = [run for run in pinnable if not run.succeeded]
        partial = self._first_with_results(failed if recovering else failed[:_MOST_FAILED_RUNS])
        if expired := [sweep for sweep in map(self._examine, green) if sweep.results]:
            return Obstacle(Cause.ARTIFACTS_EXPIRED, closest=expired[0], partial=partial)
        if green:
            return Obstacle(Cause.NO_ARTIFACTS, partial=partial)
        if not own:
            return Obstacle(Cause.NO_SOURCE)
        closest = partial or self._examine(own[0])
        flaw = why_elsewhere(closest.run, pull) or why_unusable(closest.run, policy, may_have_failed=False)
        return Obstacle(Cause.NO_SOURCE, closest=closest, flaw=flaw, partial=partial)

    def _first_with_results(self, runs: Sequence[WorkflowRun]) -> SweepRun | None:
        return next((sweep for sweep in map(self._examine, runs) if sweep.holds_results), None)

    def _examine(self, run: WorkflowRun) -> SweepRun:
        if run.id not in self._examined:
            uploads = tuple(self._github.artifacts(run.id))
            results = tuple(
                artifact
                for artifact in uploads
                if any(fnmatchcase(artifact.name, pattern) for pattern in self._policy.result_artifacts)
            )
            in_pull, foreign = self._lists(run.head_sha), why_foreign(run, self.pull)
            self._examined[run.id] = SweepRun(run, run.head_sha, in_pull, foreign, uploads, results)
        return self._examined[run.id]

    def _resolver_finds(self, sha: str) -> bool:
        """InferenceX's resolver takes GitHub's list of commits for the whole PR, even when it is cut."""
        if not self._policy.procedure.own_resolver and len(self._read_commits()) >= MOST_COMMITS:
            return sha in self._read_commits()
        return self._lists(sha)

    def _lists(self, sha: str) -> bool:
        head = self.pull.head.sha
        if sha == head or sha in self._read_commits():
            return True
        if self._read_commits().complete and head in self._read_commits():
            return False
        # GitHub cuts the list at 250, and it lags behind a push.
        clone = self._checkout
        if clone and not clone.is_shallow and (tip := clone.find_commit(head)):
            commit = clone.find_commit(sha)
            return commit is not None and clone.is_ancestor(commit, tip)
        return self._github.is_ancestor(sha, head)
