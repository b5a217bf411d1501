# shellcheck shell=bash
# What every benchmark script does: start a server, then load it or score it.
# Results go to the working directory; docs/sweeps.md lists them and the job's variables.

BENCHMARKS="$(dirname "${BASH_SOURCE[0]}")"
# shellcheck source=benchmarks/messages.sh
source "$BENCHMARKS/messages.sh"
# shellcheck source=benchmarks/tools.sh
source "$BENCHMARKS/tools.sh"
# shellcheck source=benchmarks/power.sh
source "$BENCHMARKS/power.sh"

require python3 "Run: sudo apt-get install python3"
require curl "Run: sudo apt-get install curl"

# Jobs may share a host, and a fixed port could reach another job's server.
PORT="${PORT:-$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')}"
SERVER_URL="http://127.0.0.1:$PORT"
export no_proxy="127.0.0.1,${no_proxy:-${NO_PROXY:-}}"
RESULT_DIR="${RESULT_DIR:-$PWD/results}"
POLL_SECONDS="${SWEEP_POLL_SECONDS:-0.1}"
SERVER_PID=""
CHILDREN=""

# Each child leads a process group, so that its workers can be stopped even after it has gone.
in_background() {
    trap stop_children EXIT
    trap 'exit 143' HUP INT TERM
    set -m
    "$@" </dev/null &
    set +m
    CHILDREN="$! $CHILDREN"
}

stop_children() {
    trap '' HUP INT TERM
    local child deadline=$((SECONDS + 10))
    for child in $CHILDREN; do
        kill -TERM -- "-$child" || continue
        while kill -0 "$child" && ((SECONDS < deadline)); do sleep "$POLL_SECONDS"; done
        kill -KILL -- "-$child" || true
    done 2>/dev/null
}

# start_server COMMAND...: returns once the server answers. It is stopped when the script ends.
start_server() {
    ! server_answers || fail "Another server already answers on port $PORT. Stop it, or unset PORT."
    step "Starting the server"
    echo "+ $*" >&2
    local limit="${SERVER_READY_SECONDS:-3600}" started=$SECONDS
    # vLLM has a limit of its own, ten minutes, which a large model's start can exceed.
    export VLLM_ENGINE_READY_TIMEOUT_S="${VLLM_ENGINE_READY_TIMEOUT_S:-$limit}"
    in_background "$@" >server.log 2>&1
    SERVER_PID=$!
    until server_answers; do
        check_server "before it was ready"
        ((SECONDS - started <= limit)) ||
            fail "The server was not ready after $limit s (SERVER_READY_SECONDS). $(last_server_line)"
        sleep "$POLL_SECONDS"
    done
}

server_answers() { curl --silent --fail --max-time 5 --output /dev/null "$SERVER_URL/health"; }

check_server() {
    [[ -z "$SERVER_PID" ]] && return
    kill -0 "$SERVER_PID" 2>/dev/null && return
    local status=0
    wait "$SERVER_PID" || status=$?
    fail "The server exited with status $status $1. $(last_server_line)"
}

last_server_line() { echo "server.log ends: $(grep . server.log | tail -n 1)"; }

# run_client COMMAND...: a client would keep retrying a dead server, so both are watched.
run_client() {
    echo "+ $*" >&2
    in_background "$@"
    local client=$! status=0
    while kill -0 "$client" 2>/dev/null; do
        check_server "under load"
        sleep "$POLL_SECONDS"
    done
    wait "$client" || status=$?
    check_server "under load"
    ((status == 0)) || fail "$1 exited with status $status."
}

run_aiperf() {
    use_python_tool aiperf aiperf==0.13.0
    local tokenizer="$MODEL"
    if [[ -d "${MODEL_PATH:-}" ]]; then
        tokenizer="$MODEL_PATH"
        unset HF_HUB_OFFLINE TRANSFORMERS_OFFLINE # with these, aiperf takes the folder for a name on the Hub
    fi
    step "Measuring at concurrency $CONC"
    start_power_sampler
    # A request would fail now and then on a pooled connection that the server has just closed.
    run_client aiperf profile --url "$SERVER_URL" --model "$MODEL" --tokenizer "$tokenizer" \
        --concurrency "$CONC" --streaming --extra-inputs ignore_eos:true --use-server-token-count \
        --connection-reuse-strategy never --no-gpu-telemetry --ui none \
        --artifact-dir "$RESULT_DIR/aiperf_artifacts" "$@"
    stop_power_sampler
}

# run_benchmark_serving [--use-chat-template] [AIPERF_FLAG...]: random prompts of up to ISL and OSL tokens.
# shellcheck disable=SC2120 # flags are optional
run_benchmark_serving() {
    local endpoint=completions
    if [[ "${1:-}" == --use-chat-template ]]; then
        endpoint=chat
        shift
    fi
    run_aiperf --endpoint-type "$endpoint" --isl "$ISL" --osl "$OSL" --random-seed 1 --no-server-metrics \
        --prompt-corpus random --random-corpus-style sglang --random-range-ratio "$RANDOM_RANGE_RATIO" \
        --request-count $((CONC * ${REQUESTS_PER_USER:-10})) --warmup-request-count $((2 * CONC)) \
        --num-dataset-entries $((CONC * (${REQUESTS_PER_USER:-10} + 2))) "$@"
    python3 "$BENCHMARKS/helpers/aiperf_result.py" "$RESULT_DIR/aiperf_artifacts"
}

# run_agentic_replay TRACES [AIPERF_FLAG...]: recorded coding sessions, through the chat endpoint.
# TRACES is the name of one of aiperf's public datasets, or the path of a folder. sweepgate makes the row.
run_agentic_replay() {
    local traces="${WEKA_LOADER_OVERRIDE:-$1}" seconds="$DURATION" flags urls
    shift
    if [[ "$AIPERF_EXPERIMENTAL_FAST" == 1 ]] && ((seconds > 1200)); then seconds=1200; fi
    flags=(--public-dataset "$traces" --num-dataset-entries 393)
    if [[ "$traces" == */* ]]; then flags=(--custom-dataset-type weka_trace --input-file "$traces"); fi
    # Otherwise aiperf refuses, before it sends a request, whatever AgentX would not accept.
    if [[ "${AGENTX_COMPARABLE:-true}" == false ]]; then flags+=(--unsafe-override); fi
    if [[ -n "${AIPERF_SERVER_METRICS_URLS:-}" ]]; then
        IFS=, read -ra urls <<<"$AIPERF_SERVER_METRICS_URLS"
        flags+=(--server-metrics "${urls[@]}")
    fi
    # Preparing the traces takes longer than aiperf waits by default.
    export AIPERF_DATASET_CONFIGURATION_TIMEOUT=1800 AIPERF_SERVICE_PROFILE_CONFIGURE_TIMEOUT=1800
    # A replay's samples stay with its records. Its summary's times name no zone, and UTC has no summer time.
    local POWER_DIR="$RESULT_DIR"
    mkdir -p "$RESULT_DIR"
    echo +0000 >"$RESULT_DIR/agentic_power_timezone_offset.txt"
    TZ=UTC run_aiperf --endpoint-type chat --scenario inferencex-agentx-mvp "${flags[@]}" --random-seed 42 \
        --trajectory-start-min-ratio 0.25 --trajectory-start-max-ratio 0.75 --agentic-warmup-grace-period 1800 \
        --failed-request-threshold "${AIPERF_FAILED_REQUEST_THRESHOLD:-0.10}" --tokenizer-trust-remote-code \
        --slice-duration 1.0 --server-metrics-formats json csv --benchmark-duration "$seconds" "$@"
    # The row takes the size of the KV cache from it.
    if [[ -f server.log ]]; then cp server.log "$RESULT_DIR"; fi
    require_server_metrics "${AIPERF_REQUIRED_SERVER_METRIC_PREFIX:-}"
}

# require_server_metrics PREFIX: unless that is empty, aiperf must have scraped a metric whose name starts so.
require_server_metrics() {
    [[ -z "$1" ]] || grep -qsF "\"$1" "$RESULT_DIR/aiperf_artifacts/server_metrics_export.json" ||
        fail "aiperf scraped no server metric that starts with $1 (AIPERF_REQUIRED_SERVER_METRIC_PREFIX)."
}

# Scores the server on EVAL_TASK. srt-slurm calls this too: it sets PORT, MODEL_NAME and the concurrencies.
run_eval() {
    use_python_tool lm_eval 'lm_eval[api]==0.4.13'
    local levels="${EVAL_CONCURRENT_REQUESTS:-$CONC}" task="${EVAL_TASK:-$BENCHMARKS/evals/gsm8k.yaml}"
    local server="model=${MODEL_NAME:-$MODEL},base_url=$SERVER_URL/v1/chat/completions" users file ending=""
    for users in $levels; do
        step "Scoring $(basename "$task" .yaml) at concurrency $users"
        OPENAI_API_KEY=EMPTY run_client lm_eval --model local-chat-completions --apply_chat_template \
            --model_args "$server,num_concurrent=$users,max_retries=1,timeout=1800,tokenized_requests=False" \
            --tasks "$task" ${EVAL_LIMIT:+--limit "$EVAL_LIMIT"} --log_samples --output_path "$RESULT_DIR/eval"
        if [[ "$users" != "$levels" ]]; then ending="_conc$users"; fi
        for file in "$RESULT_DIR"/eval/*/*; do
            mv "$file" "$(basename "${file%.*}")$ending.${file##*.}"
        done
    done
}

# check_golden_acceptance CURVE DRAFT_LENGTH VALUE: a script spells the value out, where `review` can read it.
check_golden_acceptance() {
    local curve="$BENCHMARKS/../golden_al_distribution/$1.yaml" golden
    golden=$(awk -v key="$2:" '$1 ~ /^thinking_/ { mode = $1 } mode == "thinking_on:" && $1 == key { print $2 + 0 }' \
        <(tr -d "\r\"'" <"$curve"))
    [[ -n "$golden" ]] || fail "golden_al_distribution/$1.yaml has no value for draft length $2."
    awk -v golden="$golden" -v value="$3" 'BEGIN { exit golden != value }' ||
        fail "The acceptance length is $3, but golden_al_distribution/$1.yaml gives $golden."
}
