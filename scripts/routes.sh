#!/usr/bin/env bash
# Installs UES by each route from a copy of this checkout, takes the copy away, and has each install mend a bug:
# once with `ues run`, and once with /ues-run in Pi. The model is scripted. Arguments go to `cargo install`.
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/lib/tools.sh"

TASK="The total of several shifts only counts the last one. Fix it."

require_git
provide_rust
provide_pi
CARGO_TARGET_DIR=$(target_folder Cargo.toml)
export CARGO_TARGET_DIR
unset UES_COMMAND UES_PI_COMMAND UES_CONFIG_DIR
have ues && die "a \`ues\` is on PATH, and would hide a route that fails" "take $(command -v ues) off PATH"

top=$(mktemp -d) server=
trap '[[ -z $server ]] || kill "$server"; rm -rf "$top"' EXIT
checkout=$top/checkout
mkdir -p "$checkout" "$top/served/owner"
(cd "$ROOT" && git ls-files -z | tar --null --ignore-failed-read -T - -cf -) | tar -C "$checkout" -xf -
commit_folder "$checkout" "UES"
git clone --quiet --bare "$checkout" "$top/served/owner/ues.git"
git -C "$top/served/owner/ues.git" update-server-info

# install_as ROUTE ARGUMENT...: shares the built dependencies. A new wrapper has Cargo build our own crates anew, where
# it would take this checkout's for the copy's.
install_as() {
  local root=$top/$1 wrapper=$top/$1-rustc
  shift
  printf '#!/bin/sh\nexec "$@"\n' >"$wrapper"
  chmod +x "$wrapper"
  (cd "$checkout" && RUSTC_WORKSPACE_WRAPPER=$wrapper cargo install --locked --root "$root" "$@")
}

say "building"
install_as cargo-git --git "file://$checkout" "$@"
install_as cargo-path --path . "$@"
tarball=$top/ues.tgz
mv "$("$checkout/dev" package "$top/cargo-path/bin/ues")" "$tarball"
npm install --global --prefix "$top/npm" --loglevel error --no-audit --no-fund "$tarball"
rm -rf "$checkout"

node "$ROOT/scripts/lib/stand-in.mjs" "$top/served" "$top/port" &
server=$!
until [[ -s $top/port ]]; do
  kill -0 "$server"
  sleep 0.1
done
origin=http://127.0.0.1:$(<"$top/port")

# Gives the calling subshell a new user, whose Pi knows only the scripted model.
new_user() {
  say "route: $1"
  local home=$top/users/$1
  export PI_CODING_AGENT_DIR=$home/pi XDG_CONFIG_HOME=$home/config XDG_STATE_HOME=$home/state XDG_CACHE_HOME=$home/cache
  mkdir -p "$PI_CODING_AGENT_DIR"
  echo '{"defaultProvider": "test", "defaultModel": "small"}' >"$PI_CODING_AGENT_DIR/settings.json"
  printf '{"providers": {"test": {"baseUrl": "%s/v1", "api": "openai-completions", "apiKey": "none", "models": %s}}}' \
    "$origin" '[{"id": "small", "contextWindow": 8192}]' >"$PI_CODING_AGENT_DIR/models.json"
  cp -R "$ROOT/examples/sample" "$home/project"
  commit_folder "$home/project" "Start"
  cd "$home/project"
}

# says TEXT COMMAND...
says() {
  local wanted=$1 output
  shift
  output=$(PI_OFFLINE=1 "$@" 2>&1 </dev/null) || true
  [[ $output == *"$wanted"* ]] || die "\`$*\` did not say $wanted:"$'\n'"$output" "mend that route"
}

# mends COMMAND...
mends() {
  says PASS "$@"
  grep -q 'total += ' timesheet/shifts.py || die "\`$*\` left the bug in" "mend that route"
  git checkout --quiet .
}

for route in cargo-git cargo-path npm; do
  (
    new_user "$route"
    bin=$top/$route/bin
    mends "$bin/ues" run "$TASK"
    says '"ok": true' "$bin/ues" install
    mends pi -p "/ues-run $TASK"
    says '"removed": true' "$bin/ues" remove
    says not-installed "$bin/ues" status
  )
done
(
  new_user pi-tarball
  pi install "npm:ues@file:$tarball"
  mends pi -p "/ues-run $TASK"
  mends "$PI_CODING_AGENT_DIR/npm/node_modules/.bin/ues" run "$TASK"
)
(
  new_user pi-repository
  pi install "$origin/owner/ues.git"
  says "cargo install --locked" pi -p "/ues-run $TASK"
  export PATH=$top/cargo-git/bin:$PATH
  says '"ok": true' ues status
  mends pi -p "/ues-run $TASK"
)
say "every route works"
