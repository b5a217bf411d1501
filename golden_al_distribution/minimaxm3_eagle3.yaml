# Figures published by InferenceX (SemiAnalysis), from https://github.com/SemiAnalysisAI/InferenceX/actions/runs/28061204145
# MiniMax-M3 with the plain EAGLE3 head.
# Sampling: temperature 1.0, top-p 0.95, top-k 40.
minimax-m3:
  thinking_on:
    1: 1.78
    2: 2.38
    3: 2.83
    4: 3.11
    5: 3.35
    6: 3.45
    7: 3.53
    8: 3.74
  thinking_off:
    1: 1.84
    2: 2.52
    3: 2.93
    4: 3.41
    5: 3.59
    6: 3.57
    7: 3.85
    8: 4.06
