# The reviewed list of runs and points to purge or correct; docs/results.md gives its format.
overrides-file: configs/run-overrides.yaml
# How long an ingest waits for a run that is still going.
wait-seconds: 300
# `compare` marks a point whose throughput or interactivity falls by more than this.
tolerance-percent: 5
# The heading of the report.
title: Inference benchmark results
