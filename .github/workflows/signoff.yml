name: signoff

on: # zizmor: ignore[dangerous-triggers] only the default branch's code runs
  issue_comment:
    types: [created, edited]
  pull_request_review:
    types: [submitted, edited]
  pull_request_review_comment:
    types: [created, edited]
  workflow_dispatch:
    inputs:
      pr:
        description: The PR's number.
        required: true

permissions: {}

jobs:
  signoff:
    name: signoff
    if: >-
      inputs.pr || ((github.event.issue.pull_request || github.event.pull_request)
      && contains(github.event.comment.body || github.event.review.body, 'As a PR reviewer and CODEOWNER'))
    concurrency:
      group: signoff-${{ inputs.pr || github.event.issue.number || github.event.pull_request.number }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      actions: read # the sweep and its eval scores
      checks: read # the sweep's jobs
      contents: read
      pull-requests: write # the verdict
      statuses: write # the verdict
    steps:
      # The default branch's code judges the PR, whose files are only read.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }}
          fetch-depth: 0
          persist-credentials: true # the task fetches, and a private repository needs the token for that
      # On its own, because a failed set-up exits 1 too.
      - run: ./dev python --version
      # Exit codes 1 and 3 are verdicts, which the commit status carries.
      - run: ./dev signoff --pr "$PR" ${AUTOMATIC:+--if-signed} --publish --format github || [[ $? == [13] ]]
        env:
          GH_TOKEN: ${{ github.token }}
          PR: ${{ inputs.pr || github.event.issue.number || github.event.pull_request.number }}
          AUTOMATIC: ${{ !inputs.pr || '' }}
