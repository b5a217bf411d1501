# A config's `runner` is one of these labels. A label starts with its hardware, which picks the benchmark
# script. A node's name up to its first underscore picks the launcher: runners/launch_<that>.sh.
# `sweep` uses a label's first node unless `--node` names others.
labels:
  cpu:
    - local_0
    - slurm_cpu-0
  cluster:cpu:
    - local_0
  h200:
    - docker_h200-0
    - slurm_h200-0
    - slurm_h200-1
  cluster:h200-slurm:
    - slurm_h200-0
    - slurm_h200-1
  h200-multinode:
    - srt-slurm_h200-0

hardware:
  cluster:h200-slurm:
    available-cpu-dram-mib: 1900000
    gpus-per-node: 8
