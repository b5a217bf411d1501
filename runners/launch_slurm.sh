#!/usr/bin/env bash
# Runs the benchmark script as a Slurm job with a node to itself.
# sbatch reads SBATCH_PARTITION, SBATCH_ACCOUNT and the like from the environment.
set -euo pipefail
source runners/launcher_lib.sh
source runners/slurm_lib.sh

find_script
resources=(--nodes 1 --ntasks 1)
if [[ "$SKU" == cpu ]]; then
    SWEEP_CONTAINER="${SWEEP_CONTAINER:-false}"
else
    resources+=(--gres "gpu:$GPU_COUNT")
fi

task=("${resources[@]}")
if [[ "${SWEEP_CONTAINER:-true}" == true ]]; then
    import_image
    list_mounts
    task+=(--container-image "$SQUASH_FILE" --container-mounts "$(IFS=, && echo "${MOUNTS[*]}")")
    task+=(--container-workdir /workspace --no-container-entrypoint --export "ALL,SWEEPGATE_CACHE_DIR=/cache")
else
    use_host_folders
fi

submit sbatch --parsable --job-name "$RUNNER_NAME" "${resources[@]}" --exclusive --no-requeue --export ALL \
    --time "${SBATCH_TIMELIMIT:-$JOB_TIMEOUT_MINUTES}" --output slurm.log \
    runners/slurm_job.sh "${task[@]}" bash "$SCRIPT"
follow_job slurm.log
