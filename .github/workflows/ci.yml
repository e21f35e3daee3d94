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
        environment: [conda, ipywidgets7, torch, tensorflow, jax, wheel, git]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # pip clones this checkout for the git route
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: bash .ci/run test-${{ matrix.environment }}

  systems:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ${{ matrix.system }}
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, windows-latest, macos-latest]
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v7
        with:
          enable-cache: false
      # The manual's command, then the lessons that it handed out.
      - run: uv run --python 3.11 --extra course seqviz lessons --no-launch
      - run: uv pip install --constraint constraints.txt nbval
      - run: uv run --no-sync python -m pytest --nbval --nbval-current-env seqviz-lessons
