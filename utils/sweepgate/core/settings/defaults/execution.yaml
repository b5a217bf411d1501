# The shell library that every job may use.
library: benchmarks/benchmark_lib.sh
# Globs of files that a kind of job depends on, whether or not a script names them.
always:
  every:
    - .gitattributes
    - "benchmarks/*.gitattributes"
    - "runners/*.gitattributes"
    - .github/workflows/benchmark.yml
  eval: ["utils/evals/*"]
  single-node: [.github/workflows/benchmark-tmpl.yml]
  multi-node: [.github/workflows/benchmark-multinode-tmpl.yml]
  fixed-seq-len: ["utils/bench_serving/*", utils/process_result.py]
  agentic-coding:
    - utils/aiperf
    - utils/agentic/aggregation/*
    - utils/agentic/validation/*
    - utils/agentic-benchmark/requirements.txt
  # Jobs whose arm has `srt-recipe`, and their evals. Such a job's client is whatever its recipe names.
  srt-recipe:
    - benchmarks/runtime_settings.sh
    - benchmarks/check_env.sh
    - infx/launch/*
    - infx/clusters/*
    - infx/srt_slurm/*
    - infx/bench/*
    - infx/bench_serving/*
    - uv.lock
    - utils/srt-slurm
    - runners/srt-slurm/patches/*.patch
  eval-srt-recipe: ["benchmarks/*srt_eval.sh", "infx/evals/*"]
# The programs that turn configs into rows. With what they import, they count for every job.
row-makers:
  - utils/process_changelog.py
  - utils/matrix_logic/generate_sweep_configs.py
  - infx/matrix/plan.py
  - infx/matrix/generate.py
  # Every row passes through these on its way to the job.
  - utils/ci_priority.py
  - infx/workflows/ci_priority.py
# Globs of files that no job depends on, unless a script names that very file.
never: ["*.md", "*/test_*.py", "*/tests/*", "*/.gitignore"]
# Sweepgate itself, where a repository holds it. Only these of its modules can move a result.
# A version that lacks any of them is laid out differently, so all of it counts.
own-code:
  folder: utils/sweepgate/
  always:
    # A job's environment, and the making of its row.
    - plan/environment.py
    - sweep/job.py
    - sweep/launch.py
    - sweep/harvest.py
    - results/artifacts/json_files.py
    - results/artifacts/job_fields.py
    - results/artifacts/raw_result.py
    - results/artifacts/eval_result.py
    - results/power/job.py
    - results/power/energy.py
    - results/power/single_node.py
    - results/power/multi_node.py
    - sweep/replays.py
    - results/agentic/records.py
    - results/agentic/request_metrics.py
    - results/agentic/row.py
    - results/agentic/server_export.py
    - results/agentic/server_metrics.py
    # Those take sizes and numbers from these.
    - core/scalars.py
    - plan/point.py
    - plan/rows.py
    - results/artifacts/rows.py
  # What the drop-in scripts do inside a job.
  if-imported:
    - scripts/process_result.py
    - scripts/process_agentic_result.py
    - scripts/inject_synthetic_acceptance.py
    - checks/golden/inject.py
    - execution/engines.py
# Where scripts and recipes live.
script-folders: [benchmarks, runners]
# Additional settings that name a recipe; and the folders of recipes, each with the prefix that stands for it.
recipe-settings: [CONFIG_FILE, EVAL_CONFIG_FILE]
recipe-folders:
  benchmarks/multi_node/srt-slurm-recipes/: recipes/
  benchmarks/single_node/srt-slurm-recipes/: benchmarks/single_node/srt-slurm-recipes/
  benchmarks/multi_node/llm-d-recipes/: ""
# Functions of the library that srt-slurm calls from its own scripts.
recipe-runner-calls: [run_eval, append_lm_eval_summary, stage_eval_artifacts, check_env_vars]
# YAML maps of which a job reads one block, and the variable that names the block.
keyed-files:
  "benchmarks/*/models*.yaml": MODEL_NAME
# Files outside the repository that can be sourced without changing a job's variables.
harmless-sources: ["*/bin/activate", "*/bin/env", "*/profile.d/conda.sh"]
# When more configs than this name a changed shared file or function, `validate` takes them all as reached.
most-evaluated: 16
# After this many statements, a search evaluates no further config. Those that are left count as reached too.
most-steps: 15000
