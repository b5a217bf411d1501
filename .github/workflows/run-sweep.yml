# What runs for an event is decided in sweepgate.sweep.ci.decision. These jobs only follow its answer.
name: run-sweep

on:
  push:
    branches: [main]
    paths: [perf-changelog.yaml]
  pull_request:
    types: [ready_for_review, synchronize, labeled, unlabeled]
    paths: [perf-changelog.yaml]

permissions: {}

jobs:
  check-changelog:
    name: check-changelog
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - &history
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: ./dev gate

  reuse-sweep-gate:
    name: reuse-sweep-gate
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    permissions:
      actions: write # cancelling the PR's earlier sweeps
      contents: read
      pull-requests: read # the reuse command
    outputs:
      mode: ${{ steps.decide.outputs.mode }}
    steps:
      - *history
      - id: decide
        run: ./dev ci.decide --format github
        env: &token
          GH_TOKEN: ${{ github.token }}
      # Not `concurrency` on the workflow: that would also cancel a sweep that can still be reused.
      - if: steps.decide.outputs.supersedes == 'true'
        run: ./dev ci.cancel-earlier --run "$GITHUB_RUN_ID" --publish
        continue-on-error: true # the new sweep must not fail over it
        env: *token

  setup:
    name: setup
    needs: [check-changelog, reuse-sweep-gate]
    if: >-
      !cancelled() && !failure()
      && (github.event_name == 'push' || needs.reuse-sweep-gate.outputs.mode == 'sweep')
    runs-on: ubuntu-24.04
    permissions:
      actions: read # the PR's sweeps
      contents: read
      pull-requests: write # the comment on what runs and what is carried
    outputs:
      mode: ${{ steps.setup.outputs.mode }}
      source-run-id: ${{ steps.setup.outputs.source-run-id }}
      canary: ${{ steps.setup.outputs.canary }}
      batches: ${{ steps.setup.outputs.batches }}
      carried: ${{ steps.setup.outputs.carried }}
      fail-fast: ${{ steps.setup.outputs.fail-fast }}
      fast-agentic: ${{ steps.setup.outputs.fast-agentic }}
      benchmarks: ${{ steps.setup.outputs.benchmarks }}
      evals: ${{ steps.setup.outputs.evals }}
      agentic: ${{ steps.setup.outputs.agentic }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: true # after a force-push, an earlier run's commit has to be fetched
      - id: setup
        run: ./dev ci.setup --out plan --carry --publish --format github
        env: *token
      - if: steps.setup.outputs.mode != 'nothing'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: sweep-plan, path: plan, overwrite: true }

  upload-changelog-metadata:
    name: upload-changelog-metadata
    needs: setup
    if: "!cancelled() && needs.setup.result == 'success' && needs.setup.outputs.mode != 'nothing'"
    runs-on: ubuntu-24.04
    steps:
      - &plan
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: sweep-plan, path: plan }
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: changelog-metadata, path: plan/changelog-metadata, overwrite: true }

  canary:
    name: single-node canary
    needs: setup
    if: "!cancelled() && needs.setup.result == 'success' && needs.setup.outputs.canary != '[]'"
    concurrency:
      group: canary-${{ github.event.pull_request.number || github.sha }}
      cancel-in-progress: true
    permissions:
      contents: read
    uses: ./.github/workflows/benchmark.yml # zizmor: ignore[self-repository] actionlint knows only this form
    with:
      jobs: ${{ needs.setup.outputs.canary }}
    secrets: &model-token
      HF_TOKEN: ${{ secrets.HF_TOKEN }}

  sweep:
    name: ${{ matrix.batch.name }}
    needs: [setup, canary]
    if: >-
      !cancelled() && needs.setup.result == 'success' && needs.setup.outputs.batches != '[]'
      && (needs.canary.result == 'success' || needs.canary.result == 'skipped')
    strategy:
      fail-fast: ${{ fromJSON(needs.setup.outputs.fail-fast) }}
      matrix:
        batch: ${{ fromJSON(needs.setup.outputs.batches) }}
    # On the jobs, not the workflow: an event that starts no sweep must not cancel one.
    concurrency:
      group: ${{ matrix.batch.name }}-${{ matrix.batch.part }}-${{ github.event.pull_request.number || github.sha }}
      cancel-in-progress: true
    permissions:
      contents: read
    uses: ./.github/workflows/benchmark.yml # zizmor: ignore[self-repository] actionlint knows only this form
    with:
      jobs: ${{ toJSON(matrix.batch.jobs) }}
      fail-fast: ${{ fromJSON(needs.setup.outputs.fail-fast) }}
      fast-agentic: ${{ fromJSON(needs.setup.outputs.fast-agentic) }}
    secrets: *model-token

  carry:
    name: ${{ matrix.batch.name }}
    needs: setup
    if: "!cancelled() && needs.setup.result == 'success' && needs.setup.outputs.carried != '[]'"
    strategy:
      fail-fast: false
      matrix:
        batch: ${{ fromJSON(needs.setup.outputs.carried) }}
    permissions:
      actions: read # the earlier runs' artifacts
    uses: ./.github/workflows/carry.yml # zizmor: ignore[self-repository] actionlint knows only this form
    with:
      jobs: ${{ toJSON(matrix.batch.jobs) }}

  # The collectors also run after failures: a maintainer may pin a partial sweep for reuse.
  collect-results:
    name: collect-results
    needs: [setup, canary, sweep, carry]
    if: always() && needs.setup.outputs.mode == 'sweep' && needs.setup.outputs.benchmarks == 'true'
    runs-on: ubuntu-24.04
    permissions:
      actions: read # the jobs to count
      contents: read
    steps:
      - &tip
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { pattern: bmk_*, path: results }
      # Reuse knows a run with results by its aggregates, so none may be empty.
      - if: hashFiles('results/**/*.json') != ''
        run: ./dev python utils/collect_results.py results bmk
      - if: hashFiles('agg_bmk.json') != ''
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: results_bmk, path: agg_bmk.json, overwrite: true }
      - run: ./dev python utils/calc_success_rate.py run_stats
        env: *token
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: run-stats, path: run_stats.json, overwrite: true }

  collect-evals:
    name: collect-evals
    needs: [setup, canary, sweep, carry]
    if: always() && needs.setup.outputs.mode == 'sweep' && needs.setup.outputs.evals == 'true'
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - *tip
      # The plan comes too, because a lone match would lose the folder that names it.
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { pattern: "{eval_*,sweep-plan}", path: results }
      - run: ./dev python utils/collect_eval_results.py results all >> "$GITHUB_STEP_SUMMARY"
      - if: hashFiles('results/eval_*/meta_env.json') != ''
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: eval_results_all, path: agg_eval_all.json, overwrite: true }

  check-results:
    name: check-results
    needs: [setup, canary, sweep, carry, collect-results, collect-evals]
    if: >-
      !cancelled() && needs.setup.outputs.mode == 'sweep'
      && !contains(needs.*.result, 'failure') && !contains(needs.*.result, 'cancelled')
    runs-on: ubuntu-24.04
    permissions:
      actions: read # this run's artifacts
      contents: read
    steps:
      - *tip
      - *plan
      - run: ./dev artifacts --run "$GITHUB_RUN_ID" --plan plan/plan.json --out results --format github
        env: *token
      - run: ./dev report --dir results --out site
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: report, path: site, overwrite: true }

  reuse-ingest-artifacts:
    name: reuse-ingest-artifacts
    needs: setup
    if: "!cancelled() && needs.setup.outputs.mode == 'reuse'"
    runs-on: ubuntu-24.04
    permissions:
      actions: read # the source run's artifacts
      contents: read
    steps:
      - *tip
      - run: ./dev artifacts --run "$SOURCE" --format github
        env: &source
          GH_TOKEN: ${{ github.token }}
          SOURCE: ${{ needs.setup.outputs.source-run-id }}

  trigger-ingest:
    name: trigger-ingest
    needs: &validated [setup, upload-changelog-metadata, check-results, reuse-ingest-artifacts]
    if: >-
      !cancelled() && github.event_name == 'push' && needs.setup.outputs.agentic == 'false'
      && needs.upload-changelog-metadata.result == 'success'
      && (needs.check-results.result == 'success' || needs.reuse-ingest-artifacts.result == 'success')
    runs-on: ubuntu-24.04
    permissions:
      contents: write # the dispatch
    steps:
      - *tip
      - run: ./dev ci.trigger-ingest --source-run "$SOURCE" --merge-run "$GITHUB_RUN_ID" --publish
        env: *source

  trigger-agentic-ingest:
    name: trigger-agentic-ingest
    needs: *validated
    if: >-
      !cancelled() && github.event_name == 'push' && needs.setup.outputs.agentic == 'true'
      && needs.upload-changelog-metadata.result == 'success'
      && (needs.check-results.result == 'success' || needs.reuse-ingest-artifacts.result == 'success')
    runs-on: ubuntu-24.04
    permissions:
      contents: write # the dispatch
    steps:
      - *tip
      - run: ./dev ci.trigger-ingest --source-run "$SOURCE" --merge-run "$GITHUB_RUN_ID" --agentic --publish
        env: *source
