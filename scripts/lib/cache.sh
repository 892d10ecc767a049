# shellcheck shell=bash
# Installing into the cache folder.
#
# Conda prefixes and venvs hold their own path, so they cannot be built aside and renamed.
# Instead the link NAME.installing holds the installer's pid until NAME is complete.

# Waits for a running install of NAME, and removes what an interrupted one left.
settle() {
  local name=$1 owner waited=
  while owner=$(readlink "$CACHE/$name.installing"); do
    if kill -0 "$owner" 2>/dev/null; then
      [[ $waited ]] || say "waiting for process $owner, which holds $CACHE/$name.installing"
      waited=yes
      sleep 1
    else
      rm -rf "${CACHE:?}/$name"
      rm -f "$CACHE/$name.installing"
    fi
  done
}

# cached NAME PROBE INSTALLER: unless PROBE succeeds, runs `INSTALLER <cache>/NAME`.
cached() {
  local name=$1 probe=$2 installer=$3
  mkdir -p "$CACHE"
  while true; do
    settle "$name"
    if [[ -d $CACHE/$name ]] && "$probe"; then
      return
    fi
    if ln -s "$$" "$CACHE/$name.installing" 2>/dev/null; then
      break
    fi
    [[ -w $CACHE ]] || die "cannot write to $CACHE" "set UES_DEV_CACHE to a folder of yours"
  done
  say "installing $CACHE/$name"
  rm -rf "${CACHE:?}/$name"
  "$installer" "$CACHE/$name" >&2
  hash -r
  "$probe" || die "$CACHE/$name was installed but does not work" "install it yourself, on PATH"
  rm "$CACHE/$name.installing"
}

# on_path NAME PROBE INSTALLER [BIN]: as `cached`, but the user's own tool wins if PROBE likes it.
on_path() {
  settle "$1"
  if ! "$2"; then
    export PATH="$CACHE/$1/${4:-bin}:$PATH"
    cached "$1" "$2" "$3"
  fi
}

# conda_install FOLDER WHAT_TO_INSTALL_INSTEAD SPEC...
conda_install() {
  local folder=$1 wanted=$2
  shift 2
  have micromamba ||
    die "this needs $wanted" "install that, or install micromamba and ./dev will fetch it"
  micromamba create --quiet --yes --prefix "$folder" --override-channels -c conda-forge "$@" ||
    die "micromamba could not install $*" "try again, or install $wanted yourself"
}

# npm_install FOLDER SPEC...
npm_install() {
  local folder=$1
  shift
  mkdir -p "$folder"
  npm install --prefix "$folder" --ignore-scripts --save-exact --no-audit --no-fund \
    --loglevel error "$@" || die "npm could not install $*" "check npm's access, then try again"
}

# Prints the first dotted number in a command's output.
version_of() {
  local output pattern='[0-9]+(\.[0-9]+)+'
  output=$("$@" 2>&1 </dev/null) && [[ $output =~ $pattern ]] && echo "${BASH_REMATCH[0]}"
}

# at_least VERSION COMMAND...
at_least() {
  local wanted=$1 found
  shift
  found=$(version_of "$@") &&
    printf '%s\n' "$wanted" "$found" | sort -c -s -t . -k 1,1n -k 2,2n -k 3,3n 2>/dev/null
}

# exactly VERSION COMMAND...
exactly() {
  local wanted=$1
  shift
  [[ $(version_of "$@") == "$wanted" ]]
}
