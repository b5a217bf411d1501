folder: golden_al_distribution
# A curve holds draft lengths from 1 to this.
longest-draft: 8
# How far a pinned acceptance length may be from the curve's.
tolerance: 0.005
# By model prefix. The first curve whose conditions hold is used: the draft `method`, the end of the
# checkpoint's or the draft head's name, and vLLM's `draft_sample_method`. Without a match, the file
# `<prefix>_<method>.yaml` is tried, so most new curves need no line here.
curves:
  dsv4:
    - {file: dsv4-pro-0813-dspark.yaml, method: dspark, checkpoint-ends: "0813"}
  kimik3:
    - file: kimik3_dspark_probabilistic_sample_method_block_rejection_sample_method.yaml
      method: dspark
      sampling: probabilistic
  minimaxm3:
    - {file: minimaxm3_eagle3_gqa.yaml, method: eagle3, head-ends: -GQA}
# The prefix of a recipe that no config selects is read from its path. These names differ from the prefix
# by more than punctuation.
model-names:
  deepseek-v4: dsv4
  deepseek-r1: dsr1
