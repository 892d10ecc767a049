#!/usr/bin/env bash
# apply.sh PATCH: applies an attempt that UES turned down.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

git -C "$(<"$RUN/root")" apply --whitespace=nowarn -- "$1"
