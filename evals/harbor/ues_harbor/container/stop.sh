#!/usr/bin/env bash
# Interrupts the run, which then still writes its report, and waits for it to end.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

touch "$RUN/stopped"
pid=$(cat "$RUN/pid" 2>/dev/null) || exit 0

# A container may have nothing that reaps, so a process that has ended can stay listed.
is_running() { grep --quiet --no-messages '^State:[[:space:]]*[^Z[:space:]]' "/proc/$pid/status"; }

kill -TERM "$pid" 2>/dev/null || exit 0
for _ in {1..100}; do
  is_running || exit 0
  sleep 0.2
done
kill -KILL "$pid"
