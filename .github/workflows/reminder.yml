name: reminder

on: # zizmor: ignore[dangerous-triggers] forks need the comment too, and nothing of the PR is checked out
  pull_request_target:
    types: [opened, reopened, ready_for_review, review_requested, edited]

permissions: {}

concurrency:
  group: reminder-${{ github.event.pull_request.number }}

jobs:
  remind:
    name: remind
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: write # the comments
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: |
          ./dev bot.remind --pr "$PR" --publish
          ./dev bot.bilingual --pr "$PR" --publish
        env:
          GH_TOKEN: ${{ github.token }}
          PR: ${{ github.event.pull_request.number }}
