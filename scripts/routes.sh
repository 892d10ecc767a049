#!/usr/bin/env bash
# Installs UES by each route, away from this checkout, and has each install mend a bug and verify the fix. The model is
# scripted. Arguments go to `cargo install`, except `--built DIR`, which takes the packages in DIR and leaves Cargo out.
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/lib/tools.sh"

TASK="The total of several shifts only counts the last one. Fix it."

built=
if [[ ${1:-} == --built ]]; then
  if (($# != 2)) || [[ ! -f $2/SHA256SUMS ]]; then
    die "--built takes one folder of packages" "run './dev package', and then './dev routes --built dist'"
  fi
  built=$(absolute "$2")
fi

require_git
[[ $built ]] || provide_rust
provide_pi
provide_wheel_installers
unset UES_COMMAND UES_PI_COMMAND UES_RELEASE_URL
have ues && die "a \`ues\` is on PATH, and would hide a route that fails" "take $(command -v ues) off PATH"
platform=$(node -p 'process.platform + "-" + process.arch')
# Git for Windows' Bash would take it for a path.
export MSYS2_ARG_CONV_EXCL=/ues-run

top=$(mktemp -d) servers=()
trap '((${#servers[@]} == 0)) || kill "${servers[@]}"; rm -rf "$top"' EXIT
checkout=$top/checkout release=$top/served/release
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

if [[ $built ]]; then
  cp -R "$built/." "$release"
else
  say "building"
  CARGO_TARGET_DIR=$(target_folder Cargo.toml)
  export CARGO_TARGET_DIR
  package_flags=(--out "$release")
  [[ " $* " != *" --debug "* ]] || package_flags+=(--debug)
  "$ROOT/dev" package "${package_flags[@]}" >/dev/null
  install_as cargo-git --git "file://$checkout" "$@"
  install_as cargo-path --path . "$@"
fi
rm -rf "$checkout"

# only FILE...: the one file that a pattern matched, named so that any program can open it.
only() {
  [[ $# == 1 && -f $1 ]] || die "expected one file, and found: $*" "run './dev package' with no binary"
  node -p 'require("node:path").resolve(process.argv[1])' "$1"
}
tarball=$(only "$release"/ues-*-"$platform".tgz)
wheel=$(only "$release"/ues-*.whl)

# serve SCRIPT [ARGUMENT]: starts a server, and sets `address`.
serve() {
  local port=$top/$1.port
  node "$ROOT/scripts/lib/$1" "${@:2}" "$port" &
  servers+=($!)
  until [[ -s $port ]]; do
    kill -0 $!
    sleep 0.1
  done
  address=http://127.0.0.1:$(<"$port")
}
serve stand-in.mjs "$top/served"
origin=$address
serve registry.mjs
registry=$address/

"$ROOT/packaging/seal.sh" "$release" "$origin/release"
export npm_config_registry=$registry npm_config_cache=$top/npm-cache npm_config_loglevel=error
export npm_config_audit=false npm_config_fund=false npm_config_update_notifier=false
"$ROOT/packaging/npm/publish.sh" "$release/npm" "--registry=$registry" "--${registry#http:}:_authToken=none" >/dev/null

# Gives the calling subshell a new user, whose Pi knows only the scripted model.
new_user() {
  say "route: $1"
  home=$top/users/$1
  export PI_CODING_AGENT_DIR=$home/pi UES_CONFIG_DIR=$home/config UES_STATE_DIR=$home/state UES_CACHE_DIR=$home/cache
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

# mends TEXT COMMAND...
mends() {
  says "$@"
  grep -q 'total += ' timesheet/shifts.py || die "\`${*:2}\` left the bug in" "mend that route"
}

# works UES...: where UES is the command that starts the binary.
works() {
  [[ $platform == linux-* ]] || "$@" allow weak-confinement >/dev/null
  mends '"verdict": "PASS"' "$@" run "$TASK"
  says '"verdict": "PASS"' "$@" verify --task "$TASK"
  git checkout --quiet .
  ! "$@" verify >/dev/null 2>&1 || die "\`$* verify\` exited with 0 though nothing had changed" "mend that route"
}

works_in_pi() {
  mends PASS pi -p "/ues-run $TASK"
  git checkout --quiet .
}

# works_and_installs UES
works_and_installs() {
  works "$1"
  says '"ok": true' "$1" install
  works_in_pi
  says '"removed": true' "$1" remove
  says not-installed "$1" status
}

by_cargo() {
  works_and_installs "$top/$1/bin/ues"
}

by_installer() {
  local archive=ues-$platform.tar.gz
  export UES_INSTALL_DIR=$home/bin
  curl --fail --silent --show-error "$origin/release/install.sh" | sh

  mkdir "$top/served/cut"
  cp "$release/SHA256SUMS" "$top/served/cut"
  head -c 4096 "$release/$archive" >"$top/served/cut/$archive"
  says "does not have the SHA-256" env "UES_RELEASE_URL=$origin/cut" sh "$release/install.sh"
  works_and_installs "$home/bin/ues"
}

by_uvx() {
  export UV_CACHE_DIR=$home/uv UV_TOOL_DIR=$home/uv-tools
  works uvx --offline --from "$wheel" ues
}

by_pipx() {
  export PIPX_HOME=$home/pipx PIPX_BIN_DIR=$home/bin PIPX_MAN_DIR=$home/man
  pipx install --quiet "$wheel"
  works_and_installs "$home/bin/ues"
}

# by_npm SPEC
by_npm() {
  npm install --global --prefix "$home/npm" --ignore-scripts "$1"
  if [[ $platform == win32-* ]]; then works_and_installs "$home/npm/ues"; else works_and_installs "$home/npm/bin/ues"; fi
}

# by_pi SPEC
by_pi() {
  pi install "npm:$1"
  works "$PI_CODING_AGENT_DIR/npm/node_modules/.bin/ues"
  works_in_pi
}

by_pi_from_git() {
  pi install "$origin/owner/ues.git"
  says "cargo install --locked" pi -p "/ues-run $TASK"
  export PATH=$top/users/installer/bin:$PATH
  says '"ok": true' ues status
  works ues
  works_in_pi
}

# route NAME COMMAND...
route() (
  new_user "$1"
  "${@:2}"
)

if [[ -z $built ]]; then
  route cargo-git by_cargo cargo-git
  route cargo-path by_cargo cargo-path
fi
route installer by_installer
route uvx by_uvx
route pipx by_pipx
route npm-registry by_npm ues
route npm-tarball by_npm "$tarball"
route pi-registry by_pi ues
route pi-tarball by_pi "ues@file:$tarball"
route pi-repository by_pi_from_git
say "every route works"
