# Builds and tests on Apple silicon. A hosted runner's GPU is virtual: it compiles and runs Metal's
# shaders, but has no SIMD-group matrices, and its times say nothing of a real one's.
name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-14, macos-15] # Metal's options for safe math changed in 15
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - name: Build
        id: build
        run: scripts/bootstrap demo && build/tns --devices
      - name: Test the CPU
        run: scripts/bootstrap test
      - name: Test Metal (make test-metal)
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: scripts/bootstrap devices
      - name: Print the self-test's report
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: build/tns --self-test -d metal
