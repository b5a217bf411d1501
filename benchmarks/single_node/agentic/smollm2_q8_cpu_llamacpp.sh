#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=benchmarks/benchmark_lib.sh
source "$(dirname "$0")/../../benchmark_lib.sh"

use_llama_cpp "${IMAGE##*:}"
use_gguf q8_0

# A session and its subagent each get a slot, which keeps their prompt cached between turns.
# No prompt of the traces is longer than 600 tokens.
SLOTS=$((2 * CONC))
SERVER_READY_SECONDS="${SERVER_READY_SECONDS:-120}"
start_server llama-server \
    --model "$GGUF" \
    --alias "$MODEL" \
    --host 127.0.0.1 \
    --port "$PORT" \
    --threads 1 \
    --parallel "$SLOTS" \
    --ctx-size $((SLOTS * 1024)) \
    --cache-ram 0 \
    --metrics \
    --offline

if [[ "$EVAL_ONLY" == true ]]; then
    HF_HUB_OFFLINE=1 EVAL_TASK=benchmarks/evals/capitals.yaml run_eval
else
    run_agentic_replay benchmarks/traces/small --workers-max 1 --record-processors 1
fi
