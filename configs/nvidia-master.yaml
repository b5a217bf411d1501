dsr1-fp8-h200-vllm:
  image: vllm/vllm-openai:v0.27.1
  model: deepseek-ai/DeepSeek-R1-0528
  model-prefix: dsr1
  precision: fp8
  framework: vllm
  runner: h200
  multinode: false
  scenarios:
    fixed-seq-len:
    - isl: 8192
      osl: 1024
      search-space:
      - { tp: 8, conc-start: 4, conc-end: 32 }
      - { tp: 8, ep: 8, dp-attn: true, conc-list: [64, 128] }

dsr1-fp8-h200-dynamo-vllm:
  image: vllm/vllm-openai:v0.27.1
  model: deepseek-ai/DeepSeek-R1-0528
  model-prefix: dsr1
  precision: fp8
  framework: dynamo-vllm
  runner: h200-multinode
  multinode: true
  disagg: true
  router: { name: dynamo-router, version: "1.3.1" }
  kv-p2p-transfer: nixl
  scenarios:
    fixed-seq-len:
    - isl: 8192
      osl: 1024
      search-space:
      - conc-list: [4, 16, 64]
        prefill:
          num-worker: 1
          tp: 8
          ep: 1
          dp-attn: false
          additional-settings:
          - "CONFIG_FILE=recipes/vllm/dsr1/8k1k/disagg-h200-1p1d-tp8.yaml"
        decode:
          num-worker: 1
          tp: 8
          ep: 1
          dp-attn: false

qwen3.5-fp8-h200-sglang:
  image: lmsysorg/sglang:v0.5.16-cu130
  model: Qwen/Qwen3.5-397B-A17B-FP8
  model-prefix: qwen3.5
  precision: fp8
  framework: sglang
  runner: h200
  multinode: false
  scenarios:
    fixed-seq-len:
    - isl: 8192
      osl: 1024
      search-space:
      - { tp: 8, ep: 8, conc-start: 4, conc-end: 64 }

qwen3.5-fp8-h200-sglang-agentic-mtp:
  image: lmsysorg/sglang:v0.5.16-cu130
  model: Qwen/Qwen3.5-397B-A17B-FP8
  model-prefix: qwen3.5
  precision: fp8
  framework: sglang
  runner: cluster:h200-slurm
  multinode: false
  scenarios:
    agentic-coding:
    - search-space:
      - { tp: 8, ep: 8, spec-decoding: mtp, kv-offloading: none, conc-list: [2, 4, 8] }
