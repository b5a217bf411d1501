# Figures published by InferenceX (SemiAnalysis), from https://github.com/SemiAnalysisAI/InferenceX/actions/runs/27317114007
# Qwen3.5-397B-A17B with its own MTP head.
# Sampling: top-k 20; with thinking, temperature 0.6 and top-p 0.95; without, 0.7, 0.8 and presence penalty 1.5.
qwen3.5-397b-a17b-nvfp4:
  thinking_on:
    1: 1.93
    2: 2.73
    3: 3.39
    4: 3.97
    5: 4.41
    6: 4.80
    7: 5.04
    8: 5.21
  thinking_off:
    1: 1.92
    2: 2.70
    3: 3.33
    4: 3.83
    5: 4.20
    6: 4.48
    7: 4.73
    8: 4.71
