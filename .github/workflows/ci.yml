name: CI

on:
  push:
  pull_request:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

env:
  # torch's CUDA build fills much of a runner's disk; keep no second copy.
  PIP_NO_CACHE_DIR: "1"

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: bash .ci/run

  environments:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        environment: [conda, ipywidgets7, torch, tensorflow, wheel, git]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # pip clones this checkout for the git route
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: bash .ci/run test-${{ matrix.environment }}
