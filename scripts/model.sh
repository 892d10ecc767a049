#!/usr/bin/env bash
# Serves a small local model until it is interrupted.
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/lib/tools.sh"
# shellcheck source=scripts/lib/model.sh
source "$ROOT/scripts/lib/model.sh"

serve_local_model "$@"
say "Ctrl-C stops it. To use it from another shell:"
printf 'export PI_CODING_AGENT_DIR=%q\n' "$PI_CODING_AGENT_DIR"
wait "$OLLAMA_PID"
