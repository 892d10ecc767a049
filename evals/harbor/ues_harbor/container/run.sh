#!/usr/bin/env bash
# run.sh LOGS DIR FLAG...: becomes `ues run` on the uploaded instruction.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

# Images such as SWE-bench's activate their conda environment in ~/.bashrc, which Harbor's shell does not read.
# It is read in a shell of its own, since it may print, change folder or exit.
take_interactive_variables() {
  local entry
  # shellcheck disable=SC2016
  timeout --signal KILL 30 bash -i -c 'env -0 >"$0"' "$RUN/variables" </dev/null &>/dev/null || true
  [[ -f $RUN/variables ]] || return 0
  while IFS= read -r -d '' entry; do
    if [[ $entry =~ ^[A-Za-z][A-Za-z0-9_]*= && ! $entry =~ ^(PWD|OLDPWD|SHLVL|SHELLOPTS|BASHOPTS|TOP|RUN)= ]]; then
      export "${entry?}"
    fi
  done <"$RUN/variables"
  rm "$RUN/variables"
}

# Git's own answer will not do: it also denies a repository that is broken, or is another user's.
repository_root() {
  local folder=$PWD
  until [[ -e $folder/.git ]]; do
    [[ $folder != / ]] || return 1
    folder=$(dirname "$folder")
  done
  printf %s "$folder"
}

# With a commit, since UES guards uncommitted files as a user's work in progress.
make_repository() {
  touch "$RUN/made-repository"
  git init --quiet
  # A file that cannot be added stays untracked.
  git add --ignore-errors -- . ':!.ues-*/*' || true
  git -c user.name=UES -c user.email=ues@localhost -c commit.gpgsign=false -c gc.auto=0 -c maintenance.auto=false \
    commit --quiet --no-verify --allow-empty --message "The task's files"
}

# UES sees the machine's memory. Past the container's, the kernel might end UES and not the command.
limit_memory() {
  local bytes
  bytes=$(cat /sys/fs/cgroup/memory.max 2>/dev/null) || true
  if [[ $bytes =~ ^[0-9]+$ ]]; then
    export UES_COMMAND_MEMORY_MB=${UES_COMMAND_MEMORY_MB:-$((bytes * 3 / 4 >> 20))}
  fi
}

# stop.sh does these two in the other order, so one of us sees the other.
echo $$ >"$RUN/pid"
[[ ! -e $RUN/stopped ]] || exit 130

rm -rf "$1"
mkdir -p "$1"
cd -P -- "$2" || exit
ues=$(PATH=$TOP/bin:$PATH command -v ues) || die "the image has no ues" "leave out --ak skip_install=true"
pi=$(PATH=$TOP/bin:$PATH command -v pi) || die "the image has no Pi" "leave out --ak skip_install=true"

root=$(repository_root) || root=$PWD
[[ $root != / ]] || die "the task's working folder is /" "name the project's folder with --ak dir=PATH"
find "$root" -mindepth 1 -maxdepth 1 -name '.ues-*' -printf '%f\n' >"$RUN/not-ours"
printf %s "$root" >"$RUN/root"
[[ -e $root/.git ]] || make_repository

take_interactive_variables
limit_memory
export UES_PI_COMMAND=$pi PI_CODING_AGENT_DIR=$RUN/pi PI_OFFLINE=${PI_OFFLINE:-1}
export UES_CONFIG_DIR=$RUN/config UES_STATE_DIR=$RUN/state UES_CACHE_DIR=$RUN/cache

IFS= read -r -d '' instruction <"$RUN/instruction" || true
exec "$ues" run --events "${@:3}" -- "$instruction" </dev/null >"$1/events.jsonl" 2>"$1/stderr.txt"
