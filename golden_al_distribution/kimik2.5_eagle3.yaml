# Figures published by InferenceX (SemiAnalysis), from https://github.com/SemiAnalysisAI/InferenceX/actions/runs/28122195822
# Kimi-K2.5 with an EAGLE3 head.
# Sampling: top-p 0.95; temperature 1.0 with thinking, 0.6 without.
kimi-k2.5-nvfp4:
  thinking_on:
    1: 1.83
    2: 2.43
    3: 2.88
    4: 3.24
    5: 3.46
    6: 3.62
    7: 3.71
    8: 3.77
  thinking_off:
    1: 1.80
    2: 2.33
    3: 2.75
    4: 3.06
    5: 3.25
    6: 3.43
    7: 3.46
    8: 3.51
