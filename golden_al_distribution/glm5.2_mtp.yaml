# Figures published by InferenceX (SemiAnalysis), from https://github.com/SemiAnalysisAI/InferenceX/actions/runs/28058352479
# GLM-5.2 with its own MTP head.
# Sampling: temperature 1.0, top-p 0.95.
glm-5.2-fp8:
  thinking_on:
    1: 1.84
    2: 2.50
    3: 2.99
    4: 3.33
    5: 3.61
    6: 3.78
    7: 3.91
    8: 4.06
