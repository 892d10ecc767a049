name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        # The oldest Ubuntu, since a binary needs the C library that it was built on or a later one.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-14, windows-2022]
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@1.95
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: cargo build --locked --release
      - name: Try the binary
        run: |
          target/release/ues task-policy "Fix the typo in README.md"
          target/release/ues aci search "shell guard" --limit 1
      - name: Pack it for npm, and alone
        run: |
          suffix=$(node -p 'process.platform === "win32" ? ".exe" : ""')
          tarball=$(./dev package "target/release/ues$suffix")
          tar -czf "${tarball%.tgz}-bin.tar.gz" LICENSE -C target/release "ues$suffix"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist/*

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- *gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" -- *
        env:
          GH_TOKEN: ${{ github.token }}
