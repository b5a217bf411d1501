#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=benchmarks/benchmark_lib.sh
source "$(dirname "$0")/../../benchmark_lib.sh"
require_engine vllm
fetch_weights

parallelism=(--tensor-parallel-size "$TP")
if [[ "$DP_ATTENTION" == true ]]; then
    parallelism=(--data-parallel-size "$TP")
fi
if [[ "$EP_SIZE" -gt 1 ]]; then
    parallelism+=(--enable-expert-parallel)
fi

# With prefix caching, a repeated prompt would skip the prefill that is being measured.
start_server vllm serve "${MODEL_PATH:-$MODEL}" \
    --served-model-name "$MODEL" \
    --host 127.0.0.1 \
    --port "$PORT" \
    "${parallelism[@]}" \
    --max-model-len "$MAX_MODEL_LEN" \
    --max-num-seqs "$CONC" \
    --gpu-memory-utilization 0.9 \
    --no-enable-prefix-caching

if [[ "$EVAL_ONLY" == true ]]; then
    run_eval
else
    run_benchmark_serving
fi
