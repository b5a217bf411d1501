# The pin procedure's push run. It never sweeps: without a source it fails.
name: merge-ingest

on:
  push:
    branches: [main]
    paths: ["**perf-changelog.yaml"]

jobs:
  ingest:
    name: ingest
    permissions: { actions: read, contents: write, pull-requests: read }
    steps:
      - uses: actions/checkout@v7
        with: { fetch-depth: 0 }
      - id: resolve
        run: python3 -I -S utils/find_reusable_sweep_run.py pin
        env:
          GH_TOKEN: ${{ github.token }}
      - if: steps.resolve.outputs.reuse-source-run-id == ''
        run: exit 1
      - run: |
          ./dev plan --base "$GITHUB_SHA^" --head "$GITHUB_SHA" --format json > plan.json
          python3 -I -S -c 'import json; print(json.dumps(json.load(open("plan.json"))["plan"]["changelog_metadata"]))' > changelog_metadata.json
      - uses: actions/upload-artifact@v7
        with: { name: changelog-metadata, path: changelog_metadata.json }
      - name: Trigger database ingest
        run: ./dev ci.trigger-ingest --source-run "$SOURCE" --merge-run "$GITHUB_RUN_ID" --publish
        env:
          GH_TOKEN: ${{ github.token }}
          SOURCE: ${{ steps.resolve.outputs.reuse-source-run-id }}
