# The lowest eval score that counts, from 0 to 1. A model's own entry wins over the default.
# The figures for the GPU models are InferenceX's.
default:
  gsm8k: 0.90
  gpqa_diamond_cot_n_shot: 0.30
  swebench_lite: 0.50
  capitals: 0.60  # the task that this repository runs on a CPU

# By model prefix.
models:
  dsr1: {gsm8k: 0.91}
  dsv4: {gsm8k: 0.91}
  glm5: {gsm8k: 0.94}
  glm5.1: {gsm8k: 0.93}
  gptoss: {gsm8k: 0.91}
  kimik2.5: {gsm8k: 0.90}
  minimaxm2.5: {gsm8k: 0.92}
  qwen3.5: {gsm8k: 0.94}
