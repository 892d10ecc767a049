#!/usr/bin/env bash
# publish.sh FOLDER [npm flags]: publishes the packages that `./dev package` left in FOLDER.
set -euo pipefail

cd "$1"
shift
# The main package goes last, so that nobody gets it before its binaries are there.
for package in ./ues-[!0-9]*.tgz ./ues-[0-9]*.tgz; do
  npm publish "$package" "$@"
done
