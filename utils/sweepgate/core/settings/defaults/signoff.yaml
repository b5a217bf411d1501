# A sign-off holds this phrase, then the boxes of the template in this file.
phrase: As a PR reviewer and CODEOWNER
checklist: docs/PR_REVIEW_CHECKLIST.md
# The commit status that `signoff --publish` sets.
status-context: codeowner-signoff-verify
# Patterns for the names of the jobs in each lane of a sweep. Each lane that the plan fills must be green.
lanes:
  single-node: [single-node*, canary-sweep*]
  multi-node: ["multi-node [0-9]*"]
  agentic: [agentic /*]
  multi-node agentic: [multi-node agentic /*]
  eval: [eval /*]
  agentic eval: [agentic eval /*]
  multi-node eval: [multi-node eval /*]
  multi-node agentic eval: [multi-node agentic eval /*]
# Where a single-node vLLM or SGLang recipe is documented: a merged PR, or a published page.
recipe-repositories: [vllm-project/recipes, sgl-project/sglang]
recipe-pages: [recipes.vllm.ai, docs.sglang.io/cookbook]
# A box belongs to the first check with a `box` word in it, and may stay unticked if that check is N/A.
# A failed check goes to a person if the detail section has an `excuse` word, or "Check N".
topics:
  - {check: 12, box: [append-only]}
  - {check: 11, box: [golden], excuse: [golden, acceptance, curve]}
  - {check: 10, box: [waiver], excuse: [patch, waiver]}
  - {check: 9, box: [chat template]}
  - {check: 8, box: [hf-overrides]}
  - {check: 7, box: [deprecated], excuse: [deprecat, retire, MODELS.md]}
  - {check: 3, box: [cookbook]}
  - check: 6
    box: [vLLM/SGLang]
    excuse: [upstream image, custom image, vendor image, engine-first, new hardware, new model, new architecture]
# Words of the box that promises reasons. It may stay unticked.
reasons-box: [any of the above]
# The reminder goes to PRs that touch one of these paths, and names these labels.
reminder-paths: [configs/*-master.yaml, .github/configs/*-master.yaml, benchmarks/*, perf-changelog.yaml]
preferred-label: full-sweep-fail-fast
thorough-label: full-sweep-enabled
# Where a run's results can be seen before they are published. `{run}` is its id, `{run_url}` its page.
report-urls:
  - https://inferencex.semianalysis.com/inference?unofficialRun={run}
  - https://inferencex.semianalysis.com/evaluation?unofficialRun={run}
