# shellcheck shell=bash
# A private Ollama on loopback, and a private Pi config that points at it.

# shellcheck source=scripts/lib/weights.sh
source "$ROOT/scripts/lib/weights.sh"

CONTEXT_WINDOW=8192
MAX_TOKENS=2048
OLLAMA_PID=

free_port() {
  node -e 'const server = require("node:net").createServer().listen(0, "127.0.0.1", () => {
    console.log(String(server.address().port));
    server.close();
  })'
}

start_ollama() {
  local log=$CACHE/model/ollama.log deadline=$((SECONDS + 120))
  # Ollama writes a key pair into HOME.
  HOME=$SERVER_FOLDER ollama serve >"$log" 2>&1 </dev/null &
  OLLAMA_PID=$!
  # Not `ollama list`, which on macOS opens the desktop app when no server answers.
  until (: <>"/dev/tcp/${OLLAMA_HOST/://}") 2>/dev/null; do
    if ! kill -0 "$OLLAMA_PID" 2>/dev/null || ((SECONDS > deadline)); then
      die "Ollama did not start" "see $log"
    fi
    sleep 0.2
  done
}

stop_ollama() {
  if [[ $OLLAMA_PID ]]; then
    kill "$OLLAMA_PID" 2>/dev/null || true
    wait "$OLLAMA_PID" 2>/dev/null || true
    OLLAMA_PID=
  fi
}

stored_model() {
  local manifest
  for manifest in "$OLLAMA_MODELS"/manifests/*/library/*/latest; do
    [[ $manifest == *-thinking/latest ]] && continue
    [[ -f $manifest ]] && basename "${manifest%/latest}"
    return
  done
}

has_model() {
  stored_model >/dev/null
}

install_model() {
  start_ollama
  import_model "$1"
  stop_ollama
}

write_pi_config() {
  local folder=$1 model=$2
  mkdir -p "$folder"
  cat >"$folder/models.json" <<JSON
{
  "providers": {
    "local": {
      "baseUrl": "http://$OLLAMA_HOST/v1",
      "api": "openai-completions",
      "apiKey": "unused",
      "compat": { "maxTokensField": "max_tokens" },
      "models": [{ "id": "$model", "contextWindow": $CONTEXT_WINDOW, "maxTokens": $MAX_TOKENS }]
    }
  }
}
JSON
  # Pi's default reserve for compaction is larger than this whole window.
  cat >"$folder/settings.json" <<JSON
{
  "defaultProvider": "local",
  "defaultModel": "$model",
  "compaction": { "reserveTokens": $MAX_TOKENS, "keepRecentTokens": $MAX_TOKENS }
}
JSON
}

# serve_local_model [NAME]: serves the model until this script exits, and exports PI_CODING_AGENT_DIR.
serve_local_model() {
  local wanted=${1:-} store model
  case $wanted in
    '') store=model/store ;;
    smollm3 | smollm3-thinking) store=model/smollm3 ;;
    *) die "unknown model: $wanted" "name smollm3 or smollm3-thinking, or nothing for the smallest" ;;
  esac
  provide_node
  # Set before any use of ollama: even --version asks the server at OLLAMA_HOST.
  OLLAMA_HOST=127.0.0.1:$(free_port)
  export OLLAMA_HOST OLLAMA_MODELS=$CACHE/$store OLLAMA_NO_CLOUD=1
  provide_ollama

  # One folder for each server, because the config holds its port.
  mkdir -p "$CACHE/model"
  SERVER_FOLDER=$(mktemp -d "$CACHE/model/server.XXXXXX")
  trap 'stop_ollama; rm -rf "$SERVER_FOLDER"' EXIT

  cached "$store" has_model install_model
  model=$(stored_model)
  start_ollama
  # Takes no time, and keeps a model stored earlier in step with the template and the window.
  create_model "$model" "$model"
  if [[ $wanted == *-thinking ]]; then
    create_model "$model-thinking" "$model"
    model+=-thinking
  fi

  export PI_CODING_AGENT_DIR=$SERVER_FOLDER/pi
  write_pi_config "$PI_CODING_AGENT_DIR" "$model"
  say "serving local/$model at $OLLAMA_HOST"
}
