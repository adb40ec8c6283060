# Builds the wheels and archives, tries each, and keeps them as the run's artifacts. It publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - if: runner.os != 'Windows'
        run: scripts/system-package ffmpeg ffmpeg ffmpeg
      - if: runner.os == 'Windows'
        run: choco install ffmpeg --yes --no-progress
      - run: python -m pip install -r scripts/release/requirements.txt
      - run: python scripts/release/build.py
      - run: python scripts/release/smoke.py
      - uses: actions/upload-artifact@v4
        with:
          name: ca3-${{ matrix.system }}
          path: dist
          if-no-files-found: error
