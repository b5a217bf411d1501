"""The types of the settings' sections. The files in `defaults/` give their values."""

import re
from typing import Annotated

import msgspec
from msgspec import Meta

Positive = Annotated[int, Meta(ge=1)]


Names = dict[str, str | None]

_PRECISION_ENDING = re.compile(r"-(?:(?:mx|nv)?fp[48]|int4|bf16)\b.*")


class SettingsGroup(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """A group of settings. Its fields are written with hyphens."""


def gpu_family(label: str) -> str:
    """What a runner label or a cluster is named after: `h200` for `cluster:h200-east`."""
    return re.split("[-_]", label.lower().rpartition(":")[2])[0] or label.lower()


class ConfigSettings(SettingsGroup, frozen=True):
    extra_fields: tuple[Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_-]*$")], ...]


class EvalSuite(SettingsGroup, frozen=True):
    framework: str
    suite: str


Minutes = Annotated[float, Meta(ge=0, le=100_000)]


class EstimatedMinutes(SettingsGroup, frozen=True):
    start_up: Minutes
    point: Minutes
    eval: Minutes


class MatrixSettings(SettingsGroup, frozen=True):
    sequences: tuple[tuple[Positive, Positive], ...]
    eval_sequences: tuple[tuple[Positive, Positive], ...]
    min_eval_conc: Positive
    max_bucket_rows: Positive
    split_buckets: bool
    max_cpu_dram_mib: Positive
    eval_suites: dict[str, EvalSuite | None]
    estimated_minutes: EstimatedMinutes


class PrimaryLabel(SettingsGroup, frozen=True):
    trim_conc: bool = False
    canary: bool = False
    fail_fast: bool = False
    reusable: bool = False


class RepositorySettings(SettingsGroup, frozen=True):
    primary_labels: dict[str, PrimaryLabel | None]
    all_evals_label: str
    evals_only_label: str
    fast_agentic_label: str
    no_reuse_labels: tuple[str, ...]
    force_label: str
    skip_sweep_marker: str

    def primary(self, labels: list[str] | tuple[str, ...]) -> dict[str, PrimaryLabel]:
        """Those of a PR's labels that start a sweep. More than one is a conflict."""
        return {name: kind for name, kind in self.primary_labels.items() if kind and name in labels}


class CarrySettings(SettingsGroup, frozen=True):
    most_days: Annotated[int, Meta(ge=0, le=400)]  # GitHub keeps no artifact longer
    moving_tags: tuple[str, ...]
    reporting_code: tuple[str, ...]


class OwnCode(SettingsGroup, frozen=True):
    folder: str
    always: tuple[str, ...]
    if_imported: tuple[str, ...]


class ExecutionSettings(SettingsGroup, frozen=True, eq=False):
    """Compared by identity, so that it can be a key of the caches."""

    library: str
    always: dict[str, tuple[str, ...]]
    row_makers: tuple[str, ...]
    never: tuple[str, ...]
    own_code: OwnCode
    script_folders: tuple[str, ...]
    recipe_settings: tuple[str, ...]
    recipe_folders: dict[str, str]
    recipe_runner_calls: tuple[str, ...]
    keyed_files: dict[str, str]
    harmless_sources: tuple[str, ...]
    most_evaluated: int
    most_steps: int


class EngineFlags(SettingsGroup, frozen=True):
    tp: tuple[str, ...] = ()
    pp: tuple[str, ...] = ()
    dp: tuple[str, ...] = ()
    dcp: tuple[str, ...] = ()
    pcp: tuple[str, ...] = ()
    ep: tuple[str, ...] = ()
    ep_switch: tuple[str, ...] = ()
    dp_attention: tuple[str, ...] = ()
    dp_attention_shares_gpus: bool = False
    model: tuple[str, ...] = ()
    quantization: tuple[str, ...] = ()
    length: tuple[str, ...] = ()
    offload: tuple[str, ...] = ()
    transfer: tuple[str, ...] = ()
    usual_transfer: str = ""
    config_file: tuple[str, ...] = ()


class EngineSettings(SettingsGroup, frozen=True):
    flags: dict[str, EngineFlags]
    offload_connectors: tuple[str, ...]
    transfer_connectors: dict[str, str]


class Patching(SettingsGroup, frozen=True):
    engine_packages: tuple[str, ...]
    doubtful_packages: tuple[str, ...]
    harness_packages: tuple[str, ...]
    exempt_folders: tuple[str, ...]
    engine_folders: tuple[str, ...]
    harmless_paths: tuple[str, ...]


class Overrides(SettingsGroup, frozen=True):
    cutting: tuple[str, ...]
    harmless: tuple[str, ...]


class ReviewSettings(SettingsGroup, frozen=True):
    established_skus: tuple[str, ...]
    engine_organisations: dict[str, str]
    unordered_frameworks: tuple[str, ...]
    registries: tuple[str, ...]
    unreleased_images: tuple[str, ...]
    client_lengths: dict[str, tuple[str, ...]]
    refresh_words: tuple[str, ...]
    client_calls: tuple[str, ...]
    chat_template_flags: tuple[str, ...]
    overrides: Overrides
    patching: Patching


class CurveChoice(SettingsGroup, frozen=True):
    file: str
    method: str
    checkpoint_ends: str = ""
    head_ends: str = ""
    sampling: str = ""
    verify: str = ""


class GoldenSettings(SettingsGroup, frozen=True):
    folder: str
    longest_draft: int
    tolerance: float
    curves: dict[str, tuple[CurveChoice, ...]]
    model_names: dict[str, str]


class Topic(SettingsGroup, frozen=True):
    check: int
    box: tuple[str, ...]
    excuse: tuple[str, ...] = ()


class SignoffSettings(SettingsGroup, frozen=True):
    phrase: str
    checklist: str
    status_context: str
    lanes: dict[str, tuple[str, ...]]
    recipe_repositories: tuple[str, ...]
    recipe_pages: tuple[str, ...]
    topics: tuple[Topic, ...]
    reasons_box: tuple[str, ...]
    reminder_paths: tuple[str, ...]
    preferred_label: str
    thorough_label: str
    report_urls: tuple[str, ...]


class JobNames(SettingsGroup, frozen=True):
    setup: str
    gates: tuple[str, ...]
    gpu: tuple[str, ...]
    validate_artifacts: tuple[str, ...]
    trigger_ingest: tuple[str, ...]
    validate_video: tuple[str, ...]
    dispatch_steps: tuple[str, ...]


class Downstream(SettingsGroup, frozen=True):
    repository: str
    workflows: tuple[str, ...]

    def receiver(self, repository: str) -> str:
        """The repository that ingests this one's results."""
        return self.repository.replace("{repository}", repository)


class ReuseSettings(SettingsGroup, frozen=True):
    workflow: str
    branch: str
    command: str
    pin_command: str
    merge_workflow: str
    comment_workflow: str
    fork_workflow: str
    redispatch_workflow: str
    trusted_associations: tuple[str, ...]
    result_artifacts: tuple[str, ...]
    jobs: JobNames
    ingest: Downstream
    recovery_label: str
    status_context: str
    expiry_warning_days: int


Percent = Annotated[float, Meta(ge=0, le=100)]


class FailureLimits(SettingsGroup, frozen=True):
    fixed: Percent
    agentic: Percent


class ResultSettings(SettingsGroup, frozen=True):
    most_failed_percent: FailureLimits
    least_duration_percent: Percent
    overrides_file: str
    wait_seconds: Annotated[float, Meta(ge=0)]
    tolerance_percent: Annotated[float, Meta(ge=0)]
    noise_percent: Annotated[float, Meta(gt=0, le=100)]
    prices: dict[str, Annotated[float, Meta(gt=0, le=1e9)]]
    title: str


class NameSettings(SettingsGroup, frozen=True):
    models: Names
    model_aliases: Names
    checkpoints: Names
    hardware: Names
    hardware_aliases: Names
    frameworks: Names
    framework_aliases: Names
    disaggregated_prefixes: tuple[str, ...]
    precisions: Names
    precision_aliases: Names
    datasets: tuple[str, ...]
    metrics: tuple[str, ...]

    def model_of(self, prefix: str, checkpoint: str) -> str:
        """A model that is not listed stands for itself.

        The checkpoint counts only without a prefix: a new model may well start from a known one's weights.
        """
        prefix, checkpoint = prefix.lower(), checkpoint.lower().rstrip("/").rpartition("/")[2]
        if prefix in ("", "unknown") and checkpoint:
            bare = _PRECISION_ENDING.sub("", checkpoint)
            candidates = [self.checkpoints.get(checkpoint), self.checkpoints.get(bare)]
        else:
            bare = _PRECISION_ENDING.sub("", prefix)
            candidates = [prefix, self.model_aliases.get(prefix), bare, self.model_aliases.get(bare)]
        return next((name for name in candidates if name and self.models.get(name)), bare or "unknown")

    def hardware_of(self, label: str) -> str:
        name = gpu_family(label)
        return self.hardware_aliases.get(name) or name

    def framework_of(self, written: str) -> str:
        return self.framework_aliases.get(written.lower()) or written.lower()

    def precision_of(self, written: str) -> str:
        return self.precision_aliases.get(written.lower()) or written.lower()

    def config_key_of(self, written: str) -> str:
        """A changelog's config key, with its framework under the stored name."""
        for old, new in self.framework_aliases.items():
            written = f"-{written}-".replace(f"-{old}-", f"-{new or old}-")[1:-1]
        return written


SECTIONS: dict[str, type[SettingsGroup]] = {
    "carry": CarrySettings,
    "configs": ConfigSettings,
    "engines": EngineSettings,
    "execution": ExecutionSettings,
    "golden": GoldenSettings,
    "matrix": MatrixSettings,
    "names": NameSettings,
    "repository": RepositorySettings,
    "results": ResultSettings,
    "reuse": ReuseSettings,
    "review": ReviewSettings,
    "signoff": SignoffSettings,
}
