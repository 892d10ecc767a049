#!/usr/bin/env bash
# Succeeds if the image's own Node can install and run Pi.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

at_least 22.19 node && command -v npm >/dev/null
