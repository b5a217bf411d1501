"""Builders for tests that hold a config to its job. They edit the sample repository's working tree."""

from tests.support.review import FIXED_SCRIPT
from tests.support.samples import MASTER_PATH

JOB_RULES = ("missing-script", "workers", "gpu-count", "label-mismatch", "recipe-not-found")
H200, AGENTIC, DISAGG = "tiny-fp8-h200-vllm", "tiny-fp8-h200-vllm-agentic", "tiny-fp8-gb200-dynamo-vllm"
VLLM = 'vllm serve "$MODEL" --tensor-parallel-size "$TP"'


def job_findings(repo, *flags, task="validate"):
    found = repo.run(task, "--base", "HEAD", "--format", "json", *flags).json["findings"]
    return [finding for finding in found if finding["rule"] in JOB_RULES]


def kinds(repo, *flags):
    return [(found["severity"], found["rule"]) for found in job_findings(repo, *flags)]


def places(finding):
    return {(place["path"], place["line"]) for place in (finding, *finding["related"])}


def serve(repo, script, arm="tp: 8", framework="vllm"):
    """Make the fixed-sequence H200 config one arm that runs this script."""
    repo.replace(MASTER_PATH, "      - { tp: 4, conc-start: 4, conc-end: 16 }\n    - isl: 8192\n", "")
    repo.replace(
        MASTER_PATH, "isl: 1024\n      osl: 1024\n      search-space:\n      osl", "isl: 8192\n      osl"
    )
    repo.replace(MASTER_PATH, "{ tp: 8, conc", f"{{ {arm}, conc")
    repo.replace(MASTER_PATH, "framework: vllm\n  runner: h200", f"framework: {framework}\n  runner: h200")
    repo.write({FIXED_SCRIPT: script + "\n"})


def make_agentic(repo, arm=""):
    """Turn the disaggregated config's workload into an agentic one."""
    fixed = "fixed-seq-len:\n    - isl: 8192\n      osl: 1024\n      search-space:\n      - conc"
    repo.replace(MASTER_PATH, fixed, f"agentic-coding:\n    - search-space:\n      - {arm}conc")
    repo.replace(MASTER_PATH, "runner: gb200", "runner: cluster:gb200-lab")
    repo.replace("configs/runners.yaml", "  gb200:", "  cluster:gb200-lab:")
