# A point is held back if more of its requests failed than this. Warm-up requests do not count.
most-failed-percent: {fixed: 5, agentic: 10}
# An agentic point is held back if its replay lasted less than this share of the planned duration.
least-duration-percent: 90
# The reviewed list of runs and points to purge, release or correct; docs/results.md gives its format.
overrides-file: configs/run-overrides.yaml
# How long an ingest waits for a run that is still going.
wait-seconds: 300
# `compare` calls a curve a regression if its throughput or interactivity falls by more than this.
tolerance-percent: 5
# How much two measurements of one point are taken to differ, on hardware that has too few repeats to tell.
noise-percent: 5
# Dollars per GPU-hour by hardware, such as `h200: 2.5`, for the report's costs. Its readers can see them.
prices: {}
# The heading of the report.
title: Inference benchmark results
