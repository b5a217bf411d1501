#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=benchmarks/benchmark_lib.sh
source "$(dirname "$0")/../../benchmark_lib.sh"
require_engine sglang
fetch_weights

DRAFT_LENGTH=3

# Replayed text is synthetic, so drafts are accepted at the rate measured on real prompts.
# That makes the output meaningless: an eval must verify drafts for real.
if [[ "$EVAL_ONLY" != true ]]; then
    export SGLANG_SIMULATE_ACC_LEN=3.39
    export SGLANG_SIMULATE_ACC_METHOD=match-expected
    export SGLANG_SIMULATE_ACC_TOKEN_MODE=real-draft-token
    check_golden_acceptance qwen3.5_mtp "$DRAFT_LENGTH" "$SGLANG_SIMULATE_ACC_LEN"
fi

# A session's subagents send requests beside it, so there are more requests than sessions.
start_server python3 -m sglang.launch_server \
    --model-path "${MODEL_PATH:-$MODEL}" \
    --served-model-name "$MODEL" \
    --host 127.0.0.1 \
    --port "$PORT" \
    --tp-size "$TP" \
    --ep-size "$EP_SIZE" \
    --max-running-requests $((2 * CONC)) \
    --mem-fraction-static 0.8 \
    --enable-metrics \
    --reasoning-parser qwen3 \
    --tool-call-parser qwen3_coder \
    --speculative-algorithm NEXTN \
    --speculative-num-steps "$DRAFT_LENGTH" \
    --speculative-eagle-topk 1 \
    --speculative-num-draft-tokens $((DRAFT_LENGTH + 1))

if [[ "$EVAL_ONLY" == true ]]; then
    run_eval
else
    run_agentic_replay semianalysis_cc_traces_weka_062126_256k
fi
