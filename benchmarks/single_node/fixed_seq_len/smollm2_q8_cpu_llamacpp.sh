#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=benchmarks/benchmark_lib.sh
source "$(dirname "$0")/../../benchmark_lib.sh"

use_llama_cpp "${IMAGE##*:}"
use_gguf q8_0

# One thread, since the load generator needs a core too. The context is shared out among the slots.
SERVER_READY_SECONDS="${SERVER_READY_SECONDS:-120}"
start_server llama-server \
    --model "$GGUF" \
    --alias "$MODEL" \
    --host 127.0.0.1 \
    --port "$PORT" \
    --threads 1 \
    --parallel "$CONC" \
    --ctx-size $((CONC * MAX_MODEL_LEN)) \
    --no-cache-prompt \
    --cache-ram 0 \
    --offline

if [[ "$EVAL_ONLY" == true ]]; then
    HF_HUB_OFFLINE=1 EVAL_TASK=benchmarks/evals/capitals.yaml run_eval
else
    REQUESTS_PER_USER=4 run_benchmark_serving --workers-max 1 --record-processors 1
fi
