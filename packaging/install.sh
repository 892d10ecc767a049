#!/bin/sh
# Installs the `ues` binary of a release, and changes no other file.
#
#   UES_INSTALL_DIR   where it goes; by default ~/.local/bin
#   UES_RELEASE_URL   the address that holds the release's files; by default the release that this script came with
set -eu

OWN_RELEASE=''

# die CAUSE WAY_OUT
die() {
  printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
  exit 1
}

have() {
  command -v "$1" >/dev/null
}

# In Node's words, which name every file of a release.
platform() {
  system=$(uname -s) processor=$(uname -m)
  case $system in
    Linux) system=linux ;;
    Darwin) system=darwin ;;
    MINGW* | MSYS* | CYGWIN*) system=win32 ;;
  esac
  case $processor in
    x86_64 | amd64) processor=x64 ;;
    aarch64) processor=arm64 ;;
  esac
  # Under Rosetta, uname reports the processor that is emulated.
  if [ "$system" = darwin ] && [ "$(sysctl -n hw.optional.arm64 2>/dev/null)" = 1 ]; then
    processor=arm64
  fi
  echo "$system-$processor"
}

download() {
  if have curl; then
    curl --fail --silent --show-error --location --proto-redir =https --retry 2 --output "$scratch/$1" "$release/$1"
  else
    wget -q -O "$scratch/$1" "$release/$1"
  fi || die "could not download $release/$1" "check the address and your connection, then try again"
}

sha256() {
  if have sha256sum; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

main() {
  release=${UES_RELEASE_URL:-$OWN_RELEASE}
  release=${release%/}
  folder=${UES_INSTALL_DIR:-$HOME/.local/bin}
  [ -n "$release" ] || die "this installer belongs to no release" "set UES_RELEASE_URL to the address of a release's files"
  have curl || have wget || die "neither curl nor wget is installed" "install one of them"
  have sha256sum || have shasum || die "neither sha256sum nor shasum is installed" "install one of them"

  archive=ues-$(platform).tar.gz
  case $archive in
    *-win32-*) program=ues.exe ;;
    *) program=ues ;;
  esac
  [ ! -d "$folder/$program" ] || die "$folder/$program is a folder" "move it, or set UES_INSTALL_DIR to another place"

  scratch=$(mktemp -d) staged=$folder/.new-$$-$program
  trap 'rm -rf "$scratch"; [ ! -e "$staged" ] || rm -f "$staged"' EXIT
  trap 'exit 130' HUP INT TERM

  download SHA256SUMS
  wanted=$(sed -n "s/^\([0-9a-f]\{64\}\) [ *]$archive\$/\1/p" "$scratch/SHA256SUMS")
  [ -n "$wanted" ] || die "$release/SHA256SUMS lists no $archive" "build UES with Cargo on this platform"
  download "$archive"
  [ "$(sha256 <"$scratch/$archive")" = "$wanted" ] ||
    die "$archive does not have the SHA-256 that the release lists" "nothing was changed; try again"
  (cd "$scratch" && tar -xzf "$archive" "$program")

  # It is tried beside its final place: the temp folder may forbid programs, and a rename there is all or nothing.
  { mkdir -p "$folder" && cp "$scratch/$program" "$staged" && chmod 755 "$staged"; } ||
    die "cannot write to $folder" "set UES_INSTALL_DIR to a folder of yours"
  version=$("$staged" --version </dev/null) ||
    die "the binary does not start on this system" "it needs a recent glibc on Linux; build UES with Cargo instead"
  mv -f "$staged" "$folder/$program"

  echo "Installed $version as $folder/$program"
  case :$PATH: in
    *:"$folder":*) ;;
    *) echo "That folder is not on your PATH. Add it with: export PATH=\"$folder:\$PATH\"" ;;
  esac
}

# In braces and last, so that a script whose own download was cut does nothing.
{ main; }
