"""The files of a small, sound benchmark monorepo: one config of each row kind."""

MASTER_PATH = "configs/acme-master.yaml"
CHANGELOG_PATH = "perf-changelog.yaml"
PULL = "https://github.com/acme/bench/pull"

MASTER = """\
tiny-fp8-h200-vllm:
  image: vllm/vllm-openai:v0.10.0
  model: acme/Tiny
  model-prefix: tiny
  precision: fp8
  framework: vllm
  runner: h200
  multinode: false
  scenarios:
    fixed-seq-len:
    - isl: 1024
      osl: 1024
      search-space:
      - { tp: 4, conc-start: 4, conc-end: 16 }
    - isl: 8192
      osl: 1024
      search-space:
      - { tp: 8, conc-list: [4, 16, 32, 64] }

tiny-fp4-b200-sglang:
  image: lmsysorg/sglang:v0.5.0
  model: acme/Tiny-FP4
  model-prefix: tiny
  precision: fp4
  framework: sglang
  runner: b200
  multinode: false
  scenarios:
    fixed-seq-len:
    - isl: 1024
      osl: 1024
      search-space:
      - { tp: 2, conc-list: [8, 32] }

tiny-fp8-h200-vllm-agentic:
  image: vllm/vllm-openai:v0.10.0
  model: acme/Tiny
  model-prefix: tiny
  precision: fp8
  framework: vllm
  runner: cluster:h200-lab
  multinode: false
  scenarios:
    agentic-coding:
    - dram-utilization: 0.5
      search-space:
      - { tp: 4, kv-offloading: none, conc-list: [1, 2] }
      - { tp: 4, kv-offloading: dram, kv-offload-backend: { name: native }, conc-list: [8] }

tiny-fp8-gb200-dynamo-vllm:
  image: vllm/vllm-openai:v0.10.0-arm
  model: acme/Tiny
  model-prefix: tiny
  precision: fp8
  framework: dynamo-vllm
  runner: gb200
  multinode: true
  disagg: true
  kv-p2p-transfer: nixl
  scenarios:
    fixed-seq-len:
    - isl: 8192
      osl: 1024
      search-space:
      - conc-list: [8, 64]
        prefill:
          num-worker: 1
          tp: 4
          ep: 1
          dp-attn: false
          additional-settings:
          - "CONFIG_FILE=recipes/tiny/1p1d.yaml"
        decode: { num-worker: 1, tp: 8, ep: 8, dp-attn: true }
"""

RUNNERS = """\
labels:
  h200: [h200-lab_0, h200-lab_1]
  b200: [b200-lab_0]
  gb200: [gb200-lab_0]
  cluster:h200-lab: [h200-lab_0, h200-lab_1]
hardware:
  cluster:h200-lab:
    available-cpu-dram-mib: 1000000
    gpus-per-node: 8
"""

RECIPE = """\
name: tiny-1p1d
model:
  path: tiny
  container: vllm/vllm-openai:v0.10.0-arm
resources:
  prefill_workers: 1
  decode_workers: 1
"""

LIBRARY = """\
#!/usr/bin/env bash
run_benchmark_serving() {
    echo "load: $*"
}
"""


def entry(*keys, link="XXX", description="Update the image", extra=""):
    """A changelog entry. A number as `link` stands for that PR's URL."""
    listed = "".join(f"    - {key}\n" for key in keys)
    url = f"{PULL}/{link}" if isinstance(link, int) else link
    return f'- config-keys:\n{listed}  description:\n    - "{description}"\n  pr-link: {url}\n{extra}'


def _launcher(gpu):
    script = f"${{SCENARIO_SUBDIR}}${{MODEL_PREFIX}}_${{PRECISION}}_{gpu}.sh"
    return f'#!/usr/bin/env bash\nbash "benchmarks/single_node/{script}"\n'


def _script(server):
    library = 'source "$(dirname "$0")/../../benchmark_lib.sh"'
    server += ' --tensor-parallel-size "$TP"'
    return f'#!/usr/bin/env bash\n{library}\n{server} \\\n    --port 8888 &\nrun_benchmark_serving "$CONC"\n'


CHANGELOG = "\n".join(
    [
        entry("tiny-fp8-h200-vllm", link=1, description="Add the first config"),
        entry("tiny-fp4-b200-sglang", "tiny-fp8-gb200-dynamo-vllm", link=2, description="Add Blackwell"),
    ]
)

FILES = {
    MASTER_PATH: MASTER,
    CHANGELOG_PATH: CHANGELOG,
    "configs/runners.yaml": RUNNERS,
    "runners/launch_h200-lab.sh": _launcher("h200"),
    "runners/launch_b200-lab.sh": _launcher("b200"),
    "runners/launch_gb200-lab.sh": '#!/usr/bin/env bash\nsrtctl apply -f "$CONFIG_FILE"\n',
    "benchmarks/benchmark_lib.sh": LIBRARY,
    "benchmarks/single_node/fixed_seq_len/tiny_fp8_h200.sh": _script('vllm serve "$MODEL"'),
    "benchmarks/single_node/fixed_seq_len/tiny_fp4_b200.sh": _script("python3 -m sglang.launch_server"),
    "benchmarks/single_node/agentic/tiny_fp8_h200.sh": _script(
        'vllm serve "$MODEL" --kv-offloading-size "$TOTAL_CPU_DRAM_GB"'
    ),
    "benchmarks/multi_node/srt-slurm-recipes/tiny/1p1d.yaml": RECIPE,
}
