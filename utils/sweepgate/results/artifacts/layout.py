"""The names of a run's artifacts, and what each kind holds."""

import re
from enum import Enum, auto

from sweepgate.plan.rows import Row, is_agentic, is_eval, is_multinode

BENCHMARK_AGGREGATE = "results_bmk"
EVAL_AGGREGATE = "eval_results_all"
RUN_STATS = "run-stats"
CHANGELOG = "changelog-metadata"
SWEEP_PLAN = "sweep-plan"
UPLOAD_ORDER_FILE = ".uploads.json"  # a download's list of its artifacts, the oldest first
RECEIPT_FILE = ".point"  # in each finished artifact of a `sweep --out` folder
CHANGELOG_FILE = f"{CHANGELOG}/changelog_metadata.json"
EVAL_METADATA_FILE = "meta_env.json"


class ArtifactKind(Enum):
    JOB_ROWS = auto()
    AGGREGATED_ROWS = auto()
    AGENTIC_TRACES = auto()
    EVAL_JOB = auto()
    AGGREGATED_EVALS = auto()
    METADATA = auto()
    VIDEO = auto()  # results that we neither check nor store
    NO_RESULTS = auto()


_BY_NAME = {
    EVAL_AGGREGATE: ArtifactKind.AGGREGATED_EVALS,
    RUN_STATS: ArtifactKind.METADATA,
    CHANGELOG: ArtifactKind.METADATA,
    SWEEP_PLAN: ArtifactKind.METADATA,
    "video-sweep-manifest": ArtifactKind.VIDEO,
    "agentic_aggregated": ArtifactKind.NO_RESULTS,  # a summary that older runs made
}
_BY_PREFIX = {
    "bmk_": ArtifactKind.JOB_ROWS,
    "results_": ArtifactKind.AGGREGATED_ROWS,  # older runs have one for each model and sequence pair
    "agentic_": ArtifactKind.AGENTIC_TRACES,
    "eval_server_logs_": ArtifactKind.NO_RESULTS,
    "eval_gpu_metrics_": ArtifactKind.NO_RESULTS,
    "eval_": ArtifactKind.EVAL_JOB,
    "h3-results-": ArtifactKind.VIDEO,
}


def artifact_kind(artifact: str) -> ArtifactKind:
    if artifact in _BY_NAME:
        return _BY_NAME[artifact]
    for prefix, kind in _BY_PREFIX.items():
        if artifact.startswith(prefix):
            return kind
    return ArtifactKind.NO_RESULTS


def job_of(artifact: str) -> str:
    """The name that a job's artifacts share."""
    return artifact.removeprefix("bmk_").removeprefix("agentic_")


def raw_artifact(job: str) -> str:
    """The name under which an agentic job uploads its raw output."""
    return f"agentic_{job}"


def machine_of(job: str) -> str:
    """A job's name ends with its concurrencies, perhaps its attempt, its machine, and perhaps its recipe."""
    if re.search(r"^.{99}-[0-9a-f]{20}", job):
        return ""  # InferenceX has cut the name short and added a hash
    found = re.fullmatch(r".*_conc[\dx]+_(?:a\d+_)?([A-Za-z][\w.-]*?)(?:_recipe-[0-9a-f]+)?", job)
    return found[1] if found else ""


def result_artifact(row: Row, stem: str) -> str:
    """The name under which a matrix row's job uploads its results."""
    if is_eval(row):
        return f"eval_{stem}" if is_multinode(row) else f"eval_{row['exp-name']}_{stem}"
    return f"bmk_agentic_{stem}" if is_agentic(row) else f"bmk_{stem}"
