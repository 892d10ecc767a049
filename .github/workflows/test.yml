name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.command }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        command: [test, routes, cross]
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@1.95
        with:
          components: clippy, rustfmt
      - uses: Swatinem/rust-cache@v2
        with:
          key: ${{ matrix.command }}
      - uses: mamba-org/setup-micromamba@v2
      - name: Let bubblewrap and Chromium make their namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: ./dev ${{ matrix.command }}

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@1.95
      - uses: Swatinem/rust-cache@v2
      - run: cargo build --locked
      - name: Mend the sample project's bug
        run: |
          source scripts/lib/common.sh
          cp -R examples/sample "$RUNNER_TEMP/sample"
          commit_folder "$RUNNER_TEMP/sample" Start
          sed -i 's/total = shift_length/total += shift_length/' "$RUNNER_TEMP/sample/timesheet/shifts.py"
      - id: ues
        uses: ./
        with:
          ues: target/debug/ues
          directory: ${{ runner.temp }}/sample
          base: HEAD
          task: The total of several shifts only counts the last one. Fix it.
      - name: Read the outputs
        run: test "$VERDICT" = PASS && test -s "$JSON" && test -s "$SARIF" && test -s "$JUNIT"
        env:
          VERDICT: ${{ steps.ues.outputs.verdict }}
          JSON: ${{ steps.ues.outputs.json }}
          SARIF: ${{ steps.ues.outputs.sarif }}
          JUNIT: ${{ steps.ues.outputs.junit }}
