# Easy enough for a 135M model, so a low score means a broken server or conversion, not a weak model.
task: capitals
dataset_path: json
dataset_kwargs:
  data_files:
    test: benchmarks/evals/capitals.jsonl
test_split: test
output_type: generate_until
doc_to_text: "What is the capital of {{country}}?"
doc_to_target: "{{capital}}"
# Without an example, some small models decline to answer.
num_fewshot: 1
fewshot_config:
  sampler: first_n
  samples:
    - { country: Cuba, capital: The capital of Cuba is Havana. }
generation_kwargs:
  until: ["\n"]
  max_gen_toks: 12
  temperature: 0
filter_list:
  - name: strict-match
    filter:
      - function: regex
        regex_pattern: '\bis \W*([A-Z]\w+)'
      - function: take_first
metric_list:
  - metric: exact_match
    aggregation: mean
    higher_is_better: true
metadata:
  version: 1
