#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=benchmarks/benchmark_lib.sh
source "$(dirname "$0")/../../benchmark_lib.sh"
require_engine sglang
fetch_weights

# With the radix cache, a repeated prompt would skip the prefill that is being measured.
start_server python3 -m sglang.launch_server \
    --model-path "${MODEL_PATH:-$MODEL}" \
    --served-model-name "$MODEL" \
    --host 127.0.0.1 \
    --port "$PORT" \
    --tp-size "$TP" \
    --ep-size "$EP_SIZE" \
    --context-length "$MAX_MODEL_LEN" \
    --max-running-requests "$CONC" \
    --mem-fraction-static 0.8 \
    --reasoning-parser qwen3 \
    --disable-radix-cache

if [[ "$EVAL_ONLY" == true ]]; then
    run_eval
else
    run_benchmark_serving
fi
