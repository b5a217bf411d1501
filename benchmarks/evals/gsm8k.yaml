# GSM8K for chat models, which may think at length before they answer.
task: gsm8k
dataset_path: openai/gsm8k
dataset_name: main
test_split: test
fewshot_split: train
num_fewshot: 5
output_type: generate_until
doc_to_text: "{{question}}\nFinish with a line that holds #### and the number."
doc_to_target: "{{answer}}"
generation_kwargs:
  until: ["<|endoftext|>"] # Dynamo refuses an empty list, and no answer holds this
  max_gen_toks: 6144
  temperature: 0
filter_list:
  - name: strict-match
    filter:
      - function: regex
        regex_pattern: '#### \$?(-?[\d,]*\.?\d+)'
        group_select: -1
      - function: take_first
metric_list:
  - metric: exact_match
    aggregation: mean
    higher_is_better: true
    regexes_to_ignore: [",", '(?s).*#### ']
metadata:
  version: 1
