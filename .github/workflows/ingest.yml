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
    outputs:
      report: ${{ steps.report.outputs.artifact-url }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0 # the configs as they were merged, although main may have moved on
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
      # An ingest that holds some points back fails, but has published the others.
      - if: "!cancelled()"
        run: ./dev report --out site
        env:
          SWEEPGATE_DATABASE_URL: ${{ secrets.SWEEPGATE_DATABASE_URL }}
      - id: report
        if: "!cancelled() && hashFiles('site/index.html') != ''"
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: report, path: site, overwrite: true }

  # Pages are public, so a repository opts in with a variable. Unlike a file, that is not copied to a fork.
  pages:
    name: pages
    needs: ingest
    if: "!cancelled() && vars.SWEEPGATE_PAGES_URL != '' && needs.ingest.outputs.report != ''"
    # `audit` takes a failed or cancelled run for lost results, so this job must make it neither.
    continue-on-error: true
    concurrency:
      group: pages
      queue: max
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    environment: github-pages
    permissions:
      pages: write # the deployment
      id-token: write # proves to Pages where the deployment comes from
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: report, path: site }
      # A deployment refuses two artifacts of one name, which a second attempt would leave.
      - uses: actions/upload-pages-artifact@7b1f4a764d45c48632c6b24a0339c27f5614fb0b # v4.0.0
        with: { name: "pages-${{ github.run_attempt }}", path: site }
      - uses: actions/deploy-pages@d6db90164ac5ed86f2b6aed7e0febac5b3c0c03e # v4.0.5
        with: { artifact_name: "pages-${{ github.run_attempt }}" }
