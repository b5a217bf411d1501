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
volumes=()
for mount in "${MOUNTS[@]}"; do volumes+=(--volume "$mount"); done
options+=("${volumes[@]}")
# By name alone, so that no secret shows in the process list.
for name in $JOB_VARIABLES HF_TOKEN MODEL_PATH SERVER_READY_SECONDS; do options+=(--env "$name"); done

clean_up() {
    trap '' HUP INT TERM
    docker rm --force "$container" >/dev/null 2>&1 || true
    # The container wrote as root, so the user could neither remove its files nor add to the caches.
    # A cache may be shared, and what root owned there before this job is left alone.
    docker run --rm --pull never "${volumes[@]}" --entrypoint find "$image" /workspace /cache "$HF_HUB_CACHE" \
        -user 0 -cnewer /workspace/.started -exec chown --no-dereference "$(id -u):$(id -g)" {} + \
        >chown.log 2>&1 || true
}
touch .started
trap clean_up EXIT

step "Starting $image"
# In the background, because bash would hold back a signal until the container had stopped by itself.
docker run --rm --init "${options[@]}" --env SWEEPGATE_CACHE_DIR=/cache --entrypoint bash "$image" "$SCRIPT" &
wait $!
