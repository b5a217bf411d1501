"""Repositories as InferenceX lays them out today: the tree in a folder, and a recipe for every arm."""

from pathlib import Path

from tests.support.repos import Repo
from tests.support.samples import entry

CURRENT = Path(__file__).parents[1] / "data" / "current-layout"
FOLDER = "inferencex-e2e"
MASTER, RUNNERS, CHANGELOG = "configs/nvidia-master.yaml", "configs/runners.yaml", "perf-changelog.yaml"
FIXED, AGENTIC = "lark1-fp8-h200-sglang", "lark1-fp8-h200-sglang-agentic"
DISAGG, VIDEO = "lark2-fp4-gb200-dynamo-trt", "reel1-bf16-h200-sglang-video"
MULTI_AGG, MULTI_DISAGG = f"{DISAGG}-agentic-agg", f"{DISAGG}-agentic-disagg"
FIXED_RECIPE = "benchmarks/single_node/srt-slurm-recipes/lark1/sglang/h200-fp8/8k1k.yaml"
AGENTIC_RECIPE = "benchmarks/single_node/srt-slurm-recipes/lark1/sglang/h200-fp8/agentx/agg-variants.yaml"
MULTI_RECIPE = "benchmarks/multi_node/srt-slurm-recipes/lark2/trtllm/gb200-fp4/variants.yaml"

# Only their names matter.
_EMPTY_FILES = (
    ".github/workflows/benchmark-tmpl.yml",
    ".github/workflows/benchmark-multinode-tmpl.yml",
    ".github/workflows/merge-ingest.yml",
    ".github/workflows/run-sweep.yml",
    "benchmarks/check_env.sh",
    "benchmarks/runtime_settings.sh",
    "benchmarks/srt_agentic.sh",
    "benchmarks/multi_node/srt_eval.sh",
    "benchmarks/multi_node/srt_fixed_sequence.sh",
    "benchmarks/single_node/srt_fixed_sequence.sh",
    "infx/launch/policy.py",
)


def moved(files, folder=FOLDER):
    """The same files with the benchmark tree in a folder."""
    return {path if path.startswith(".git") else f"{folder}/{path}": text for path, text in files.items()}


def current_repo(path):
    """Returns the tree's folder, so that its paths are those of the tree."""
    tree = CURRENT / FOLDER
    files = {file.relative_to(tree).as_posix(): file.read_bytes() for file in tree.rglob("*.yaml")}
    Repo.create(path, moved(files | dict.fromkeys(_EMPTY_FILES, "")))
    return Repo(Path(path, FOLDER))


def findings(tree, task="validate", rule=None):
    """What a task finds in the uncommitted edit."""
    return tree.run(task, "--format", "json").findings(rule=rule)


def add_entry(tree, *keys, **fields):
    tree.append(CHANGELOG, "\n" + entry(*keys, **fields))
