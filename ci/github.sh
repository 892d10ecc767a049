#!/usr/bin/env bash
# The GitHub Action: runs `ues verify`, and hands the result to the runner. action.yml sets the variables that begin
# with INPUT_, ACTION_ and EVENT_. It has to run on macOS's bash 3.2, and in containers that have no jq.
set -euo pipefail

# Well within both UES's limit on a task and Windows' limit on a command line.
MAX_CLAIM=16000

# The runner obeys a line that looks like a command, and a message can quote the change.
print_as_text() {
  local token
  token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  printf '::stop-commands::%s\n%s\n::%s::\n' "$token" "$1" "$token"
}

# Ends the step with no verdict.
give_up() {
  local message=${1//$'\r'/}
  printf '### UES gave no verdict\n\n    %s\n\n' "${message//$'\n'/$'\n    '}" >>"$GITHUB_STEP_SUMMARY"
  message=${message//%/%25}
  echo "::error title=UES gave no verdict::${message//$'\n'/%0A}"
  echo verdict=ERROR >>"$GITHUB_OUTPUT"
  exit 1
}

# die CAUSE WAY_OUT
die() {
  give_up "$1"$'\n'"hint: $2"
}

# or_give_up COMMAND...
or_give_up() {
  local output
  output=$("$@" 2>&1) || give_up "${output:-$1 failed}"
}

# Sets `ues`. An action may be pinned by a commit or a branch, so its own files say which release it belongs to.
find_ues() {
  local action version
  if ues=$(command -v -- "${INPUT_UES:-ues}"); then
    [[ $ues == /* || $ues == ?:* ]] || ues=$PWD/$ues
    return
  fi
  [[ -z ${INPUT_UES:-} ]] || die "there is no program named $INPUT_UES" "correct the input \`ues\`, or leave it out"
  [[ -n ${ACTION_REPOSITORY:-} ]] ||
    die "no \`ues\` is on PATH, and a local action has no release" "install UES in an earlier step"
  action=$(dirname "$0")/..
  version=$(sed -n 's/^  "version": "\(.*\)",$/\1/p' "$action/package.json")
  or_give_up env "UES_INSTALL_DIR=$scratch/bin" \
    "UES_RELEASE_URL=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/v$version" sh "$action/packaging/install.sh"
  ues=$scratch/bin/ues
}

is_commit() {
  git rev-parse --quiet --verify --end-of-options "$1^{commit}" >/dev/null
}

is_shallow() {
  [[ $(git rev-parse --is-shallow-repository) == true ]]
}

# Sets `base`.
find_base() {
  base=${EVENT_BASE:-}
  case ${GITHUB_EVENT_NAME:-} in
    pull_request)
      # GitHub's trial merge can be onto a later commit than the event names. What lies between is not the author's.
      if [[ $(git rev-parse HEAD) == "${GITHUB_SHA:-}" ]] && is_commit HEAD^2; then
        base=$(git rev-parse HEAD^1)
      fi
      ;;
    merge_group) ;;
    push)
      # A new branch has only zeros for its earlier commit, and a forced push has left that commit behind.
      if [[ $base != *[!0]* ]] || { ! is_shallow && ! git merge-base --is-ancestor "$base" HEAD 2>/dev/null; }; then
        base=origin/${EVENT_DEFAULT_BRANCH:-HEAD}
      fi
      ;;
    *) base= ;;
  esac
  base=${INPUT_BASE:-$base}
  [[ -n $base ]] || die "a ${GITHUB_EVENT_NAME:-nameless} event has no base to judge against" \
    "run on pull_request, merge_group or push, or set the input \`base\`"
  if is_shallow && ! git merge-base --end-of-options "$base" HEAD >/dev/null 2>&1; then
    die "this clone is shallow, and does not reach back to $base" "give actions/checkout \`fetch-depth: 0\`"
  fi
}

# Ubuntu 24.04 withholds the user namespaces that full confinement needs. Only a throwaway machine is changed.
allow_namespaces() {
  local setting=kernel.apparmor_restrict_unprivileged_userns
  if [[ ${RUNNER_ENVIRONMENT:-} == github-hosted && $(sysctl -n "$setting" 2>/dev/null) == 1 ]]; then
    sudo -n sysctl -q -w "$setting=0" 2>/dev/null || echo "UES could not switch on user namespaces."
  fi
}

# add_each FLAG LINES
add_each() {
  local line
  while read -r line; do
    [[ -z $line ]] || flags+=("$1=$line")
  done <<<"${2//$'\r'/}"
}

add_task_or_claim() {
  local claim=${EVENT_TITLE:-}$'\n\n'${EVENT_BODY:-}
  if ((${#claim} > MAX_CLAIM)); then
    claim=${claim:0:MAX_CLAIM}
    # Back to a gap, since bash may have counted bytes and cut a character in two.
    claim=${claim%[$' \n']*}
  fi
  if [[ -n ${INPUT_TASK:-} ]]; then
    flags+=("--task=$INPUT_TASK")
  elif [[ $claim == *[![:space:]]* ]]; then
    flags+=("--claim=$claim")
  fi
}

fail_on_partial=${INPUT_FAIL_ON_PARTIAL:-true}
[[ $fail_on_partial == true || $fail_on_partial == false ]] ||
  die "\`fail-on-partial\` is $fail_on_partial" "set it to true or false"

scratch=$(mktemp -d "$RUNNER_TEMP/ues.XXXXXX")
find_ues
cd -- "${INPUT_DIRECTORY:-.}" 2>/dev/null || die "there is no folder $INPUT_DIRECTORY" "correct the input \`directory\`"
said=$(git rev-parse HEAD 2>&1) || die "$said" "run actions/checkout first, with \`fetch-depth: 0\`"
find_base
allow_namespaces
or_give_up "$ues" component sync "--base=$base"

flags=("--base=$base")
add_task_or_claim
add_each --check "${INPUT_CHECK:-}"
add_each --may-edit "${INPUT_MAY_EDIT:-}"
add_each --allow "${INPUT_ALLOW:-}"
json=$scratch/ues.json sarif=$scratch/ues.sarif junit=$scratch/ues.xml markdown=$scratch/ues.md
status=0
"$ues" verify "${flags[@]}" --format github --format "markdown=$markdown" \
  --format "json=$json" --format "sarif=$sarif" --format "junit=$junit" 2>"$scratch/stderr" </dev/null || status=$?
said=$(<"$scratch/stderr")

# The report's own field comes first, and inside a string the quotes would be escaped.
verdict=$(grep -s -o -E '"verdict": ?"[A-Z]+"' "$json" | sed -n '1s/.*"\([A-Z]*\)"$/\1/p') || true
case $status:$verdict in
  0:PASS | 1:PARTIAL | 1:FAIL | 1:BLOCKED) ;;
  *) give_up "${said:-ues ended with status $status, and left no report that agrees with it}" ;;
esac

[[ -z $said ]] || print_as_text "$said"
cat "$markdown" >>"$GITHUB_STEP_SUMMARY"
printf '%s\n' "verdict=$verdict" "json=$json" "sarif=$sarif" "junit=$junit" >>"$GITHUB_OUTPUT"
[[ $verdict == PASS || $verdict:$fail_on_partial == PARTIAL:false ]]
