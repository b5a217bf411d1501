"""PRs that are swept more than once."""

from tests.support import samples

FORCE = "force-full-sweep"
RECIPES_KEY = "tiny-fp4-gb200-dynamo-vllm"
_CONFIG = f"""
{RECIPES_KEY}:
  image: vllm/vllm-openai:v0.10.0-arm
  model: acme/Tiny-FP4
  model-prefix: tiny
  precision: fp4
  framework: dynamo-vllm
  runner: gb200
  multinode: true
  disagg: true
  kv-p2p-transfer: nixl
  scenarios:
    fixed-seq-len:
    - isl: 1024
      osl: 1024
      search-space:
"""
_ARM = """\
      - conc-list: [{0}]
        prefill: {{ num-worker: 1, tp: 4, ep: 1, dp-attn: false, additional-settings: ["CONFIG_FILE={1}"] }}
        decode: {{ num-worker: 1, tp: 8, ep: 8, dp-attn: true }}
"""
_TUNING = """\
backend:
  vllm_config:
    prefill:
      tensor-parallel-size: 4
    decode:
      data-parallel-size: 8
      enable-expert-parallel: true
      gpu-memory-utilization: 0.9
"""


def entry_for(*keys):
    """The files of a PR that only asks for a sweep."""
    return {samples.CHANGELOG_PATH: samples.CHANGELOG + "\n" + samples.entry(*keys, link=101)}


def recipe_path(conc):
    return f"benchmarks/multi_node/srt-slurm-recipes/tiny/c{conc}.yaml"


def recipes_config(points):
    """The files of a PR that adds a config with a recipe for each concurrency from 1 on."""
    concs = range(1, points + 1)
    arms = "".join(_ARM.format(conc, f"recipes/tiny/c{conc}.yaml") for conc in concs)
    recipes = {recipe_path(conc): samples.RECIPE + _TUNING for conc in concs}
    return {samples.MASTER_PATH: samples.MASTER + _CONFIG + arms, **recipes, **entry_for(RECIPES_KEY)}


def touch(github, pull):
    """Push a commit that no job can see."""
    return github.push(pull.branch, {"notes.md": f"{pull.head}\n"}, "Add a note")
