# The label procedure with another's resolver, cut down to what a hand-over depends on.
name: run-sweep

on:
  push:
    branches: [main]
    paths: ["**perf-changelog.yaml"]
  pull_request:
    types: [synchronize, labeled, unlabeled]
    paths: ["**perf-changelog.yaml"]

concurrency:
  group: sweep-${{ github.event.number || github.sha }}
  cancel-in-progress: true

jobs:
  check-changelog:
    name: check-changelog
    if: github.event_name == 'pull_request'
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
    permissions: &reading { actions: read, contents: read, pull-requests: read }
    outputs:
      skip: ${{ steps.resolve.outputs.skip-pr-sweep }}
    steps: &resolve
      - uses: actions/checkout@v7
      - id: resolve
        run: python3 -I -S utils/find_reusable_sweep_run.py label
        env:
          GH_TOKEN: ${{ github.token }}

  setup:
    name: setup
    needs: [check-changelog, reuse-sweep-gate]
    if: >-
      !cancelled() && (github.event_name == 'push'
      || needs.check-changelog.outputs.marked == '0' && needs.reuse-sweep-gate.outputs.skip != 'true'
      && contains(toJSON(github.event.pull_request.labels), 'full-sweep'))
    permissions: *reading
    outputs:
      source: ${{ steps.resolve.outputs.reuse-source-run-id }}
    steps: *resolve

  canary-sweep:
    name: canary / lowest concurrency
    needs: setup
    if: "!cancelled() && needs.setup.result == 'success' && needs.setup.outputs.source == ''"
    runs-on: self-hosted

  trigger-ingest:
    name: trigger-ingest
    needs: setup
    if: "!cancelled() && needs.setup.outputs.source != ''"
    permissions: { contents: write }
    steps:
      - uses: actions/checkout@v7
        with: { fetch-depth: 0 }
      - run: |
          ./dev plan --base "$GITHUB_SHA^" --head "$GITHUB_SHA" --format json > plan.json
          python3 -I -S -c 'import json; print(json.dumps(json.load(open("plan.json"))["plan"]["changelog_metadata"]))' > changelog_metadata.json
      - uses: actions/upload-artifact@v7
        with: { name: changelog-metadata, path: changelog_metadata.json }
      - run: ./dev ci.trigger-ingest --source-run "$SOURCE" --merge-run "$GITHUB_RUN_ID" --publish
        env:
          GH_TOKEN: ${{ github.token }}
          SOURCE: ${{ needs.setup.outputs.source }}
