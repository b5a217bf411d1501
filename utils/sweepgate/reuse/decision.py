"""The decision: from gathered facts to a source, or to the named obstacles. It reads nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from sweepgate.core.github.records import Pull
from sweepgate.core.settings import Settings
from sweepgate.core.settings.repository import RepositorySettings
from sweepgate.core.settings.reuse import ReuseSettings
from sweepgate.reuse.authorization import Authorization
from sweepgate.reuse.sweep import Sweep, foreign, unfit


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
    sweeps: Sequence[Sweep]  # the pinned run alone, or the runs of the PR's branch
    pinned: int | None = None


@dataclass(frozen=True)
class Obstacle:
    cause: Cause
    labels: tuple[str, ...] = ()
    sweep: Sweep | None = None


@dataclass(frozen=True)
class Decision:
    facts: Facts
    source: Sweep | None  # the run that qualifies, even if a label or the comment is missing
    obstacles: tuple[Obstacle, ...]

    def obstacle(self, cause: Cause) -> Obstacle | None:
        return next((found for found in self.obstacles if found.cause is cause), None)


def decide(facts: Facts, rules: Rules) -> Decision:
    """The merge reuses `source` if there is no obstacle."""
    obstacles = label_obstacles(facts.pull, rules)
    if not facts.authorization:
        obstacles.append(Obstacle(Cause.NOT_AUTHORIZED))
    found = choose_source(facts, rules.policy)
    if isinstance(found, Obstacle):
        return Decision(facts, None, (*obstacles, found))
    return Decision(facts, found, tuple(obstacles))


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


def choose_source(facts: Facts, policy: ReuseSettings) -> Sweep | Obstacle:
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
