#!/usr/bin/env bash
# Makes this platform's files of a release, and prints their paths. docs/contributing.md lists them.
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/lib/tools.sh"

out=$ROOT/dist profile=release binary=
while (($# > 0)); do
  case $1 in
    --out)
      out=$(absolute "${2:?--out needs a folder}")
      shift
      ;;
    --debug) profile=dev ;;
    -*) die "unknown flag: $1" "run './dev help'" ;;
    *) binary=$(absolute "$1") ;;
  esac
  shift
done

provide_node
cd "$ROOT"
version=$(node -p 'require("./package.json").version')
platform=$(node -p 'process.platform + "-" + process.arch')
program=ues
[[ $platform != win32-* ]] || program=ues.exe

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$stage/files/npm"

if [[ -z $binary ]]; then
  provide_rust
  provide_maturin
  # The only build: maturin has Cargo make the binary in the usual target folder.
  maturin build --profile "$profile" --out "$stage/files" >&2
  binary=$(target_folder Cargo.toml)/${profile/dev/debug}/$program
else
  say "making no wheel, since maturin packs only a binary that it has built"
fi
exactly "${version%%-*}" "$binary" --version ||
  die "$binary is not UES $version, which package.json names" "give Cargo.toml and package.json the same version, and build again"

node packaging/npm/stage.js "$binary" "$stage"
cd "$stage"
mv "$(npm pack --loglevel error ./whole)" "files/ues-$version-$platform.tgz"
npm pack --loglevel error --pack-destination files/npm ./main ./platform >/dev/null
tar -czf "files/ues-$platform.tar.gz" -C platform LICENSE -C bin "$program"
"$ROOT/packaging/seal.sh" files

mkdir -p "$out"
rm -f "$out"/ues-*.{tgz,tar.gz,whl} "$out"/npm/ues-*.tgz
cp -R files/. "$out"
(cd files && find . -type f) | sort | while IFS= read -r file; do
  echo "$out/${file#./}"
done
