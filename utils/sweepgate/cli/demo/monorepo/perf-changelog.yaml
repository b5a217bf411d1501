- config-keys:
    - sample-fp8-h200-vllm
  description:
    - "Add the sample model"
  pr-link: https://github.com/acme/bench/pull/1
