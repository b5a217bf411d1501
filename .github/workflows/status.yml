# Keeps a commit status on each PR: if it merges now, will its results land?
name: status

# Every push and label that matters starts run-sweep, so its end stands for them all.
on: # zizmor: ignore[dangerous-triggers] only the default branch's code runs
  workflow_run:
    workflows: [run-sweep]
    types: [completed]
  issue_comment:
    types: [created, edited, deleted]

permissions: {}

jobs:
  status:
    name: status
    if: >-
      (github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.pull_requests[0])
      || (github.event.issue.pull_request && github.event.issue.state == 'open'
      && (contains(github.event.comment.body, '/reuse-sweep-run')
      || contains(github.event.changes.body.from, '/reuse-sweep-run')))
    concurrency:
      group: status-${{ github.event.issue.number || github.event.workflow_run.pull_requests[0].number }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      actions: read # the sweeps and their artifacts
      contents: read
      pull-requests: read # the reuse command
      statuses: write # the answer
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: true # the task fetches, and a private repository needs the token for that
      # On its own, because a failed set-up exits 1 too.
      - run: ./dev python --version
      # Exit codes 1 and 3 are answers, which the commit status carries.
      - run: ./dev status --pr "$PR" --publish --format github || [[ $? == [13] ]]
        env:
          GH_TOKEN: ${{ github.token }}
          PR: ${{ github.event.issue.number || github.event.workflow_run.pull_requests[0].number }}
