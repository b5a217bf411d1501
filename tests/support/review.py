"""Builders for review tests: a base with a policy, and a way to review an edit of the working tree."""

from tests.support import PROJECT

RECIPES = "benchmarks/multi_node/srt-slurm-recipes"
RECIPE_PATH = f"{RECIPES}/tiny/1p1d.yaml"
FIXED_SCRIPT = "benchmarks/single_node/fixed_seq_len/tiny_fp8_h200.sh"
AGENTIC_SCRIPT = "benchmarks/single_node/agentic/tiny_fp8_h200.sh"
LAUNCHER = "runners/launch_gb200-lab.sh"
CURVE_PATH = "golden_al_distribution/tiny_mtp.yaml"

# Thinking on: 1.79, 2.27, 2.49, 2.54, ...; thinking off: 1.92, 2.61, 2.97, ...
CURVE = (PROJECT / "golden_al_distribution/dsv4_mtp.yaml").read_text()

MODELS = """\
| Model | Prefix | Active scenarios | Deprecated scenarios |
|---|---|---|---|
| Tiny | `tiny` | Single-turn 1k1k, Single-turn 8k1k, Agentic coding | |
"""

POLICY = {"MODELS.md": MODELS, CURVE_PATH: CURVE}


def config(key, framework="vllm", image="vllm/vllm-openai:v1", runner="h200", prefix="tiny", precision="fp8"):
    return (
        f"\n{key}:\n  image: {image}\n  model: acme/Tiny\n  model-prefix: {prefix}\n"
        f"  precision: {precision}\n  framework: {framework}\n  runner: {runner}\n  multinode: false\n"
        "  scenarios:\n    fixed-seq-len:\n    - isl: 8192\n      osl: 1024\n"
        "      search-space:\n      - { tp: 8, conc-list: [4] }\n"
    )


def review(repo, *flags):
    return repo.run("review", "--base", "HEAD", "--format", "json", *flags)


def result(repo, check, *flags):
    return next(found["result"] for found in review(repo, *flags).json["checks"] if found["id"] == check)
