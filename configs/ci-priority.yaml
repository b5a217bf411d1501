# The order in which waiting jobs get a runner: the highest sum goes first.
version: 1
base-score: 1.0

adjustments:
  event:
    push: 2.0 # results of a merged change are already owed
  multi-node: 1.0 # whole nodes are hard to gather once small jobs hold them
  agentic: 0.5
  eval-only: 0.25 # short, and a low score saves the rest of the sweep
  precision: {}
  spec-decoding: {}
  framework-prefix: {}
  model-prefix: {}

labels:
  skip-queue:
    name: skip-queue
  checklist-complete:
    names: [ci-checklist-complete]
    adjustment: 0.5
  patchwork:
    names: [engine-patch]
    score: 0.0
    waived-by: [engine-patch-waived]
