# shellcheck shell=bash
# What the launchers share. A launcher starts in the job's workspace, which is a copy of the repository.

# shellcheck source=benchmarks/messages.sh
source benchmarks/messages.sh

# `cluster:h200-lab` and `h200` are both the hardware `h200`.
SKU="${RUNNER_TYPE#cluster:}"
SKU="${SKU%%-*}"

# Folders on the host. A container sees them under other names.
HF_HUB_CACHE_MOUNT="${HF_HUB_CACHE_MOUNT:-${HF_HOME:-$HOME/.cache/huggingface}/hub}"
IMAGE_CACHE="$SWEEPGATE_CACHE_DIR/images/${IMAGE//[^[:alnum:].]/_}"

trap 'exit 143' HUP INT TERM

# Sets SCRIPT to <prefix>_<precision>_<hardware>[_<framework>][_mtp].sh in the scenario's folder.
find_script() {
    local stem="benchmarks/single_node/${SCENARIO_SUBDIR}${MODEL_PREFIX}_${PRECISION}_${SKU}" ending=.sh
    if [[ "$SPEC_DECODING" == mtp ]]; then ending=_mtp.sh; fi
    SCRIPT="${stem}_${FRAMEWORK}${ending}"
    if [[ ! -f "$SCRIPT" ]]; then SCRIPT="${stem}${ending}"; fi
    [[ -f "$SCRIPT" ]] || fail "The config has no benchmark script. Write ${stem}_${FRAMEWORK}${ending}."
}

# The job's variables name folders in a container, which do not exist without one.
use_host_folders() { export RESULT_DIR="$PWD/results" HF_HUB_CACHE="$HF_HUB_CACHE_MOUNT"; }

# Sets MOUNTS to HOST:CONTAINER pairs. Tools are cached for each image, as they are built on its Python.
list_mounts() {
    mkdir -p "$HF_HUB_CACHE_MOUNT" "$IMAGE_CACHE/cache"
    MOUNTS=("$PWD:/workspace" "$HF_HUB_CACHE_MOUNT:$HF_HUB_CACHE" "$IMAGE_CACHE/cache:/cache")
    [[ -n "${MODEL_PATH:-}" ]] || return 0
    MOUNTS+=("$MODEL_PATH:$MODEL_PATH")
    local pair
    while IFS= read -r pair; do MOUNTS+=("$pair"); done < <(linked_folders "$MODEL_PATH")
}

# linked_folders MOUNT_POINT: a Hugging Face snapshot holds links into a folder beside it. This prints a
# HOST:CONTAINER pair for each such folder, without which they would dangle where the weights are mounted.
linked_folders() {
    [[ -d "$MODEL_PATH" ]] || return 0
    local link target
    find "$MODEL_PATH/" -type l -printf '%P\n' | while IFS= read -r link; do
        target=$(readlink "$MODEL_PATH/$link")
        [[ "$target" == /* ]] || target=$(realpath --no-symlinks -m "$1/$(dirname "$link")/$target")
        [[ "$target" == "$1"/* ]] || echo "$(dirname "$(realpath "$MODEL_PATH/$link")"):$(dirname "$target")"
    done | sort --unique
}
