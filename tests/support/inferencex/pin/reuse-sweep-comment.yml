# Answers a reuse command with a thumbs-up or a thumbs-down.
name: reuse-sweep-comment

on:
  issue_comment:
    types: [created]

jobs:
  acknowledge:
    name: acknowledge
    if: startsWith(github.event.comment.body, '/use') || startsWith(github.event.comment.body, '/reuse')
    permissions: { actions: read, contents: read, pull-requests: write }
    steps:
      - uses: actions/checkout@v7
      - run: python3 -I -S utils/find_reusable_sweep_run.py pin
        env:
          GH_TOKEN: ${{ github.token }}
