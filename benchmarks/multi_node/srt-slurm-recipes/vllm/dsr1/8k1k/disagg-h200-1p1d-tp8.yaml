# One node prefills and one decodes; NIXL carries the KV cache between them.
name: dsr1-disagg-h200-1p1d-tp8

model:
  path: hf:deepseek-ai/DeepSeek-R1-0528
  container: vllm/vllm-openai:v0.27.1
  precision: fp8

environment:
  HF_HUB_CACHE: /hf_hub_cache # the launcher mounts the host's cache here

dynamo:
  install: true
  version: "1.3.1"

resources:
  gpu_type: h200
  gpus_per_node: 8
  prefill_nodes: 1
  prefill_workers: 1
  gpus_per_prefill: 8
  decode_nodes: 1
  decode_workers: 1
  gpus_per_decode: 8

frontend:
  type: dynamo
  enable_multiple_frontends: false

health_check:
  interval_seconds: 10
  max_attempts: 360

backend:
  type: vllm
  connector: nixl
  # Only with HF_HOME here does srt-slurm download the weights once, before the workers race for them.
  prefill_environment: &worker_environment
    HF_HOME: /hf_hub_cache
    HF_HUB_CACHE: /hf_hub_cache
    VLLM_ENGINE_READY_TIMEOUT_S: "3600"
  decode_environment: *worker_environment
  vllm_config:
    prefill:
      served-model-name: deepseek-ai/DeepSeek-R1-0528
      tensor-parallel-size: 8
      max-model-len: 9472
      max-num-batched-tokens: 16384
      gpu-memory-utilization: 0.9
      no-enable-prefix-caching: true
    decode:
      served-model-name: deepseek-ai/DeepSeek-R1-0528
      tensor-parallel-size: 8
      max-model-len: 9472
      max-num-seqs: 64
      gpu-memory-utilization: 0.9
      no-enable-prefix-caching: true

benchmark:
  type: sa-bench
  isl: 8192
  osl: 1024
  concurrencies: [4, 16, 64]
  req_rate: inf
