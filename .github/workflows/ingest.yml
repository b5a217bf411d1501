name: ingest
# `recover` and `audit` find a merge's ingest by the two ids in this name.
run-name: >-
  Ingest source run ${{ github.event.client_payload.source-run-id }},
  merge run ${{ github.event.client_payload.merge-run-id }}

on:
  repository_dispatch:
    types: [ingest-results, ingest-agentic-results]

permissions: {}

concurrency:
  group: ingest-${{ github.event.client_payload.source-run-id || github.event.client_payload.run-id }}

jobs:
  ingest:
    name: ingest
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    environment: results
    permissions:
      actions: read # the runs and their artifacts
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: ./dev python -m pip install --constraint requirements-dev.txt 'psycopg[binary]'
      - run: |
          : "${SWEEPGATE_DATABASE_URL:?Set this secret. A database on the runner would vanish with it.}"
          ./dev ingest --payload "$GITHUB_EVENT_PATH" --format github
        env:
          GH_TOKEN: ${{ github.token }}
          SWEEPGATE_DATABASE_URL: ${{ secrets.SWEEPGATE_DATABASE_URL }}
          SWEEPGATE_SITE_URL: ${{ vars.SWEEPGATE_SITE_URL }}
          SWEEPGATE_SITE_SECRET: ${{ secrets.SWEEPGATE_SITE_SECRET }}
          SLACK_WEBHOOK_URL: ${{ secrets.SLACK_WEBHOOK_URL }}
      - run: ./dev report --out site
        env:
          SWEEPGATE_DATABASE_URL: ${{ secrets.SWEEPGATE_DATABASE_URL }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: report, path: site, overwrite: true }
