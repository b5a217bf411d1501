# Where this repository departs from the defaults, which match InferenceX. docs/settings.md lists them all.
matrix:
  # 64/16 is short enough for a CPU.
  sequences: [[64, 16], [1024, 1024], [8192, 1024]]
  eval-sequences: [[64, 16], [8192, 1024]]
  min-eval-conc: 4
  split-buckets: true

reuse:
  # Results are ingested here, not in a second repository.
  ingest:
    repository: "{repository}"
    workflows: [ingest.yml]

review:
  # llama.cpp is the engine that runs without a GPU, so nothing has to come before it.
  unordered-frameworks: [llamacpp]
