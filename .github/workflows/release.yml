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
  # The installer's address, and so the Action, rest on the tag being the version.
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - if: github.ref_type == 'tag'
        run: |
          wanted=v$(jq -r .version package.json)
          [[ $GITHUB_REF_NAME == "$wanted" ]] || { echo "::error::the tag has to be $wanted, as in package.json"; exit 1; }

  test:
    needs: version
    uses: ./.github/workflows/test.yml

  build:
    name: build ${{ matrix.platform }}
    needs: version
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container || '' }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        # packaging/npm/stage.js lists these too. A Linux binary may need a C library as new as the one that it was
        # built on, so it is built on an older system than the runner's.
        include:
          - { platform: linux-x64, os: ubuntu-24.04, container: "buildpack-deps:bookworm" }
          - { platform: linux-arm64, os: ubuntu-24.04-arm, container: "buildpack-deps:bookworm" }
          - { platform: darwin-arm64, os: macos-15 }
          - { platform: win32-x64, os: windows-2022 }
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@1.95
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: astral-sh/setup-uv@v6
      - run: uv tool install 'maturin>=1.12,<2' && uv tool dir --bin >> "$GITHUB_PATH"
      - run: ./dev package
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist/

  try:
    name: try ${{ matrix.platform }}
    needs: build
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, os: ubuntu-24.04 }
          - { platform: linux-arm64, os: ubuntu-24.04-arm }
          - { platform: darwin-arm64, os: macos-15 }
          - { platform: win32-x64, os: windows-2022 }
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@1.95
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install the tools of the routes
        run: |
          source scripts/lib/tools.sh
          npm install --global --ignore-scripts "@earendil-works/pi-coding-agent@$PI_VERSION"
          python -m pip install uv pipx
      - name: Let UES make its namespaces
        if: runner.os == 'Linux'
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # The end-to-end tests in tests/ need Linux, and the job `test` has run them.
      - run: cargo test --locked --workspace --lib --bins
      - name: Test trees and apply, which need Unix modes and links
        if: runner.os != 'Windows'
        run: cargo test --locked --workspace --test suite
      - uses: actions/download-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist
      - run: ./dev routes --built dist

  draft:
    if: github.ref_type == 'tag'
    needs: [test, try]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: built
      - run: |
          mkdir dist
          cp built/*/ues-* dist
          packaging/seal.sh dist "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag dist/*
        env:
          GH_TOKEN: ${{ github.token }}

  npm:
    if: vars.PUBLISH_NPM == 'true'
    needs: draft
    runs-on: ubuntu-24.04
    environment: npm
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/download-artifact@v4
        with:
          path: built
      # Every platform has made the main package, and any one copy will do.
      - run: |
          mkdir dist
          cp built/*/npm/ues-[!0-9]*.tgz built/linux-x64/npm/ues-[0-9]*.tgz dist
          packaging/npm/publish.sh dist

  pypi:
    if: vars.PUBLISH_PYPI == 'true'
    needs: draft
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: built
      - run: mkdir dist && cp built/*/*.whl dist
      - uses: pypa/gh-action-pypi-publish@release/v1
