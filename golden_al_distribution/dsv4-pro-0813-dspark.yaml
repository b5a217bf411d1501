# Figures published by InferenceX (SemiAnalysis), from https://github.com/SemiAnalysisAI/InferenceX/actions/runs/31742838308
# DeepSeek-V4-Pro-0813 with its DSpark heads, drafting probabilistically.
# Sampling: temperature 1.0.
deepseek-v4-pro-0813:
  thinking_on:
    1: 1.84
    2: 2.51
    3: 3.01
    4: 3.36
    5: 3.61
    6: 3.77
    7: 3.73
    8: 3.47
