#!/usr/bin/env bash
# Prints the environment that `cargo test` needs, for `eval`.
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/lib/tools.sh"

cd "$ROOT"
provide_test_tools
for name in PATH UES_TEST_CLIENTS UES_TEST_JCO_MODULES UES_TEST_MCP_PYTHON UES_TEST_NODE_MODULES UES_TEST_WASM_BIN \
  $(compgen -e CARGO_TARGET_); do
  printf 'export %s=%q\n' "$name" "${!name}"
done
