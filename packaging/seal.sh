#!/usr/bin/env bash
# seal.sh FOLDER [URL]: adds the installer and SHA256SUMS to a release's files. URL is where they will be served.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../scripts/lib/common.sh"

url=${2:-}
plain='^[A-Za-z0-9:/._~%+@-]*$'
[[ $url =~ $plain ]] || die "$url cannot be written into the installer" "percent-encode its special characters"

cd "$1"
sed "s|^OWN_RELEASE=''|OWN_RELEASE='$url'|" "$ROOT/packaging/install.sh" >install.sh
if have sha256sum; then sha256sum install.sh ues-*; else shasum -a 256 install.sh ues-*; fi >SHA256SUMS
