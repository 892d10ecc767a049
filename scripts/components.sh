#!/usr/bin/env bash
# Rebuilds components/prebuilt from the built-in components.
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/lib/tools.sh"

# A subshell, so that the Wasm toolchain is on PATH for this build only.
build_guests() (
  provide_wasm_rust
  # Panic messages hold source paths, and the results are committed.
  flags=(
    "--remap-path-prefix=$ROOT=/ues"
    "--remap-path-prefix=${CARGO_HOME:-$HOME/.cargo}=/cargo"
    "--remap-path-prefix=$(rustc --print sysroot)=/rust"
    "--remap-path-prefix=$target=/target"
  )
  # Unlike RUSTFLAGS, this form allows spaces in paths.
  CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f' && echo "${flags[*]}") \
    cargo build --locked --release --target "$WASM_TARGET" \
    --manifest-path components/Cargo.toml -p 'ues-builtin-*'
)

cd "$ROOT"
provide_rust
target=$(target_folder components/Cargo.toml)
built=$target/$WASM_TARGET/release

# Otherwise a built-in that was renamed or removed would be wrapped again.
rm -f "$built"/*.wasm
build_guests
cargo run --locked --manifest-path components/Cargo.toml --example prebuild -- "$built"
