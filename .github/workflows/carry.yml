# One matrix of jobs that need no GPU. Each uploads the artifacts of an earlier run's job again, under their
# old names. `ci.setup` chose them, and left the files that name the earlier run in the plan.
name: carry

on:
  workflow_call:
    inputs:
      jobs:
        description: A JSON list of {title, run, result, raw, logs}, from `ci.setup` or `ci.carry`.
        type: string
        required: true

permissions: {}

jobs:
  carry:
    name: ${{ matrix.job.title }}
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(inputs.jobs) }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      actions: read # the earlier run's artifacts
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: sweep-plan, path: plan }
      # The plan holds a benchmark's whole result, but of an eval's only the metadata.
      - if: startsWith(matrix.job.result, 'eval_')
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ${{ matrix.job.result }}
          path: result
          run-id: ${{ matrix.job.run }}
          github-token: ${{ github.token }}
      - run: mkdir -p result && cp -R "plan/carried/$RESULT/." result
        env:
          RESULT: ${{ matrix.job.result }}
      - if: matrix.job.raw != ''
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ${{ matrix.job.raw }}
          path: raw
          run-id: ${{ matrix.job.run }}
          github-token: ${{ github.token }}
      - if: matrix.job.raw != ''
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: "${{ matrix.job.raw }}", path: raw, overwrite: true }
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: "${{ matrix.job.result }}", path: result, overwrite: true }
      - if: matrix.job.logs != ''
        continue-on-error: true # the logs also stay in the run that each row names
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ${{ matrix.job.logs }}
          path: logs
          run-id: ${{ matrix.job.run }}
          github-token: ${{ github.token }}
      - if: hashFiles('logs/**/*') != ''
        continue-on-error: true
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: "${{ matrix.job.logs }}", path: logs, overwrite: true }
