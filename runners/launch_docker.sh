#!/usr/bin/env bash
# Runs the benchmark script in the config's image, on this machine's NVIDIA GPUs.
set -euo pipefail
source runners/launcher_lib.sh

require docker "Run: sudo apt-get install docker.io nvidia-container-toolkit"
find_script
list_mounts
image="${IMAGE/\#//}" # enroot writes registry#name
container="sweep-$RUNNER_NAME-$$"

options=(--name "$container" --gpus "$GPU_COUNT" --ipc host --ulimit memlock=-1 --workdir /workspace)
for mount in "${MOUNTS[@]}"; do options+=(--volume "$mount"); done
# By name alone, so that no secret shows in the process list.
for name in $JOB_VARIABLES HF_TOKEN MODEL_PATH SERVER_READY_SECONDS; do options+=(--env "$name"); done

clean_up() {
    trap '' HUP INT TERM
    docker rm --force "$container" >/dev/null 2>&1 || true
    # The container wrote as root, and its files could not be moved or removed.
    docker run --rm --pull never --volume "$PWD:/workspace" --entrypoint chown "$image" \
        -R "$(id -u):$(id -g)" /workspace >chown.log 2>&1 || true
}
trap clean_up EXIT

step "Starting $image"
# In the background, because bash would hold back a signal until the container had stopped by itself.
docker run --rm --init "${options[@]}" --env SWEEPGATE_CACHE_DIR=/cache --entrypoint bash "$image" "$SCRIPT" &
wait $!
