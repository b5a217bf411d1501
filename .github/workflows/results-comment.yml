# Tells a PR what its sweep measured, against the published curves.
name: results-comment

# Not a job of run-sweep: that runs the PR's own code, which must not get the database's address.
on: # zizmor: ignore[dangerous-triggers] only the default branch's code runs, and artifacts are only read
  workflow_run:
    workflows: [run-sweep]
    types: [completed]

permissions: {}

concurrency:
  group: results-comment-${{ github.event.workflow_run.id }}

jobs:
  comment:
    name: comment
    # A failed sweep gets its comment too, since a failed eval is what its reader most needs to see.
    if: >-
      github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.pull_requests[0]
      && github.event.workflow_run.conclusion != 'cancelled'
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    environment: results
    permissions:
      actions: read # the sweep's artifacts
      contents: read
      pull-requests: write # the comment
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: ./dev python -m pip install --constraint requirements-dev.txt 'psycopg[binary]'
      - run: ./dev bot.results --pr "$PR" --run "$RUN" ${SITE:+--site "$SITE"} --publish
        env:
          GH_TOKEN: ${{ github.token }}
          SWEEPGATE_DATABASE_URL: ${{ secrets.SWEEPGATE_DATABASE_URL }}
          PR: ${{ github.event.workflow_run.pull_requests[0].number }}
          RUN: ${{ github.event.workflow_run.id }}
          SITE: ${{ vars.SWEEPGATE_PAGES_URL }}
