# Figures published by InferenceX (SemiAnalysis), from https://github.com/SemiAnalysisAI/InferenceX/actions/runs/29784780049
# MiniMax-M3 with the EAGLE3 head whose name ends in -GQA.
# Sampling: temperature 1.0, top-p 0.95, top-k 40.
minimax-m3:
  thinking_on:
    1: 1.79
    2: 2.39
    3: 2.78
    4: 3.02
    5: 3.21
    6: 3.30
    7: 3.52
    8: 3.51
  thinking_off:
    1: 1.83
    2: 2.46
    3: 2.97
    4: 3.29
    5: 3.72
    6: 3.76
    7: 3.75
    8: 3.93
