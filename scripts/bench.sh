#!/usr/bin/env bash
# Runs the benchmarks, with a large real repository to measure on.
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/lib/tools.sh"

DJANGO_VERSION=3.1
DJANGO_SHA256=2d390268a13c655c97e0e2ede9d117007996db692c1bb93eabebd4fb7ea7012b

has_django() {
  [[ -d $CACHE/bench/django/.git ]]
}

install_django() {
  local folder=$1 download=$1/.download
  mkdir -p "$download"
  # The wheel lacks the tests and docs. pip runs an sdist's setup.py, hence the hash.
  echo "Django==$DJANGO_VERSION --hash=sha256:$DJANGO_SHA256" >"$download/requirements.txt"
  "$CACHE/python/bin/pip" download --quiet --no-deps --no-binary Django --dest "$download" \
    --requirement "$download/requirements.txt" ||
    die "pip could not download Django $DJANGO_VERSION" "check pip's access, then try again"
  tar -xzf "$download"/*.tar.gz -C "$folder" --strip-components 1 --no-same-owner
  rm -r "$download"
  commit_folder "$folder" "Django $DJANGO_VERSION"
}

cd "$ROOT"
require_git
require_chromium
provide_rust
provide_pi
provide_python_tools
on_path ripgrep has_ripgrep install_ripgrep
export UES_BENCH_DATA=$CACHE/bench
mkdir -p "$UES_BENCH_DATA"
cached bench/django has_django install_django
exec cargo bench --locked --bench ratios -- "$@"
