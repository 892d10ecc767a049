# shellcheck shell=bash
# Fetching a small model's weights into the running Ollama.

HUB=${HF_ENDPOINT:-https://huggingface.co}
QWEN_URL=$HUB/Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF/resolve/main/qwen2.5-coder-1.5b-instruct-q4_k_m.gguf
SMOLLM2_URL=$HUB/HuggingFaceTB/SmolLM2-1.7B-Instruct/resolve/main
SMOLLM3_URL=$HUB/HuggingFaceTB/SmolLM3-3B/resolve/main
# Outside Ollama's store, so that downloads survive an interrupted import.
DOWNLOADS=$CACHE/model/downloads

# download URL FILE
download() {
  [[ -f $2 ]] && return
  curl --fail --location --progress-bar --retry 3 --continue-at - --create-dirs \
    --output "$2.part" "$1" || die "could not download $1" "run the command again to resume"
  mv "$2.part" "$2"
}

# SmolLM3 thinks unless its system prompt says not to, and each of its turns begins with an empty thought.
template_of() {
  local mode='' system='' turn=''
  case $1 in
    smollm3-3b) mode=/no_think turn='{{ "<think>\\n\\n</think>\\n" }}' ;;
    smollm3-3b-thinking) mode=/think ;;
  esac
  [[ -z $mode ]] || system='{{ "## Metadata\\n\\nReasoning Mode: '$mode'\\n\\n## Custom Instructions\\n\\n" }}'
  sed -e "s|@SYSTEM@|$system|" -e "s|@TURN@|$turn|" "$ROOT/scripts/chatml.Modelfile"
}

# create_model NAME SOURCE [ollama create flags]
create_model() {
  local name=$1 source=$2 modelfile=$SERVER_FOLDER/Modelfile
  shift 2
  printf 'FROM %s\nPARAMETER num_ctx %s\n' "$source" "$CONTEXT_WINDOW" >"$modelfile"
  template_of "$name" >>"$modelfile"
  # Ollama redraws its progress many times a second, even into a log.
  ollama create "$name" --file "$modelfile" "$@" >"$SERVER_FOLDER/create.log" 2>&1 ||
    die "Ollama could not create $name: $(tail -n 1 "$SERVER_FOLDER/create.log")" \
      "check that 20 GB of disk are free; if they are, delete $CACHE/model and try again"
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

import_smollm3() {
  local file tools=$DOWNLOADS/converter
  say "downloading SmolLM3-3B (6.2 GB), once, into $CACHE/model"
  for file in config.json tokenizer.json tokenizer_config.json model-0000{1,2}-of-00002.safetensors; do
    download "$SMOLLM3_URL/$file" "$DOWNLOADS/smollm3/$file"
  done
  say "quantising it to 1.9 GB, which takes up to 15 minutes and 20 GB of disk meanwhile"
  on_path cpython has_python install_python
  python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet 'gguf>=0.18,<1' 'safetensors>=0.6,<1' 'ml_dtypes>=0.5,<1' ||
    die "pip could not install the converter's packages" "check pip's access, then try again"
  "$tools/bin/python" "$ROOT/scripts/lib/smollm3_gguf.py" "$DOWNLOADS/smollm3" "$DOWNLOADS/smollm3.gguf"
  create_model smollm3-3b "$DOWNLOADS/smollm3.gguf" --quantize q4_K_M
}

# Ollama keeps its own copy of the source weights and an unquantised conversion: 7 GB for SmolLM2.
remove_source_weights() {
  local blob
  rm -rf "$DOWNLOADS"
  for blob in "$OLLAMA_MODELS"/blobs/sha256-*; do
    grep -rq "${blob##*/sha256-}" "$OLLAMA_MODELS/manifests" || rm "$blob"
  done
}

# import_model STORE
import_model() {
  have curl || die "curl is missing" "install curl, which downloads the model"
  if [[ $1 == */smollm3 ]]; then
    import_smollm3
  elif curl --fail --location --silent --head --max-time 60 --output /dev/null "$QWEN_URL"; then
    import_qwen
  else
    say "Qwen2.5-Coder cannot be downloaded from here, so SmolLM2 takes its place"
    import_smollm2
  fi
  remove_source_weights
}
