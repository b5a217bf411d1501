#!/usr/bin/env bash
bash "benchmarks/single_node/${SCENARIO_SUBDIR}${MODEL_PREFIX}_${PRECISION}_h200.sh"
