# A PR is swept when it has exactly one of these labels. Set a name to null to drop it.
primary-labels:
  sweep-enabled: {trim-conc: true}
  full-sweep-enabled: {canary: true, reusable: true}
  full-sweep-fail-fast: {canary: true, fail-fast: true, reusable: true}
  non-canary-full-sweep-enabled: {reusable: true}
  full-sweep-fail-fast-no-canary: {fail-fast: true, reusable: true}
# Labels that modify a sweep, and those of them after which its results cannot be reused.
all-evals-label: all-evals
evals-only-label: evals-only
fast-agentic-label: agentx-fast
no-reuse-labels: [evals-only, agentx-fast]
# With this label every point is measured again, and none is carried from the PR's earlier runs.
force-label: force-full-sweep
# In the head commit's message, this stops a PR's sweep.
skip-sweep-marker: "[skip-sweep]"
