# [isl, osl] pairs for which the sweep workflow starts jobs.
sequences: [[1024, 1024], [8192, 1024]]
# Pairs whose rows may be selected for evals, and the lowest concurrency at which they are.
eval-sequences: [[8192, 1024]]
min-eval-conc: 16
# GitHub runs at most 256 jobs from one matrix. Set split-buckets if the workflow splits larger ones.
max-bucket-rows: 256
split-buckets: false
# No node counts as having more memory than this for KV offloading.
max-cpu-dram-mib: 2861022
# By model prefix: the vendor's eval suite, which every agentic row with `srt-recipe` runs beside the usual eval.
eval-suites:
  kimik3: {framework: kimi-vendor, suite: kimi_tool_call_schema_full}
  minimaxm3: {framework: minimax-vendor, suite: minimax_m3_full}
# For GPU hours, where no job's duration is known: the minutes until the server is up, and then for each
# fixed-sequence point and each eval. An agentic replay takes its `duration`.
estimated-minutes: {start-up: 15, point: 5, eval: 15}
