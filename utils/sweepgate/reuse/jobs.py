"""The jobs of a sweep run, by the part that each plays."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from sweepgate.core.github.client import GitHub
from sweepgate.core.github.errors import NotFound
from sweepgate.core.github.records import Job, Run
from sweepgate.core.settings.reuse import JobNames


@dataclass(frozen=True)
class Jobs:
    all: Sequence[Job]
    names: JobNames

    @classmethod
    def of(cls, github: GitHub, run: Run, names: JobNames) -> "Jobs":
        """Those of the latest attempt; none if GitHub no longer has them."""
        try:
            return cls(sorted(github.jobs(run.id), key=lambda job: job.id), names)
        except NotFound:
            return cls([], names)

    def named(self, *patterns: str) -> list[Job]:
        return [job for job in self.all if is_named(job.name, patterns)]

    @property
    def on_gpus(self) -> list[Job]:
        """The GPU jobs that were not skipped."""
        return [job for job in self.named(*self.names.gpu) if not job.skipped]

    @property
    def triggers(self) -> list[Job]:
        return self.named(*self.names.trigger_ingest)

    @property
    def skipped_setup(self) -> bool:
        return any(job.skipped for job in self.named(self.names.setup))

    @property
    def failed_setup(self) -> bool:
        return any(job.conclusion == "failure" for job in self.named(self.names.setup))

    @property
    def rejected_artifacts(self) -> Job | None:
        return next(
            (job for job in self.named(*self.names.validate_artifacts) if job.conclusion == "failure"), None
        )

    @property
    def first_failure(self) -> Job | None:
        """A cancellation counts only if no job failed by itself."""
        failed = [job for job in self.all if job.failed]
        return min(failed, key=lambda job: job.conclusion == "cancelled", default=None)


def is_named(name: str, patterns: Sequence[str]) -> bool:
    """The job of a called workflow is named `caller / callee`."""
    return any(fnmatchcase(form, pattern) for form in (name, name.partition(" /")[0]) for pattern in patterns)
