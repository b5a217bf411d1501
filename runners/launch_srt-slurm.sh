#!/usr/bin/env bash
# Runs a multi-node recipe with srt-slurm (https://github.com/NVIDIA/srt-slurm).
set -euo pipefail
source runners/launcher_lib.sh
source runners/slurm_lib.sh

require srtctl "Clone srt-slurm v1.0.68 and run there: pip install -e . && make setup ARCH=x86_64"
[[ -n "${CONFIG_FILE:-}" ]] || fail "The arm names no recipe. Add CONFIG_FILE=recipes/... to its additional-settings."
recipe="benchmarks/multi_node/srt-slurm-recipes/${CONFIG_FILE#recipes/}"
[[ -n "${SBATCH_ACCOUNT:-}" && -n "${SBATCH_PARTITION:-}" ]] || fail "Set SBATCH_ACCOUNT and SBATCH_PARTITION."
import_image
mkdir -p "$HF_HUB_CACHE_MOUNT"

mounts="  \"$HF_HUB_CACHE_MOUNT\": /hf_hub_cache"
if [[ -n "${MODEL_PATH:-}" ]]; then # srt-slurm mounts the weights at /model
    mounts+=$'\n'$(linked_folders /model | sed -E 's/^(.*):([^:]*)$/  "\1": "\2"/')
fi

# This resolves the recipe's model and container. The job does so again, from srt-slurm's own folder.
export SRTSLURM_CONFIG="$PWD/srtslurm.yaml"
cat >"$SRTSLURM_CONFIG" <<EOF
default_account: "$SBATCH_ACCOUNT"
default_partition: "$SBATCH_PARTITION"
default_time_limit: "${SBATCH_TIMELIMIT:-$JOB_TIMEOUT_MINUTES}"
use_segment_sbatch_directive: false
default_mounts:
$mounts
model_paths:
  "hf:$MODEL": "${MODEL_PATH:-hf:$MODEL}"
containers:
  "$IMAGE": "$SQUASH_FILE"
EOF

apply_recipe() {
    local reply
    # Evals run our benchmark library, from this folder.
    if ! reply=$(INFMAX_WORKSPACE="$PWD" srtctl apply --file "$recipe" --output "$PWD/outputs" --json); then
        echo "$reply" >&2
        return 1
    fi
    [[ "$reply" =~ slurm_job_id[^0-9]*([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}
submit apply_recipe
logs="outputs/$(job_id)/logs"
ln -s "$logs" LOGS # where power telemetry is looked for
follow_job "$logs/sweep_$(job_id).log"

# The names end in _gpus_<all>_ctx_<prefill>_gen_<decode>, from which the rows take their GPU counts.
shopt -s nullglob
for result in "$logs"/sa-bench_*/results_concurrency_*.json; do
    cp "$result" "${RESULT_FILENAME}_conc${result##*/results_concurrency_}"
done
