#!/usr/bin/env bash
# tidy.sh LOGS: moves UES's records to the logs, and leaves only the change for the verifier to find.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

[[ -s $RUN/root ]] || exit 0
root=$(<"$RUN/root")

if [[ -e $RUN/made-repository ]]; then
  rm -rf "$root/.git"
fi
for name in traces work cache memory; do
  folder=$root/.ues-$name
  [[ -d $folder && ! -L $folder ]] || continue
  cp -R "$folder" "$1/$name"
  if ! grep --quiet --fixed-strings --line-regexp ".ues-$name" "$RUN/not-ours"; then
    rm -rf "$folder"
  fi
done
chmod -R a+rX "$1"
