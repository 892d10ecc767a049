#!/usr/bin/env bash
# Makes dist/ues-VERSION-PLATFORM.tgz: an npm package with the Pi package and this platform's binary.
# An argument names a binary that is already built.
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/lib/tools.sh"

provide_node
suffix=$(node -p 'process.platform === "win32" ? ".exe" : ""')
if (($# > 0)); then
  binary=$(absolute "$1")
else
  provide_rust
  (cd "$ROOT" && cargo build --locked --release --bin ues)
  binary=$(target_folder Cargo.toml)/release/ues$suffix
fi

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$stage/bin" "$ROOT/dist"
cp "$binary" "$stage/bin/ues$suffix"
cp -R "$ROOT"/{package.json,pi-extension,skills,README.md,LICENSE} "$stage"
cd "$stage"
"bin/ues$suffix" man man

name=$(node - "bin/ues$suffix" <<'JS'
const fs = require("node:fs");
const { scripts, devDependencies, ...manifest } = JSON.parse(fs.readFileSync("package.json"));
const binary = process.argv[2];
Object.assign(manifest, {
  files: [...manifest.files, "bin", "man"],
  bin: { ues: binary },
  directories: { man: "man" },
  ues: { binary },
  os: [process.platform],
  cpu: [process.arch],
});
fs.writeFileSync("package.json", `${JSON.stringify(manifest, null, 2)}\n`);
console.log(`${manifest.name}-${manifest.version}-${process.platform}-${process.arch}.tgz`);
JS
)
mv "$(npm pack --loglevel error)" "$ROOT/dist/$name"
echo "$ROOT/dist/$name"
