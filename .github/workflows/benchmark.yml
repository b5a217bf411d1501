# One matrix of a sweep. Each job reads its row from the plan that run-sweep.yml uploaded.
name: benchmark

on:
  workflow_call:
    inputs:
      jobs:
        description: A JSON list of {line, runner, title}, from `ci.setup`.
        type: string
        required: true
      fail-fast:
        description: Cancel the other jobs when one fails.
        type: boolean
        default: false
      fast-agentic:
        description: Shorten agentic replays.
        type: boolean
        default: false
    secrets:
      HF_TOKEN:
        description: For gated models.
        required: false

permissions: {}

jobs:
  benchmark:
    name: ${{ matrix.job.title }}
    # `ci.decide` has already turned forks away; this holds even if a caller forgets to ask it.
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository
    strategy:
      fail-fast: ${{ inputs.fail-fast }}
      matrix:
        job: ${{ fromJSON(inputs.jobs) }}
    runs-on: [self-hosted, "${{ matrix.job.runner }}"]
    timeout-minutes: 500 # a little more than `sweep` allows, so that it stops the job and keeps the logs
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # Reuse compares this very commit with the merge, so never the trial merge.
          ref: ${{ github.event.pull_request.head.sha || github.sha }}
          submodules: true
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: sweep-plan, path: "${{ runner.temp }}/plan" }
      - id: run
        # With `exec`, a cancellation reaches the task, which stops its servers and Slurm jobs.
        run: |
          row=$(sed -n "${LINE}p" "$RUNNER_TEMP/plan/rows.jsonl")
          exec ./dev sweep --row "$row" --out "$RUNNER_TEMP/out" ${FAST:+--fast-agentic} --format github
        env:
          LINE: ${{ matrix.job.line }}
          FAST: ${{ inputs.fast-agentic || '' }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
      - if: always() && steps.run.outputs.result-artifact != ''
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ steps.run.outputs.result-artifact }}
          path: ${{ runner.temp }}/out/${{ steps.run.outputs.result-artifact }}
          overwrite: true
      - if: always() && steps.run.outputs.raw-artifact != ''
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ steps.run.outputs.raw-artifact }}
          path: ${{ runner.temp }}/out/${{ steps.run.outputs.raw-artifact }}
          overwrite: true
      - if: always() && steps.run.outputs.logs-artifact != ''
        continue-on-error: true # a log with a colon in its name is refused, and must not fail the measurement
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ steps.run.outputs.logs-artifact }}
          path: ${{ runner.temp }}/out/${{ steps.run.outputs.logs-artifact }}
          overwrite: true
