"""A repository shaped like InferenceX, random edits of it, and what its jobs really do under bash.

Every program that a job starts is a stub, which logs its arguments, its environment and its recipe.
"""

import re
import shutil
import subprocess

from ruamel.yaml import YAML

from sweepgate.core.github.expressions import Known, as_text, filled
from sweepgate.plan.model import with_defaults
from tests.support import samples

LIBRARY, HELPER = "benchmarks/benchmark_lib.sh", "runners/cluster_utils.sh"
LAUNCHER, SLURM_LAUNCHER = "runners/launch_h200-lab.sh", "runners/launch_gb200-lab.sh"
SCRIPT = "benchmarks/single_node/fixed_seq_len/tiny_fp8_h200.sh"
AGENTIC_SCRIPT = "benchmarks/single_node/agentic/tiny_fp8_h200.sh"
RECIPE = "benchmarks/multi_node/srt-slurm-recipes/tiny/1p1d.yaml"
TEMPLATE, SWEEP = ".github/workflows/benchmark-tmpl.yml", ".github/workflows/run-sweep.yml"

_FIELDS = {"MODEL": "model", "MODEL_PREFIX": "model-prefix", "PRECISION": "precision", "IMAGE": "image"}
_FIELDS |= {"FRAMEWORK": "framework", "TP": "tp", "CONC": "conc", "SPEC_DECODING": "spec-decoding"}
_FIXED = {"ISL": "isl", "OSL": "osl", "EVAL_ONLY": "eval-only"}
_AGENTIC = {"KV_OFFLOADING": "kv-offloading", "DURATION": "duration", "SCENARIO_TYPE": "scenario-type"}
_DEFAULTS = {"duration": "3600", "scenario-type": "fixed-seq-len", "eval-only": "false"}
_INPUTS = _FIELDS | _FIXED | _AGENTIC


def _caller(name, bucket, fields):
    passed = "".join(f"      {field}: ${{{{ matrix.config.{field} }}}}\n" for field in fields.values())
    matrix = f"${{{{ fromJson(needs.setup.outputs.plan).{bucket} }}}}"
    strategy = f"    strategy:\n      matrix:\n        config: {matrix}\n"
    return f"  {name}:\n    uses: ./{TEMPLATE}\n{strategy}    with:\n{passed}"


FILES = samples.FILES | {
    TEMPLATE: "name: Benchmark\non:\n  workflow_call:\n    inputs:\n"
    + "".join(
        f"      {name}: {{type: string, default: '{_DEFAULTS.get(name, '')}'}}\n" for name in _INPUTS.values()
    )
    + "env:\n  RANDOM_RANGE_RATIO: 0.8\n  RUN_EVAL: ${{ inputs.eval-only }}\n"
    + "".join(f"  {variable}: ${{{{ inputs.{name} }}}}\n" for variable, name in _INPUTS.items())
    + """\
  SCENARIO_SUBDIR: ${{ inputs.scenario-type == 'agentic-coding' && 'agentic/' || 'fixed_seq_len/' }}
  IS_AGENTIC: ${{ inputs.scenario-type == 'agentic-coding' && '1' || '0' }}
jobs:
  benchmark:
    steps:
      - name: Launch
        run: |
          # The node's name selects its launcher.
          bash ./runners/launch_${RUNNER_NAME%%_*}.sh
""",
    SWEEP: "name: Sweep\njobs:\n"
    + _caller("short", "single_node['1k1k']", _FIELDS | _FIXED)
    + _caller("evals", "evals", _FIELDS | _FIXED)
    + _caller("agentic", "single_node['agentic']", _FIELDS | _AGENTIC),
    HELPER: """\
# What the launchers share.
import_image() {
    local image="$1"
    enroot import -o "/scratch/${image//[\\/:]/_}.sqsh" "docker://$image"
}
drain_node() {
    scontrol update state=drain
}
""",
    LAUNCHER: """\
#!/usr/bin/env bash
source "$(dirname "$0")/cluster_utils.sh"
PARTITION=main
LEGACY_MOUNT=/mnt/old
if [[ "$MODEL_PREFIX" == tiny && "$PRECISION" == fp8 ]]; then
    export MODEL_PATH=/weights/tiny-fp8
elif [[ "$MODEL_PREFIX" == large ]]; then
    export MODEL_PATH="$LEGACY_MOUNT/large"
    drain_node
else
    echo "Unknown model" >&2
    exit 1
fi
case "$FRAMEWORK" in
    sglang|atom) SUFFIX=_sglang ;;
    vllm) SUFFIX= ;;
esac
[[ "$IS_AGENTIC" == 1 ]] && PARTITION=long
import_image "$IMAGE"
# One node is enough.
srun --partition="$PARTITION" --gres="gpu:$TP" --export=ALL \\
    bash "benchmarks/single_node/${SCENARIO_SUBDIR}${MODEL_PREFIX}_${PRECISION}_h200${SUFFIX}.sh"
""",
    SLURM_LAUNCHER: """\
#!/usr/bin/env bash
source "$(dirname "$0")/cluster_utils.sh"
RECIPE="$GITHUB_WORKSPACE/benchmarks/multi_node/srt-slurm-recipes/${CONFIG_FILE#recipes/}"
if [[ "$FRAMEWORK" == dynamo-vllm ]]; then
    BRANCH=v1.0.1
    if grep -q 'provider: dcgm-power$' "$RECIPE"; then
        import_image nvidia/dcgm-exporter:4
    fi
elif [[ "$FRAMEWORK" == dynamo-trt ]]; then
    BRANCH=v1.0.2
fi
import_image "$IMAGE"
srtctl apply -f "$RECIPE" --tags "$BRANCH,$MODEL_PREFIX"
""",
    RECIPE: samples.RECIPE + "# Power is sampled on each node.\ntelemetry:\n  provider: dcgm-power\n",
    LIBRARY: """\
#!/usr/bin/env bash
export PORT="${PORT:-8888}"
run_benchmark_serving() {
    local prompts=$(( $1 * 10 ))
    if [[ "$EVAL_ONLY" == true ]]; then
        return 0
    fi
    client --prompts "$prompts" --ratio "$RANDOM_RANGE_RATIO" --port "$PORT"
}
# Agentic jobs replay a trace.
run_replay() {
    client --seconds "$DURATION" --users "$CONC"
}
run_eval() {
    client --task "${EVAL_TASK:-gsm8k}" --port "$PORT"
}
""",
    SCRIPT: """\
#!/usr/bin/env bash
source "$(dirname "$0")/../../benchmark_lib.sh"
FLAGS=(--tensor-parallel-size "$TP")
if (( CONC >= 16 )); then
    FLAGS+=(--max-num-seqs $(( CONC * 2 )))
fi
if [[ "$SPEC_DECODING" == mtp ]]; then
    FLAGS+=(--speculative-config '{"method": "mtp"}')
fi
if [[ -z "$DURATION" ]]; then
    export VLLM_NO_LIMIT=1
else
    export VLLM_LIMIT=1
fi
if [[ "$ISL" -gt 4096 ]]; then
    export VLLM_CHUNKED=1
fi
# The server comes first.
vllm serve "$MODEL_PATH" "${FLAGS[@]}" --port "$PORT"
run_benchmark_serving "$CONC"
if [[ "$RUN_EVAL" == true ]]; then
    run_eval
fi
""",
    AGENTIC_SCRIPT: """\
#!/usr/bin/env bash
source "$(dirname "$0")/../../benchmark_lib.sh"
case "$KV_OFFLOADING" in
    none) OFFLOAD= ;;
    dram) OFFLOAD="--kv-offloading-size 64" ;;
    *) exit 1 ;;
esac
vllm serve "$MODEL_PATH" --tensor-parallel-size "$TP" $OFFLOAD
run_replay
""",
}
EDITED = (LIBRARY, HELPER, LAUNCHER, SLURM_LAUNCHER, SCRIPT, AGENTIC_SCRIPT, RECIPE, TEMPLATE, SWEEP)

_VALUES = "tiny large fp8 vllm sglang true false none dram mtp 0 1 4 16 dynamo-vllm run_eval run_replay"
_NAMES = "CONC TP ISL DURATION PORT EVAL_ONLY RUN_EVAL IS_AGENTIC LEGACY_MOUNT PARTITION drain_node"
_WORDS = f"{_VALUES} {_NAMES}".split()
_SWAPS = (("==", "!="), ("&&", "||"), ("-z", "-n"), ("export ", ""), ("local ", ""), ('"', ""), ("# ", ""))
_LINES = ("# A remark.", "", "export LEGACY_MOUNT", "set -a", "unset PORT", "EVAL_TASK=gpqa", "RUN_EVAL=true")
_STUBS = r"""
log() { printf '%s\037' "$@" "$(export -p)" >&3; }
srun() { log srun "$@"; while [[ $1 == -* ]]; do shift; done; "$@"; }
srtctl() { log srtctl "$@"; printf '\036%s\036' "$(<"$3")" >&3; }
for name in vllm client enroot scontrol; do eval "$name() { log $name \"\$@\"; }"; export -f "$name"; done
dirname() { echo "${1%/*}"; }
export -f log srun srtctl dirname
unset name
exec 3>&1 >/dev/null
"""


def random_edit(random):
    """One file, with one slip or change of the kinds that people make. No edit can make a loop."""
    path = random.choice(EDITED)
    lines = FILES[path].split("\n")
    at = random.randrange(len(lines) - 1)
    line, kind = lines[at], random.randrange(7)
    words, swaps = list(re.finditer(r"[\w-]+", line)), [swap for swap in _SWAPS if swap[0] in line]
    if kind < 2 and words:
        word = random.choice(words)
        lines[at] = line[: word.start()] + random.choice(_WORDS) + line[word.end() :]
    elif kind == 2 and swaps:
        lines[at] = line.replace(*random.choice(swaps))
    elif kind == 3:
        lines.insert(random.randrange(len(lines) - 1), lines.pop(at))
    elif kind == 4:
        lines.insert(at, random.choice(_LINES))
    elif kind == 5:
        lines[at] = line + random.choice((" # A remark.", "#1", " "))
    else:
        del lines[at]
    return {path: "\n".join(lines)}


def rehearse(files, folder, row):
    """Every call that the row's job makes, with its environment. Use one `folder` for all versions."""
    for path in EDITED:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(files[path])
    if not (tools := folder / "tools").exists():
        tools.mkdir()
        for name in ("bash", "grep"):
            (tools / name).symlink_to(shutil.which(name))
    step, variables = _by_recipe(row) if "prefill" in row else _by_workflow(files, row)
    machine = {
        "PATH": str(tools),
        "GITHUB_WORKSPACE": str(folder),
        "RUNNER_NAME": "h200-lab_0",
        "FUNCNEST": "4",
    }
    done = subprocess.run(
        [tools / "bash", "--norc", "-c", _STUBS + step],
        env=machine | variables,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=20,
    )
    parts = done.stdout.split("\x1e")
    return parts[::2], [_loaded(text) for text in parts[1::2]]


def _by_recipe(row):
    given = {variable: str(row[name]) for variable, name in _FIELDS.items() if name in row}
    return f"bash {SLURM_LAUNCHER}", given | {"CONFIG_FILE": "recipes/tiny/1p1d.yaml"}


def _by_workflow(files, row):
    """As Actions would start it, from the two workflow files alone."""
    template, sweep = (_loaded(files[path]) for path in (TEMPLATE, SWEEP))
    bucket = "agentic" if "scenario-type" in row else "evals" if row.get("eval-only") else "1k1k"
    callers = [job for job in sweep["jobs"].values() if "with" in (job or {})]
    # A job whose matrix an edit has garbled stands in for the one that is missing.
    caller = max(callers, key=lambda job: (bucket in str(job.get("strategy")), "duration" not in job["with"]))
    scope = {"matrix": Known(config=Known(dict.fromkeys(_INPUTS.values()) | with_defaults(row)))}
    inputs = {name: spec["default"] for name, spec in template["on"]["workflow_call"]["inputs"].items()}
    inputs |= {field: as_text(filled(text, scope)) for field, text in caller["with"].items()}
    variables = {
        key: as_text(filled(text, {"inputs": Known(inputs)})) for key, text in template["env"].items()
    }
    return next(iter(template["jobs"].values()))["steps"][0]["run"], variables


def _loaded(text):
    reader = YAML(typ="safe")
    reader.allow_duplicate_keys = True
    return reader.load(text)
