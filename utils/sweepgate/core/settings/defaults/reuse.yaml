# The sweep workflow, and the branch whose pushes it ingests.
workflow: run-sweep.yml
branch: main
# The PR comment that authorizes reuse. Its author needs write permission; when GitHub
# will not tell a user's permission, one of these associations stands in for it.
command: /reuse-sweep-run
trusted-associations: [OWNER, MEMBER, COLLABORATOR]
# A commit of main that has `merge-workflow` follows the pin procedure (docs/recovery.md). There
# `pin-command` may name any run, also one of `fork-workflow`, and `comment-workflow` reacts to it.
merge-workflow: merge-ingest.yml
pin-command: /use
fork-workflow: e2e-tests.yml
comment-workflow: reuse-sweep-comment.yml
# Started by hand, it asks again for the ingest of a merge.
redispatch-workflow: recover-reused-ingest.yml
# A run holds results if it has an artifact that matches one of these patterns.
result-artifacts: [results_bmk, eval_results_all, bmk_agentic_*, h3-results-*]
# Patterns for the names of the sweep workflow's jobs.
jobs:
  setup: setup
  gates: [check-changelog, reuse-sweep-gate]
  gpu: [single-node*, multi-node*, agentic*, eval, eval *, video, canary, canary-sweep*, sweep-*]
  validate-artifacts: [reuse-ingest-artifacts]
  trigger-ingest: [trigger-ingest, trigger-agentic-ingest]
  validate-video: [validate-video-results]
  # Steps, not jobs: those of `merge-workflow` that hand results over.
  dispatch-steps: [Trigger database ingest, Publish reused videos]
# Where the ingest runs. `{repository}` stands for this repository's `owner/name`.
# It is found by the run ids that it names. `workflows` tells it from whatever else the dispatch
# starts, and is listed by name if the repository's runs cannot be listed together.
ingest:
  repository: "{repository}-app"
  workflows: [ingest-results.yml, ingest-agentic-results.yml]
# The label that `recover --publish` puts on its PR.
recovery-label: full-sweep-fail-fast
# The commit status that `status --publish` sets.
status-context: sweepgate/reuse
# `status` and `audit` warn about results that expire within this many days.
expiry-warning-days: 14
