# The pin procedure's sweep, cut down to what a hand-over depends on. It never runs on main.
name: run-sweep

on:
  pull_request:
    types: [synchronize, labeled, unlabeled]
    paths: ["**perf-changelog.yaml"]

concurrency:
  group: sweep-${{ github.event.number || github.sha }}
  cancel-in-progress: true

jobs:
  check-changelog:
    name: check-changelog
    outputs:
      marked: ${{ steps.marker.outputs.marked }}
    steps:
      - uses: actions/checkout@v7
      - id: marker
        run: |
          marked=$(git log -1 --format=%B "$HEAD" | grep -cF '[skip-sweep]' || true)
          echo "marked=$marked" >> "$GITHUB_OUTPUT"
        env:
          HEAD: ${{ github.event.pull_request.head.sha }}

  reuse-sweep-gate:
    name: reuse-sweep-gate
    if: github.event.action == 'synchronize'
    permissions: { actions: read, contents: read, pull-requests: read }
    outputs:
      skip: ${{ steps.resolve.outputs.skip-pr-sweep }}
    steps:
      - uses: actions/checkout@v7
      - id: resolve
        run: python3 -I -S utils/find_reusable_sweep_run.py pin
        env:
          GH_TOKEN: ${{ github.token }}

  setup:
    name: setup
    needs: [check-changelog, reuse-sweep-gate]
    if: >-
      !cancelled() && needs.check-changelog.outputs.marked == '0' && needs.reuse-sweep-gate.outputs.skip != 'true'
      && contains(toJSON(github.event.pull_request.labels), 'full-sweep')

  canary-sweep:
    name: canary / lowest concurrency
    needs: setup
    if: "!cancelled() && needs.setup.result == 'success'"
    runs-on: self-hosted
