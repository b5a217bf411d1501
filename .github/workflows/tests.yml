name: tests

on:
  push:
    branches: [main]
    paths-ignore: [perf-changelog.yaml]
  pull_request:
    paths-ignore: [perf-changelog.yaml]

permissions: {}

concurrency:
  group: tests-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

jobs:
  nox:
    name: ${{ matrix.session }}
    strategy:
      fail-fast: false
      matrix:
        session: [lint, tests, slow, services]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11" # the oldest that we support
      - if: matrix.session == 'lint'
        run: sudo env GOBIN=/usr/local/bin "$(command -v go)" install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
      # The image has Chromium, PostgreSQL and conda. Slurm wants root, and a host name on loopback.
      - if: matrix.session == 'services'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq --no-install-recommends fonts-dejavu-core munge slurm-wlm
          sudo sed -i "1i 127.0.0.1 $(hostname) $(hostname -s)" /etc/hosts
          sudo env "PATH=$PATH" ./dev nox -s services
      - if: matrix.session != 'services'
        run: ./dev nox -s "$SESSION"
        env:
          SESSION: ${{ matrix.session }}
