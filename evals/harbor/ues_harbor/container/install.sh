#!/usr/bin/env bash
# Gives UES a Pi, and Pi a Node. The task's tests keep whichever Node the image has.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

NODE_RELEASE=v24.16.0
PI_RELEASE=1.10.0

download_node() {
  local arch name address=${NODEJS_ORG_MIRROR:-https://nodejs.org/dist}/$NODE_RELEASE
  case $(uname -m) in
    x86_64) arch=x64 ;;
    aarch64) arch=arm64 ;;
    *) die "there is no Node to download for $(uname -m)" "put Node 22.19 or later in the image" ;;
  esac
  name=node-$NODE_RELEASE-linux-$arch.tar.gz
  mkdir -p "$TOP/node"
  cd "$TOP/node" || exit
  curl --fail --silent --show-error --location --retry 3 --remote-name-all "$address/$name" "$address/SHASUMS256.txt"
  grep " $name\$" SHASUMS256.txt | sha256sum --check --quiet
  tar --extract --gzip --no-same-owner --strip-components 1 --file "$name"
  rm "$name"
  bin/node --version || die "Node $NODE_RELEASE does not run in this image" "put Node 22.19 or later in the image"
}

chmod 755 "$TOP/bin/ues"
"$TOP/bin/ues" --version ||
  die "the uploaded ues does not run in this image" "build it for this processor, on a system with a C library as old"

if ! bash "$TOP/scripts/has-node.sh"; then
  download_node
  PATH=$TOP/node/bin:$PATH
fi

# Another program may be named pi, so only the package's own script counts.
pi=$(readlink -f "$(command -v pi)") || true
if [[ $pi != */pi-coding-agent/*.js ]] || ! at_least "$PI_RELEASE" "$pi"; then
  npm install --prefix "$TOP/pi" --cache "$TOP/npm-cache" --ignore-scripts --no-audit --no-fund --no-update-notifier \
    "@earendil-works/pi-coding-agent@$PI_RELEASE"
  rm -rf "$TOP/npm-cache"
  pi=$TOP/pi/node_modules/.bin/pi
fi

printf '#!/usr/bin/env bash\nexec %q %q "$@"\n' "$(node --print process.execPath)" "$pi" >"$TOP/bin/pi"
chmod 755 "$TOP/bin/pi"
chmod -R a+rX "$TOP"
"$TOP/bin/pi" --version
