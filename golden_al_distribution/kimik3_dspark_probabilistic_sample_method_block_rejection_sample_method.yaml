# Figures published by InferenceX (SemiAnalysis), from https://github.com/SemiAnalysisAI/InferenceX/actions/runs/30316471205
# Kimi-K3 with a DSpark head, probabilistic drafting and block rejection.
# Sampling: temperature 1.0, top-p 0.95.
kimi-k3:
  thinking_on:
    1: 1.85
    2: 2.51
    3: 3.00
    4: 3.36
    5: 3.62
    6: 3.75
    7: 3.84
    8: 4.00
