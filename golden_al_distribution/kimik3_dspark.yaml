# Figures published by InferenceX (SemiAnalysis), from https://github.com/SemiAnalysisAI/InferenceX/actions/runs/30304797750
# Kimi-K3 with a DSpark head and `draft_sample_method` unset.
# Sampling: temperature 1.0, top-p 0.95.
kimi-k3:
  thinking_on:
    1: 1.84
    2: 2.45
    3: 2.87
    4: 3.22
    5: 3.44
    6: 3.54
    7: 3.78
    8: 3.88
