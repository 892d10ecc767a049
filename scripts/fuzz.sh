#!/usr/bin/env bash
# fuzz.sh [SECONDS [TARGET...]]: runs each fuzz target for that long. What they find stays in the cache folder.
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/lib/tools.sh"

has_cargo_fuzz() { at_least 0.12 cargo fuzz --version; }
install_cargo_fuzz() { cargo install --locked --root "$1" cargo-fuzz; }

cd "$ROOT"
provide_rust
on_path cargo-fuzz has_cargo_fuzz install_cargo_fuzz
# So that the fuzzer gets the same versions of everything as the product.
cp Cargo.lock .fuzz/
seconds=${1:-180}
shift || true
(($# > 0)) || set -- guard test_output reply plan

for target in "$@"; do
  say "$target"
  found=$CACHE/fuzz/$target
  mkdir -p "$found/corpus"
  # Each line of the seeds is one input, with \n for a line break.
  number=0
  while IFS= read -r seed; do
    number=$((number + 1))
    printf '%b' "$seed" >"$found/corpus/seed-$number"
  done <".fuzz/$target.seeds"
  # The parsers are safe Rust, so a sanitizer, and the nightly compiler that it needs, would add little.
  cargo fuzz run --fuzz-dir .fuzz --dev --sanitizer none "$target" "$found/corpus" -- \
    -max_total_time="$seconds" -max_len=4096 -timeout=10 -artifact_prefix="$found/"
done
