#!/usr/bin/env bash
# Builds UES and runs one task with a real model.
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/lib/tools.sh"
# shellcheck source=scripts/lib/model.sh
source "$ROOT/scripts/lib/model.sh"

SAMPLE_TASK="I worked five shifts this week, but my total only counts the last one. Please fix it."

names_a_model() {
  local flag
  for flag in "$@"; do
    case $flag in --model | --model=*) return 0 ;; esac
  done
  return 1
}

# Pi exits 0 with or without models, so only the table's header tells.
pi_has_a_model() {
  local config=${PI_CODING_AGENT_DIR:-$HOME/.pi/agent} scratch listing
  scratch=$(mktemp -d)
  # Pi would create a missing config folder. It is still asked, as a key may be in the environment.
  [[ -d ${config/#\~/$HOME} ]] || config=$scratch
  listing=$(cd "$scratch" && PI_OFFLINE=1 PI_CODING_AGENT_DIR=$config pi --list-models 2>&1 </dev/null) ||
    die "Pi could not list its models: $listing" "fix what 'pi --list-models' reports"
  rm -rf "$scratch"
  grep -Eq '^provider +model ' <<<"$listing"
}

has_sample_python() {
  at_least 3.9 python3 --version
}

copy_sample() {
  local temp=${TMPDIR:-/tmp}
  folder=$(mktemp -d "${temp%/}/ues-sample.XXXXXX")
  tar -C "$ROOT/examples/sample" --exclude __pycache__ --exclude '.*_cache' -cf - . |
    tar -C "$folder" -xf -
  commit_folder "$folder" "Add the sample project"
}

task=$SAMPLE_TASK folder=
if (($# > 0)) && [[ $1 != -* ]]; then
  task=$1
  shift
  if (($# > 0)) && [[ $1 != -* ]]; then
    folder=$1
    shift
    [[ -d $folder ]] || die "$folder is not a folder" 'quote the task: ./dev try "task" DIR'
  fi
fi

require_git
provide_rust
provide_pi
(cd "$ROOT" && cargo build --locked)
ues=$(target_folder Cargo.toml)/debug/ues

if names_a_model "$@" || pi_has_a_model; then
  say "using your Pi's configuration"
else
  say "your Pi has no model, so a small local one will do the work"
  serve_local_model
fi

if [[ -z $folder ]]; then
  on_path cpython has_sample_python install_python
  copy_sample
  say "working on a copy of examples/sample, which stays in $folder"
  say "task: $task"
fi
"$ues" run "$task" "$folder" "$@"
