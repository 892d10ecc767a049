#!/usr/bin/env bash
# Runs every lint, then every test. Arguments go to the host workspace's `cargo test`.
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/lib/tools.sh"
# shellcheck source=scripts/lib/harbor.sh
source "$ROOT/scripts/lib/harbor.sh"

step() {
  say "$*"
  "$@"
}

tracked_files() {
  local file
  git ls-files -z | while IFS= read -r -d '' file; do
    if [[ -f $file ]]; then
      printf '%s\n' "$file"
    fi
  done
}

is_shell() {
  local first_line shebang='^#!.*[/ ](ba)?sh( |$)'
  [[ $1 == *.sh ]] || { IFS= read -r -n 80 first_line <"$1" && [[ $first_line =~ $shebang ]]; }
}

is_python() {
  [[ $1 == *.py ]]
}

is_python_source() {
  case $1 in
    */tests/* | */examples/* | */test_*.py | *_test.py) false ;;
    host/*.py | evals/releases/*.py) true ;;
    *) false ;;
  esac
}

# lint FILTER COMMAND...: runs COMMAND on the tracked files that FILTER accepts, if there are any.
lint() {
  local filter=$1 tracked file files=()
  shift
  tracked=$(tracked_files)
  while IFS= read -r file; do
    if "$filter" "$file"; then
      files+=("$file")
    fi
  done <<<"$tracked"
  if ((${#files[@]} > 0)); then
    say "${1##*/} (${#files[@]} files)"
    "$@" "${files[@]}"
  fi
}

# Each is checked against the bindings of its own world.
check_python_components() {
  local pair bindings=$CACHE/bindings
  for pair in task-policy:policy compactor:compaction capability-provider:provider skill-compiler:skills \
    gate:review test-runner:runner proposer:repair; do
    rm -rf "$bindings"
    componentize-py --quiet --wit-path wit/2.0.0 --world "${pair%:*}" bindings "$bindings"
    find components/templates components/examples -name "${pair#*:}.py" | while IFS= read -r file; do
      MYPYPATH=$bindings step "$CACHE/python/bin/mypy" --strict --follow-imports silent \
        --cache-dir "$CACHE/mypy" "$file"
    done
  done
}

check_typescript_components() {
  local world bin=$UES_TEST_JCO_MODULES/.bin folder=$CACHE/bindings
  rm -rf "$folder"
  cp -r components/templates/typescript "$folder"
  for world in gate test-runner proposer task-policy compactor capability-provider skill-compiler; do
    "$bin/jco" guest-types wit/2.0.0 --world-name "$world" --out-dir "$folder/build/types" --quiet
  done
  step "$bin/tsc" --project "$folder" --noEmit
}

# npm writes this file last, so an interrupted install counts as stale.
node_modules_are_stale() {
  local stamp=node_modules/.package-lock.json
  [[ ! -f $stamp || package.json -nt $stamp || package-lock.json -nt $stamp ]]
}

cd "$ROOT"
provide_test_tools
provide_shellcheck
provide_actionlint
provide_harbor

for manifest in Cargo.toml components/Cargo.toml; do
  step cargo fmt --all --check --manifest-path "$manifest"
  step cargo clippy --locked --workspace --all-targets --manifest-path "$manifest" -- -D warnings
done

step cargo fmt --check --manifest-path .fuzz/Cargo.toml

if node_modules_are_stale; then
  step npm ci --ignore-scripts --no-audit --no-fund
fi
step npm run lint
step npm run typecheck
step npm test

lint is_shell shellcheck --external-sources
# It checks action.yml too, since a workflow uses it.
step actionlint
lint is_python "$CACHE/python/bin/ruff" check --no-cache
lint is_python_source "$CACHE/python/bin/mypy" --strict --cache-dir "$CACHE/mypy"

check_python_components
check_typescript_components
step check_harbor_adapter

step cargo test --locked --workspace "$@"
step cargo test --locked --workspace --manifest-path components/Cargo.toml

# The arguments may have left the debug binary unbuilt. `cargo build` would compile it anew, with other features.
if (($# > 0)); then
  step cargo test --locked --workspace --no-run
fi
step test_harbor_adapter "$(target_folder Cargo.toml)/debug/ues"
