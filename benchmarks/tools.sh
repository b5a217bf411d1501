# shellcheck shell=bash
# Puts tools on PATH and models on disk. What is not there yet is set up in the cache, once.

CACHE="${SWEEPGATE_CACHE_DIR:-$HOME/.cache/sweepgate}"
export HF_HUB_DISABLE_TELEMETRY=1 DO_NOT_TRACK=1
# These protect a checkout, but a job runs in a copy, and each tool would be compiled at every start.
unset PYTHONDONTWRITEBYTECODE PYTHONPYCACHEPREFIX

# set_up FOLDER WHAT COMMAND...: unless FOLDER is complete, fill it with `COMMAND... FOLDER`.
set_up() {
    local folder="$1" what="$2"
    shift 2
    [[ -e "$folder.complete" ]] && return
    mkdir -p "$(dirname "$folder")"
    (
        # Jobs may share the cache. macOS has no flock, and one job at a time.
        if command -v flock >/dev/null; then flock 9; fi
        [[ -e "$folder.complete" ]] && exit
        step "First use: $what"
        rm -rf "$folder"
        "$@" "$folder" && touch "$folder.complete"
    ) 9>"$folder.lock" || fail "Set-up failed while $what."
}

# use_python_tool PROGRAM REQUIREMENT: each tool has its own environment, apart from the server's.
use_python_tool() {
    command -v "$1" >/dev/null && return
    python_environment "$2"
    PATH="$PATH:$ENVIRONMENT/bin"
}

# python_environment REQUIREMENT...: sets ENVIRONMENT.
python_environment() {
    ENVIRONMENT="$CACHE/tools/${1//[^[:alnum:].]/-}"
    [[ -e "$ENVIRONMENT.complete" ]] && return
    # pip needs minutes to resolve these tools, and uv seconds.
    if ! command -v uv >/dev/null; then
        python3 -c 'import ensurepip' 2>/dev/null ||
            fail "Python's venv module is not installed. Run: sudo apt-get install python3-venv"
        set_up "$CACHE/tools/uv" "installing uv" install_uv
        PATH="$PATH:$CACHE/tools/uv/bin"
    fi
    set_up "$ENVIRONMENT" "installing $*" install_packages "$*"
}

install_uv() { python3 -m venv "$1" && "$1/bin/pip" install --quiet uv; }

install_packages() {
    local requirements
    read -ra requirements <<<"$1"
    uv venv --quiet --no-project --python '>=3.11,<3.14' "$2" &&
        uv pip install --quiet --python "$2" "${requirements[@]}"
}

# require_engine PACKAGE: a GPU engine comes with the config's image, and is never installed for the user.
require_engine() {
    command -v "$1" >/dev/null && return
    python3 -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))' "$1" ||
        fail "$1 is not installed. Use a docker_ or slurm_ node, or run: pip install $1"
}

# A download can take hours, so it must not count as the server's start, and several ranks must not race for it.
fetch_weights() {
    [[ -n "${MODEL_PATH:-}" || -e "$MODEL" ]] && return
    use_python_tool hf huggingface-hub
    step "Fetching $MODEL, unless it is cached"
    hf download "$MODEL" --exclude 'original/*' >download.log 2>&1 ||
        fail "$MODEL could not be downloaded. download.log ends: $(grep . download.log | tail -n 1)"
}

# use_llama_cpp BUILD
use_llama_cpp() {
    if command -v llama-server >/dev/null; then
        step "Using $(command -v llama-server), which may not be build $1"
        return
    fi
    local folder="$CACHE/tools/llama.cpp-$1" conda
    if [[ ! -e "$folder.complete" ]]; then
        conda=$(command -v micromamba || command -v mamba || command -v conda) ||
            fail "Neither llama-server nor micromamba, which can install it, is on PATH." \
                "Run: bash <(curl -L https://micro.mamba.pm/install.sh), or: brew install llama.cpp"
        set_up "$folder" "installing llama.cpp $1" install_from_conda_forge "$conda" "llama.cpp=$1=cpu*"
    fi
    PATH="$PATH:$folder/bin"
}

install_from_conda_forge() {
    command "$1" create --yes --quiet --override-channels --channel conda-forge "$2" --prefix "$3"
}

# use_gguf TYPE: sets GGUF to the model as q8_0 or f16. MODEL_PATH may name its weights, or a ready GGUF file.
use_gguf() {
    if [[ -f "${MODEL_PATH:-}" ]]; then
        GGUF="$MODEL_PATH"
        return
    fi
    local folder="$CACHE/models/${MODEL//\//--}"
    python_environment gguf==0.19.0 safetensors==0.8.0 huggingface-hub
    if [[ -z "${MODEL_PATH:-}" ]]; then
        MODEL_PATH="$folder/weights"
        set_up "$MODEL_PATH" "downloading $MODEL" download_weights
    fi
    # Named after the weights, so that other weights under the same model name are converted anew.
    folder="$folder/$1-$(cat "$MODEL_PATH"/*.safetensors | cksum | cut -d' ' -f1)" ||
        fail "$MODEL_PATH holds no .safetensors file."
    set_up "$folder" "converting $MODEL to $1" \
        "$ENVIRONMENT/bin/python" "$BENCHMARKS/helpers/to_gguf.py" "$MODEL_PATH" "$1"
    # shellcheck disable=SC2034 # for the caller
    GGUF="$folder/model.gguf"
}

download_weights() {
    "$ENVIRONMENT/bin/hf" download "$MODEL" --include '*.safetensors' --include '*config.json' \
        --include 'tokenizer*' --include 'special_tokens_map.json' --exclude '*/*' --local-dir "$1"
}
