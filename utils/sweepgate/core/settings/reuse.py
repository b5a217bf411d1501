"""How a PR's sweep is handed over at merge, and what the workflows that do it are called."""

from sweepgate.core.settings import Record, Section


class JobNames(Record, frozen=True):
    setup: str
    gates: tuple[str, ...]
    gpu: tuple[str, ...]
    validate_artifacts: tuple[str, ...]
    trigger_ingest: tuple[str, ...]


class Downstream(Record, frozen=True):
    repository: str
    workflows: tuple[str, ...]

    def receiver(self, repository: str) -> str:
        """The repository that ingests this one's results."""
        return self.repository.replace("{repository}", repository)


class ReuseSettings(Section, frozen=True):
    workflow: str
    branch: str
    command: str
    trusted_associations: tuple[str, ...]
    result_artifacts: tuple[str, ...]
    jobs: JobNames
    ingest: Downstream
    recovery_label: str
    status_context: str
    expiry_warning_days: int
