"""What the sweep workflow asks on each event: skip this PR's sweep? reuse which run for this push?"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice

from sweepgate.core.errors import CannotCheck, Refused
from sweepgate.core.findings import Finding, error
from sweepgate.core.git import Checkout
from sweepgate.core.github import clock
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.errors import NotFound
from sweepgate.core.github.links import run_url
from sweepgate.core.github.records import Pull
from sweepgate.core.wording import listing
from sweepgate.reuse.authorization import read_authorization
from sweepgate.reuse.commits import commit_message, pull_in_subject
from sweepgate.reuse.decision import PullSweeps
from sweepgate.reuse.messages import describe, partial_coverage
from sweepgate.reuse.procedure import ReusePolicy

_INDEX_LAG_SECONDS = 15
_LATEST_CLOSED = 100  # one page
_SOURCE_FIELDS = ("run-id", "run-attempt", "run-url", "pr-number", "head-sha")


@dataclass(frozen=True)
class ResolverEvent:
    name: str
    ref: str
    sha: str
    action: str | None = None
    pull_number: int | None = None


@dataclass(frozen=True)
class Resolution:
    reason: str
    skip_pr_sweep: bool = False
    source: tuple[object, ...] = ()  # in the order of `_SOURCE_FIELDS`
    remarks: tuple[Finding, ...] = ()

    @property
    def outputs(self) -> dict[str, str]:
        source = self.source or [""] * len(_SOURCE_FIELDS)
        return {
            "reuse-enabled": str(bool(self.source)).lower(),
            "skip-pr-sweep": str(self.skip_pr_sweep).lower(),
            **{f"reuse-source-{name}": str(v) for name, v in zip(_SOURCE_FIELDS, source, strict=True)},
            "reuse-reason": self.reason,
        }


@dataclass(frozen=True)
class Resolver:
    github: GitHub
    policy: ReusePolicy
    checkout: Checkout | None = None  # saves requests, and names the PR while GitHub's index lags
    associations: Collection[str] | None = None

    def resolve(self, event: ResolverEvent) -> Resolution:
        """Once reuse is authorized, any doubt raises `Refused`: it must never become a GPU run."""
        if event.name == "pull_request":
            return self._for_pull_request(event)
        if event.name != "push" or event.ref != f"refs/heads/{self.policy.branch}":
            return Resolution(f"not a push to {self.policy.branch}")
        return self._for_push(event.sha)

    def _for_pull_request(self, event: ResolverEvent) -> Resolution:
        if event.action != "synchronize":
            return Resolution("not a synchronize event")
        if event.pull_number is None:
            raise CannotCheck("A synchronize event needs the PR's number.", fix="Pass `--pr-number`.")
        policy = self.policy
        found = read_authorization(self.github, event.pull_number, policy, associations=self.associations)
        reason = f"PR #{event.pull_number} has {'a' if found else 'no'} {policy.command} authorization"
        return Resolution(reason, skip_pr_sweep=bool(found), remarks=found.remarks)

    def _for_push(self, sha: str) -> Resolution:
        policy, pulls = self.policy, self._pulls_of(sha)
        if not pulls:
            return Resolution(f"no pull request is associated with {sha}")
        read = [
            read_authorization(self.github, p.number, policy, associations=self.associations) for p in pulls
        ]
        remarks = tuple(remark for authorization in read for remark in authorization.remarks)
        numbers = listing(f"#{pull.number}" for pull in pulls)
        if not any(read):
            return Resolution(f"PR {numbers} has no {policy.command} authorization", remarks=remarks)
        if len(pulls) > 1:
            raise Refused(f"Reuse is authorized, but {sha[:9]} belongs to several PRs: {numbers}.")
        pull = self.github.pull(pulls[0].number)
        if not pull.merged or pull.merge_commit_sha not in (sha, None):
            raise Refused(f"Reuse is authorized on PR {numbers}, but it was not merged as {sha[:9]}.")
        decision = PullSweeps(self.github, pull, policy, self.checkout).decide(read[0])
        if decision.obstacles or decision.sweep is None:
            fix = f"No GPU job starts. Run `sweepgate recover --pr {pull.number}`."
            raise Refused.of(
                [error(o.cause.value, describe(o, pull, policy), fix=fix) for o in decision.obstacles]
            )
        run = decision.sweep.run
        url = run.html_url or run_url(self.github.repository, run.id)
        partial = "" if run.succeeded else f", which ended as {run.conclusion}: coverage is partial"
        return Resolution(
            f"PR {numbers} authorized the reuse of run {run.id}{partial}",
            source=(run.id, run.run_attempt, url, pull.number, run.head_sha),
            remarks=(*remarks, *partial_coverage(decision.sweep)),
        )

    def _pulls_of(self, sha: str) -> list[Pull]:
        """The PR that was merged as this commit; failing that, every PR that it may belong to."""
        likely: list[Pull] | None = None
        for _ in clock.ticks(_INDEX_LAG_SECONDS):
            if linked := self.github.pulls_with_commit(sha):
                return _merged_as(sha, linked) or linked
            # The index is empty for a while after a squash merge, but the PR itself knows its commit.
            likely = self._likely_pulls(sha) if likely is None else likely
            if merged := _merged_as(sha, likely):
                return merged
        return [pull for pull in likely or [] if not pull.merged]

    def _likely_pulls(self, sha: str) -> list[Pull]:
        try:
            if number := pull_in_subject(commit_message(sha, self.checkout)):
                return [self.github.pull(number)]
            return _merged_as(sha, islice(self.github.pulls("closed"), _LATEST_CLOSED))
        except NotFound:
            return []


def _merged_as(sha: str, pulls: Iterable[Pull]) -> list[Pull]:
    return [pull for pull in pulls if pull.merged and pull.merge_commit_sha == sha]
