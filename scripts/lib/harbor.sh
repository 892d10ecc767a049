# shellcheck shell=bash
# Harbor, for the adapter in evals/harbor. It needs a newer Python than the other tools, so it has its own.
# Source tools.sh first.

HARBOR_BIN=$CACHE/harbor/bin
HARBOR_REQUIREMENTS=$ROOT/evals/harbor/requirements.txt

has_harbor_python() { at_least 3.12 python3 --version && has_python; }
install_harbor_python() { conda_install "$1" "Python 3.12 or later, with venv" python=3.12; }

has_harbor() {
  cmp -s "$HARBOR_REQUIREMENTS" "$CACHE/harbor/requirements.txt" &&
    exactly "$PYTEST_VERSION" "$HARBOR_BIN/pytest" --version
}
# A subshell, so that python3 stays the system's.
install_harbor() (
  on_path harbor-python has_harbor_python install_harbor_python
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --requirement "$HARBOR_REQUIREMENTS" "pytest==$PYTEST_VERSION" ||
    die "pip could not install Harbor" "check pip's access, then try again"
  cp "$HARBOR_REQUIREMENTS" "$1/requirements.txt"
)
provide_harbor() { cached harbor has_harbor install_harbor; }

check_harbor_adapter() {
  "$CACHE/python/bin/mypy" --strict --config-file "$ROOT/evals/harbor/mypy.ini" \
    --python-executable "$HARBOR_BIN/python" --cache-dir "$CACHE/mypy" "$ROOT/evals/harbor/ues_harbor"
}

# test_harbor_adapter BINARY [PYTEST_ARGUMENT...]: on a network that has only its own loopback.
test_harbor_adapter() {
  UES=$1 bwrap --unshare-user --unshare-net --die-with-parent --dev-bind / / \
    "$HARBOR_BIN/pytest" -p no:cacheprovider "$ROOT/evals/harbor/tests" "${@:2}"
}
