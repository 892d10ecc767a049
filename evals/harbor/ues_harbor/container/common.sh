# shellcheck shell=bash disable=SC2034
# Where the adapter keeps things in the container. None of it is on the task's PATH.
set -euo pipefail

# scripts/, bin/ with ues and pi, and node/ and pi/ if the image had none.
TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# The inputs of one run, UES's and Pi's own folders, and the notes that run.sh leaves for the other scripts.
RUN=$TOP/run

die() {
  printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
  exit 1
}

# at_least VERSION PROGRAM
at_least() {
  local found
  found=$("$2" --version 2>/dev/null) || return 1
  [[ $(printf '%s\n' "$1" "${found#v}" | sort -V | head -n 1) == "$1" ]]
}
