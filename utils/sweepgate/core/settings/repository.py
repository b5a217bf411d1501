"""Where the repository lives and how its pull requests are labelled."""

from sweepgate.core.settings import Record, Section


class PrimaryLabel(Record, frozen=True):
    trim_conc: bool = False
    canary: bool = False
    fail_fast: bool = False
    reusable: bool = False


class RepositorySettings(Section, frozen=True):
    primary_labels: dict[str, PrimaryLabel | None]
    all_evals_label: str
    evals_only_label: str
    fast_agentic_label: str
    no_reuse_labels: tuple[str, ...]
    skip_sweep_marker: str

    def primary(self, labels: list[str] | tuple[str, ...]) -> dict[str, PrimaryLabel]:
        """Those of a PR's labels that start a sweep. More than one is a conflict."""
        return {name: kind for name, kind in self.primary_labels.items() if kind and name in labels}
