# Runs on any laptop: `invoke sweep --key smollm2-q8-cpu-llamacpp --out run`.
smollm2-q8-cpu-llamacpp:
  # There is no container. The tag is the conda-forge build of llama.cpp that the first run installs.
  image: conda-forge/llama.cpp:9222
  model: HuggingFaceTB/SmolLM2-135M-Instruct
  model-prefix: smollm2
  precision: q8
  framework: llamacpp
  runner: cpu
  multinode: false
  scenarios:
    fixed-seq-len:
    - isl: 64
      osl: 16
      search-space:
      - { tp: 1, conc-list: [1, 4] }

# Replays the three short sessions of benchmarks/traces/small.
smollm2-q8-cpu-llamacpp-agentic:
  image: conda-forge/llama.cpp:9222
  model: HuggingFaceTB/SmolLM2-135M-Instruct
  model-prefix: smollm2
  precision: q8
  framework: llamacpp
  runner: cluster:cpu
  multinode: false
  scenarios:
    agentic-coding:
    - agentx-comparable: false
      duration: 30
      search-space:
      - { tp: 1, kv-offloading: none, conc-list: [1, 2] }
