# Fails when a merged PR's results have not landed, which notifies whoever last edited the schedule.
name: audit

on:
  schedule:
    - cron: "17 6 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  audit:
    name: audit
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      actions: read # the sweeps and ingests
      contents: read
      pull-requests: read # the merges
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: true # the task fetches, and a private repository needs the token for that
      - run: ./dev audit --format github
        env:
          GH_TOKEN: ${{ github.token }}
