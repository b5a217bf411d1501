"""A sweep run: its jobs, and the facts that decide whether it can be a source."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from sweepgate.core.github.client import GitHub
from sweepgate.core.github.errors import NotFound
from sweepgate.core.github.records import Artifact, Pull, WorkflowJob, WorkflowRun
from sweepgate.core.settings.sections import JobNames, ReuseSettings
from sweepgate.results.artifacts.download import fetch_all, live_uploads

_PARTIAL = ("failure", "cancelled")
_IDENTITY = "source-identity"


@dataclass(frozen=True)
class SweepRun:
    run: WorkflowRun
    sha: str  # the commit that it ran
    in_pull: bool  # the PR still lists that commit
    foreign: str | None  # why it is not the PR's own; finishes the sentence "It ..."
    uploads: tuple[Artifact, ...]
    results: tuple[Artifact, ...]  # those uploads that hold results, expired ones included
    pinned: bool = False  # a person named it

    @property
    def orphaned(self) -> bool:
        return not self.in_pull and self.foreign is None

    @property
    def holds_results(self) -> bool:
        return any(not artifact.expired for artifact in self.results)

    @property
    def expires_at(self) -> datetime | None:
        return min((a.expires_at for a in self.results if a.expires_at and not a.expired), default=None)

    def to_json(self) -> dict[str, object]:
        run = self.run
        details = {"attempt": run.run_attempt, "conclusion": run.conclusion, "url": run.html_url}
        return {"run": run.id, "sha": self.sha, "orphaned": self.orphaned, **details}


def why_unusable(run: WorkflowRun, policy: ReuseSettings, *, may_have_failed: bool) -> str | None:
    """Why a run is no source, whatever its commit and artifacts."""
    if run.workflow != policy.workflow:
        return f"is not a run of {policy.workflow}"
    if run.event != "pull_request":
        return f"was started by `{run.event}`, not by a pull request"
    return why_not_ended(run, may_have_failed=may_have_failed)


def why_elsewhere(run: WorkflowRun, pull: Pull) -> str | None:
    if run.head_repository and pull.head.repo and not run.head_repository.is_named(pull.head.repo.full_name):
        return f"ran on a branch of {run.head_repository.full_name}"
    return None


def why_not_ended(run: WorkflowRun, *, may_have_failed: bool) -> str | None:
    if not run.finished:
        return "has not finished"
    if not (run.succeeded or (may_have_failed and run.conclusion in _PARTIAL)):
        return f"ended as `{run.conclusion}`"
    return None


def why_foreign(run: WorkflowRun, pull: Pull) -> str | None:
    """Why a run is not the PR's own. Branch names get reused, so the dates count too."""
    if elsewhere := why_elsewhere(run, pull):
        return elsewhere
    if run.head_branch != pull.head.ref:
        return f"ran on `{run.head_branch}`, and the branch of PR {pull.number} is `{pull.head.ref}`"
    if run.created_at < pull.created_at:
        return f"started before PR {pull.number} was opened"
    if pull.closed_at and run.created_at > pull.closed_at:
        return f"started after PR {pull.number} was closed"
    return None


class ForkDispatch(msgspec.Struct, frozen=True):
    """What a maintainer's sweep of a fork's PR records. The run itself is one of main."""

    pr_number: int
    head_sha: str
    merge_sha: str  # GitHub's trial merge of that head, which is what the jobs check out
    evals_only: bool = False
    agentx_fast: bool = False


def read_fork_dispatch(github: GitHub, uploads: Sequence[Artifact]) -> ForkDispatch | None:
    """None if the run has no such record, or none that can be read."""
    with TemporaryDirectory() as folder:
        fetch_all(github, live_uploads(uploads, _IDENTITY), Path(folder))
        files = sorted(Path(folder).glob("*/*.json"))
        try:
            return msgspec.json.decode(files[0].read_bytes(), type=ForkDispatch) if files else None
        except msgspec.DecodeError:
            return None


@dataclass(frozen=True)
class RunJobs:
    all: Sequence[WorkflowJob]
    names: JobNames

    @classmethod
    def of(cls, github: GitHub, run: WorkflowRun | None, names: JobNames) -> "RunJobs":
        """Those of the latest attempt; none if GitHub no longer has them."""
        try:
            return cls(sorted(github.jobs(run.id) if run else [], key=lambda job: job.id), names)
        except NotFound:
            return cls([], names)

    def named(self, *patterns: str) -> list[WorkflowJob]:
        return [job for job in self.all if is_named(job.name, patterns)]

    @property
    def on_gpus(self) -> list[WorkflowJob]:
        """The GPU jobs that were not skipped."""
        return [job for job in self.named(*self.names.gpu) if not job.skipped]

    @property
    def triggers(self) -> list[WorkflowJob]:
        return self.named(*self.names.trigger_ingest)

    @property
    def skipped_dispatch(self) -> bool:
        """The merge workflow ends green without a dispatch if it finds no entry of its own."""
        steps = [s for job in self.all for s in job.steps if is_named(s.name, self.names.dispatch_steps)]
        return bool(steps) and all(step.skipped for step in steps)

    @property
    def skipped_setup(self) -> bool:
        return any(job.skipped for job in self.named(self.names.setup))

    @property
    def failed_setup(self) -> bool:
        return any(job.conclusion == "failure" for job in self.named(self.names.setup))

    @property
    def rejected_artifacts(self) -> WorkflowJob | None:
        return next(
            (job for job in self.named(*self.names.validate_artifacts) if job.conclusion == "failure"), None
        )

    @property
    def first_failure(self) -> WorkflowJob | None:
        """A cancellation counts only if no job failed by itself."""
        failed = [job for job in self.all if job.failed]
        return min(failed, key=lambda job: job.conclusion == "cancelled", default=None)


def is_named(name: str, patterns: Sequence[str]) -> bool:
    """The job of a called workflow is named `caller / callee`."""
    return any(fnmatchcase(form, pattern) for form in (name, name.partition(" /")[0]) for pattern in patterns)
