#!/usr/bin/env bash
# The demo reads this script and never runs it.
vllm serve "$MODEL" --tensor-parallel-size "$TP" &
vllm bench serve --model "$MODEL" --max-concurrency "$CONC"
