#!/usr/bin/env bash
# Lints the product as Windows and macOS would compile it. Nothing is linked or run.
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/lib/tools.sh"

TARGETS=(x86_64-pc-windows-msvc aarch64-apple-darwin)

has_cross_rust() {
  local target
  has_rust_linters || return
  for target in "${TARGETS[@]}"; do
    [[ -d $(rustc --print target-libdir --target "$target") ]] || return
  done
}

install_cross_rust() {
  local libraries=("${TARGETS[@]/#/rust-std-}")
  conda_install "$1" "Rust's libraries for other systems (rustup target add ${TARGETS[*]})" \
    "rust=$WASM_RUST_VERSION" "${libraries[@]/%/=$WASM_RUST_VERSION}"
}

cd "$ROOT"
require_c_compiler
on_path cross-rust has_cross_rust install_cross_rust
export "CARGO_TARGET_$(rustc --print host-tuple | tr 'a-z-' 'A-Z_')_LINKER=cc"
(($# > 0)) || set -- "${TARGETS[@]}"
for target in "$@"; do
  say "$target"
  # The C in our dependencies would need each system's SDK, and only a link would read what comes of it.
  env "CC_$target=$ROOT/scripts/lib/no-c.sh" "AR_$target=$ROOT/scripts/lib/no-c.sh" \
    cargo clippy --locked --workspace --target "$target" -- -D warnings
done
