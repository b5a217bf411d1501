# The names under which results are stored, each with the title that the report shows. A model or hardware that
# is not here is stored under its own name, and reported. Set a name to null to take it off the list.
models:
  dsr1: DeepSeek R1 0528
  dsr1qwen3: DeepSeek R1 0528 Qwen3 8B
  dsv4: DeepSeek V4 Pro
  dsv41flash: DeepSeek V4.1 Flash
  dsv4flash: DeepSeek V4 Flash
  glm5: GLM-5
  glm5.1: GLM-5.1
  glm5.2: GLM-5.2
  glm5.3: GLM-5.3
  glm5.3flash: GLM-5.3 Flash
  gptoss120b: gpt-oss 120B
  h3: H3
  kimik2.5: Kimi K2.5
  kimik2.6: Kimi K2.6
  kimik2.7-code: Kimi K2.7 Code
  kimik3: Kimi K3
  kimik3.1: Kimi K3.1
  llama70b: Llama 3.3 70B Instruct
  mimov2.6flash: MiMo V2.6 Flash
  minimaxm2.1: MiniMax M2.1
  minimaxm2.5: MiniMax M2.5
  minimaxm2.7: MiniMax M2.7
  minimaxm3: MiniMax M3
  minimaxm31flash: MiniMax M3.1 Flash
  musespark: Muse Spark Open 816B A42B
  qwen3-0.6b: Qwen3 0.6B
  qwen3.5: Qwen3.5 397B A17B
  qwen3.8next: Qwen3.8 Flash Next
  smollm2: SmolLM2 135M Instruct
# Other model prefixes. An ending such as `-fp8` needs no entry.
model-aliases:
  70b: llama70b
  deepseek-r1-0528: dsr1
  dsr1-power: dsr1
  dsv4f: dsv4flash
  dsv4pro: dsv4
  glm5.2-sgl-balanced: glm5.2
  glm5.2-sgl-lowlat: glm5.2
  glm5.2-sgl-throughput: glm5.2
  glm5.2-vllm-cp: glm5.2
  gptoss: gptoss120b
  gptoss-power: gptoss120b
  kimik2.7: kimik2.7-code
  minimaxm25: minimaxm2.5
  minimaxm3arf: minimaxm3
  minimaxm3fp8kv: minimaxm3
  minimaxm3pp2: minimaxm3
  multiturn: dsr1
# For rows that state no prefix: the last part of `model`, in lower case and without its precision ending.
checkpoints:
  deepseek-r1: dsr1
  deepseek-r1-0528: dsr1
  deepseek-r1-0528-qwen3-8b: dsr1qwen3
  deepseek-v4-flash: dsv4flash
  deepseek-v4-pro: dsv4
  glm-5: glm5
  glm-5.1: glm5.1
  glm-5.2: glm5.2
  gpt-oss-120b: gptoss120b
  gpt-oss-120b-w: gptoss120b
  kimi-k2.5: kimik2.5
  kimi-k2.6: kimik2.6
  kimi-k2.7-code: kimik2.7-code
  kimi-k3: kimik3
  llama-3.3-70b-instruct: llama70b
  minimax-m2.1: minimaxm2.1
  minimax-m2.5: minimaxm2.5
  minimax-m2.7: minimaxm2.7
  minimax-m3: minimaxm3
  qwen3.5-397b-a17b: qwen3.5

# Hardware is the part of a runner label after the last `:` and before the first `-` or `_`.
hardware:
  a100: A100
  b200: B200
  b300: B300
  cpu: CPU
  gb200: GB200
  gb300: GB300
  h100: H100
  h200: H200
  mi300x: MI300X
  mi325x: MI325X
  mi355x: MI355X
  rtx5090: RTX 5090
  rtx6000pro: RTX PRO 6000
  vr200: VR200
hardware-aliases:
  gbt350docker: mi355x
  spuraim: mi355x
  vrnvl72: vr200

# Another framework is stored, and reported.
frameworks:
  atom: ATOM
  dynamo-sglang: Dynamo SGLang
  dynamo-trt: Dynamo TRT-LLM
  dynamo-vllm: Dynamo vLLM
  llamacpp: llama.cpp
  llmd-vllm: llm-d vLLM
  mooncake-atom: Mooncake ATOM
  mori-sglang: MoRI SGLang
  sglang: SGLang
  tilert: TileRT
  trt: TRT-LLM
  vllm: vLLM
  vllm-disagg: vLLM disaggregated
framework-aliases:
  atom-disagg: mooncake-atom
  dynamo-trtllm: dynamo-trt
  sglang-disagg: mori-sglang
  trtllm: trt
# Frameworks that begin so are disaggregated, unless the row says otherwise.
disaggregated-prefixes: [dynamo-, mori-]

# Another precision is stored, and reported.
precisions:
  bf16: BF16
  fp16: FP16
  fp4: FP4
  fp4fp8: FP4 + FP8
  fp8: FP8
  int4: INT4
  q8: Q8
precision-aliases:
  mxfp4: fp4
  nvfp4: fp4

# Agentic trace sets, as patterns for the last part of their name. Another is stored, and reported.
datasets: [cc-traces-weka*]
# Patterns for the names of metrics. Another is stored, with a warning.
metrics:
  [mean_*, median_*, std_*, "p[0-9]*", "*tput*", "*_rate", "*_tokens", "*requests*", kv_*, "*_pct", "*_seconds",
   "*_gb", num_gpus, "*power*", "*joules*", "*energy*"]
