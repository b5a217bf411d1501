- id: sweepgate-validate
  name: sweepgate validate
  description: Check configs, scripts and the changelog against the default branch.
  entry: sweepgate validate
  language: python
  pass_filenames: false
  files: ^(perf-changelog\.yaml$|(\.github/)?configs/|benchmarks/|runners/|golden_al_distribution/|utils/evals/)
