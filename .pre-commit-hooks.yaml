- id: sweepgate-validate
  name: sweepgate validate
  description: Check configs, scripts and the changelog against the default branch.
  entry: sweepgate validate
  language: python
  # pre-commit hands these words to `pip install .`, so the hook gets only what `validate` needs.
  additional_dependencies: [--no-deps, --requirement=requirements-gate.txt]
  pass_filenames: false
  always_run: true # a deleted script, or one in any folder that a job reads, can break a config
