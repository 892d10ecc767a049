# shellcheck shell=bash
# Folders and helpers for every script. All of scripts/ must also run on macOS's bash 3.2.

absolute() {
  case $1 in
    /*) printf '%s\n' "$1" ;;
    *) printf '%s\n' "$PWD/$1" ;;
  esac
}

ROOT=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
# shellcheck disable=SC2034 # For the scripts that source this one.
CACHE=$(absolute "${UES_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ues-dev}")
if [[ -n ${CARGO_TARGET_DIR:-} ]]; then
  CARGO_TARGET_DIR=$(absolute "$CARGO_TARGET_DIR")
fi

# Progress goes to stderr, because stdout is for `eval` and for `ues run --json`.
say() {
  printf '==> %s\n' "$*" >&2
}

# die CAUSE WAY_OUT
die() {
  printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
  exit 1
}

have() {
  command -v "$1" >/dev/null
}

# Cargo is asked because its config files can move the folder too.
target_folder() {
  (cd "$ROOT" && cargo metadata --no-deps --format-version 1 --manifest-path "$1") |
    sed 's/.*"target_directory":"\([^"]*\)".*/\1/'
}

# Makes a folder a repository of one commit, whatever the user's Git settings and hooks.
commit_folder() (
  cd "$1" || exit
  for name in $(compgen -e GIT_); do
    unset "$name"
  done
  export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
  git -c init.defaultBranch=main init --quiet --template=
  git add --all --force
  git -c user.name=UES -c user.email=ues@example.com -c commit.gpgSign=false -c gc.auto=0 \
    -c maintenance.auto=false -c core.hooksPath=/dev/null commit --quiet --message "$2"
)
