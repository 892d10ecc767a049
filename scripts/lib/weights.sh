# shellcheck shell=bash
# Fetching a small model's weights into the running Ollama.

HUB=${HF_ENDPOINT:-https://huggingface.co}
QWEN_URL=$HUB/Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF/resolve/main/qwen2.5-coder-1.5b-instruct-q4_k_m.gguf
SMOLLM2_URL=$HUB/HuggingFaceTB/SmolLM2-1.7B-Instruct/resolve/main
# Outside Ollama's store, so that downloads survive an interrupted import.
DOWNLOADS=$CACHE/model/downloads

# download URL FILE
download() {
  [[ -f $2 ]] && return
  curl --fail --location --progress-bar --retry 3 --continue-at - --create-dirs \
    --output "$2.part" "$1" || die "could not download $1" "run the command again to resume"
  mv "$2.part" "$2"
}

# create_model NAME SOURCE [ollama create flags]
create_model() {
  local name=$1 source=$2 modelfile=$SERVER_FOLDER/Modelfile
  shift 2
  printf 'FROM %s\nPARAMETER num_ctx %s\n' "$source" "$CONTEXT_WINDOW" |
    cat - "$ROOT/scripts/chatml.Modelfile" >"$modelfile"
  # Ollama redraws its progress many times a second, even into a log.
  ollama create "$name" --file "$modelfile" "$@" >"$SERVER_FOLDER/create.log" 2>&1 ||
    die "Ollama could not create $name: $(tail -n 1 "$SERVER_FOLDER/create.log")" \
      "check that 12 GB of disk are free; if they are, delete $CACHE/model and try again"
}

import_qwen() {
  say "downloading Qwen2.5-Coder-1.5B-Instruct (1.1 GB), once, into $CACHE/model"
  download "$QWEN_URL" "$DOWNLOADS/qwen.gguf"
  create_model qwen2.5-coder-1.5b "$DOWNLOADS/qwen.gguf"
}

import_smollm2() {
  local file
  say "downloading SmolLM2-1.7B-Instruct (3.4 GB), once, into $CACHE/model"
  for file in config.json tokenizer.json tokenizer_config.json model.safetensors; do
    download "$SMOLLM2_URL/$file" "$DOWNLOADS/smollm2/$file"
  done
  say "quantising it to 1.1 GB, which takes a few minutes and 12 GB of disk meanwhile"
  create_model smollm2-1.7b "$DOWNLOADS/smollm2" --quantize q4_K_M
  cp "$(ollama show --modelfile smollm2-1.7b | sed -n 's/^FROM //p')" "$DOWNLOADS/smollm2.gguf"
  node "$ROOT/scripts/lib/retokenize.mjs" "$DOWNLOADS/smollm2.gguf"
  create_model smollm2-1.7b "$DOWNLOADS/smollm2.gguf"
}

# Ollama keeps its own copy of the source weights and an unquantised conversion: 7 GB for SmolLM2.
remove_source_weights() {
  local blob
  rm -rf "$DOWNLOADS"
  for blob in "$OLLAMA_MODELS"/blobs/sha256-*; do
    grep -rq "${blob##*/sha256-}" "$OLLAMA_MODELS/manifests" || rm "$blob"
  done
}

import_best_model() {
  have curl || die "curl is missing" "install curl, which downloads the model"
  if curl --fail --location --silent --head --max-time 60 --output /dev/null "$QWEN_URL"; then
    import_qwen
  else
    say "Qwen2.5-Coder cannot be downloaded from here, so SmolLM2 takes its place"
    import_smollm2
  fi
  remove_source_weights
}
