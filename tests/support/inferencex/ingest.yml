# The site's ingest. Its title names no run, so only its log tells whose it is.
name: ingest
run-name: Ingest results

on:
  repository_dispatch:
    types: [ingest-results, ingest-agentic-results]

jobs:
  ingest:
    name: ingest
    permissions: { actions: read, contents: read }
    steps:
      - uses: actions/checkout@v7
      - run: |
          printf 'Source run: %s\nMerge run: %s\n' "$SOURCE" "$MERGE"
          ./dev ingest --payload "$GITHUB_EVENT_PATH"
        env:
          GH_TOKEN: ${{ github.token }}
          SOURCE: ${{ github.event.client_payload.source-run-id }}
          MERGE: ${{ github.event.client_payload.merge-run-id }}
          SWEEPGATE_DATABASE_URL: ${{ secrets.SWEEPGATE_DATABASE_URL }}
