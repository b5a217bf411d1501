- config-keys:
    - smollm2-q8-cpu-llamacpp
    - dsr1-fp8-h200-vllm
    - dsr1-fp8-h200-dynamo-vllm
    - qwen3.5-fp8-h200-sglang
    - qwen3.5-fp8-h200-sglang-agentic-mtp
  description:
    - "Add SmolLM2 on a CPU with llama.cpp"
    - "Add DeepSeek-R1 on H200 with vLLM, on one node and disaggregated under Dynamo"
    - "Add Qwen3.5 on H200 with SGLang, for fixed sequences and for agentic coding with MTP"
  pr-link: XXX

- config-keys:
    - smollm2-q8-cpu-llamacpp-agentic
    - qwen3.5-fp8-h200-sglang-agentic-mtp
  description:
    - "Add an agentic replay of three small sessions on a CPU, which is not comparable with AgentX"
    - "Make agentic rows from aiperf's records, with AgentX's seed and the server's metrics"
  pr-link: XXX
