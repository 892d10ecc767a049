# shellcheck shell=bash
# Each tool: how to tell that it is usable, and how to get it.

# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
# shellcheck source=scripts/lib/cache.sh
source "$ROOT/scripts/lib/cache.sh"
# shellcheck source=scripts/lib/clients.sh
source "$ROOT/scripts/lib/clients.sh"

RUST_VERSION=1.95
WASM_RUST_VERSION=1.96.0
WASM_TARGET=wasm32-unknown-unknown
PI_VERSION=1.10.0
OLLAMA_VERSION=0.24
PYTEST_VERSION=9.2.0
RUFF_VERSION=0.17.8
MYPY_VERSION=2.5.0
COMPONENTIZE_PY_VERSION=0.25.1
MARKITDOWN_VERSION=0.1.10
JEST_VERSION=30.5.2
VITEST_VERSION=5.1.2
MOCHA_VERSION=12.0.3
TAPE_VERSION=5.9.0
JCO_VERSION=1.42.0
TYPESCRIPT_VERSION=7.1.2
PYRIGHT_VERSION=1.1.414
PLAYWRIGHT_MCP_VERSION=0.0.86

# macOS has stubs of git and cc that only fail, so finding them is not enough.
require_git() {
  git --version >/dev/null 2>&1 ||
    die "Git is missing" "run 'apt install git', 'dnf install git' or 'xcode-select --install'"
}

require_c_compiler() {
  cc --version >/dev/null 2>&1 || die "there is no C compiler named cc" \
    "run 'apt install build-essential', 'dnf install gcc' or 'xcode-select --install'"
}

has_rust() { at_least "$RUST_VERSION" rustc --version && at_least "$RUST_VERSION" cargo --version; }
has_rust_linters() { has_rust && { cargo clippy --version && cargo fmt --version; } >/dev/null 2>&1; }
install_rust() {
  conda_install "$1" "Rust $RUST_VERSION or later, with clippy and rustfmt" "rust=$RUST_VERSION"
}
# provide_rust [PROBE]
provide_rust() {
  require_c_compiler
  on_path rust "${1:-has_rust}" install_rust
  # conda-forge's rustc links against its own, older libc, which may lack what cc's objects use.
  if [[ $(command -v rustc) == "$CACHE/rust/bin/rustc" ]]; then
    export "CARGO_TARGET_$(rustc --print host-tuple | tr 'a-z-' 'A-Z_')_LINKER=cc"
  fi
}

has_wasm_rust() { has_rust && [[ -d $(rustc --print target-libdir --target "$WASM_TARGET") ]]; }
install_wasm_rust() {
  conda_install "$1" "Rust's Wasm target (rustup target add $WASM_TARGET)" \
    "rust=$WASM_RUST_VERSION" "rust-std-$WASM_TARGET=$WASM_RUST_VERSION"
}
provide_wasm_rust() { on_path wasm-rust has_wasm_rust install_wasm_rust; }

has_node() { at_least 22.19 node --version && have npm; }
install_node() { conda_install "$1" "Node.js 22.19 or later, with npm" nodejs=24; }
provide_node() { on_path node has_node install_node; }

has_pi() { at_least "$PI_VERSION" pi --version; }
install_pi() { npm_install "$1" "@earendil-works/pi-coding-agent@$PI_VERSION"; }
provide_pi() {
  provide_node
  on_path pi has_pi install_pi node_modules/.bin
}

has_ollama() { at_least "$OLLAMA_VERSION" ollama --version; }
install_ollama() {
  conda_install "$1" "Ollama $OLLAMA_VERSION or later" "ollama=$OLLAMA_VERSION.*=cpu*"
}
provide_ollama() { on_path ollama has_ollama install_ollama; }

has_shellcheck() { at_least 0.9 shellcheck --version; }
install_shellcheck() { conda_install "$1" "ShellCheck 0.9 or later" shellcheck=0.11; }
provide_shellcheck() { on_path shellcheck has_shellcheck install_shellcheck; }

has_actionlint() { at_least 1.7.9 actionlint --version; }
install_actionlint() { conda_install "$1" "actionlint 1.7.9 or later" actionlint=1.7; }
provide_actionlint() { on_path actionlint has_actionlint install_actionlint; }

has_maturin() { at_least 1.12 maturin --version; }
install_maturin() { conda_install "$1" "maturin 1.12 or later" maturin=1.12; }
provide_maturin() { on_path maturin has_maturin install_maturin; }

has_wheel_installers() { at_least 0.5 uvx --version && at_least 1.4 pipx --version; }
install_wheel_installers() { conda_install "$1" "uv 0.5 and pipx 1.4, or later" uv pipx python=3.12; }
provide_wheel_installers() { on_path wheel-installers has_wheel_installers install_wheel_installers; }

has_go() { at_least 1.22 go version; }
install_go() { conda_install "$1" "Go 1.22 or later" go-nocgo=1.26; }

has_bubblewrap() { at_least 0.6 bwrap --version; }
install_bubblewrap() { conda_install "$1" "bubblewrap 0.6 or later" bubblewrap; }

# Debian's python3 comes without ensurepip, and so cannot make a venv.
has_python() { at_least 3.10 python3 --version && python3 -c 'import ensurepip' 2>/dev/null; }
install_python() { conda_install "$1" "Python 3.10 or later, with venv" python=3.12; }

has_python_tools() {
  exactly "$PYTEST_VERSION" "$CACHE/python/bin/pytest" --version &&
    exactly "$RUFF_VERSION" "$CACHE/python/bin/ruff" --version &&
    exactly "$MYPY_VERSION" "$CACHE/python/bin/mypy" --version &&
    [[ -x $CACHE/python/bin/markitdown ]] &&
    exactly "$COMPONENTIZE_PY_VERSION" "$CACHE/python/bin/componentize-py" --version
}
install_python_tools() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet \
    "pytest==$PYTEST_VERSION" "ruff==$RUFF_VERSION" "mypy==$MYPY_VERSION" \
    "componentize-py==$COMPONENTIZE_PY_VERSION" "markitdown[xlsx]==$MARKITDOWN_VERSION" ||
    die "pip could not install the Python tools" "check pip's access, then try again"
}
provide_python_tools() {
  on_path cpython has_python install_python
  cached python has_python_tools install_python_tools
  # Last, so that python3 stays the system's.
  export PATH="$PATH:$CACHE/python/bin"
}

has_js_runners() {
  local bin=$CACHE/js-runners/node_modules/.bin
  exactly "$JEST_VERSION" "$bin/jest" --version &&
    exactly "$VITEST_VERSION" "$bin/vitest" --version &&
    exactly "$MOCHA_VERSION" "$bin/mocha" --version &&
    exactly "$TAPE_VERSION" node -p "require(process.argv[1]).version" "$bin/../tape/package.json"
}
install_js_runners() {
  npm_install "$1" "jest@$JEST_VERSION" "vitest@$VITEST_VERSION" "mocha@$MOCHA_VERSION" "tape@$TAPE_VERSION"
}

has_jco() {
  exactly "$JCO_VERSION" "$CACHE/jco/node_modules/.bin/jco" --version &&
    exactly "$TYPESCRIPT_VERSION" "$CACHE/jco/node_modules/.bin/tsc" --version
}
install_jco() { npm_install "$1" "@bytecodealliance/jco@$JCO_VERSION" "typescript@$TYPESCRIPT_VERSION"; }

has_pyright() { have pyright-langserver && at_least 1.1 pyright --version; }
install_pyright() { npm_install "$1" "pyright@$PYRIGHT_VERSION"; }

has_playwright_mcp() { exactly "$PLAYWRIGHT_MCP_VERSION" playwright-mcp --version; }
install_playwright_mcp() { npm_install "$1" "@playwright/mcp@$PLAYWRIGHT_MCP_VERSION"; }

# conda-forge has no Chromium, so it has to come from the system.
has_chromium() { have "${UES_BROWSER:-chromium}" || have chromium-browser || have google-chrome; }
require_chromium() {
  has_chromium || die "Chromium is missing" "run 'apt install chromium', or name a Chrome in UES_BROWSER"
}

has_gradle() { at_least 8 gradle --version; }
install_gradle() { conda_install "$1" "Gradle 8 or later" gradle=9; }

has_dotnet() { at_least 8.0 dotnet --version; }
install_dotnet() { conda_install "$1" "the .NET SDK, 8 or later" dotnet-sdk=10; }

# The tests of these runners fetch nothing, so their libraries have to come from the system. So does the registry
# to which the tests publish components.
SYSTEM_RUNNERS="cmake default-jdk-headless docker-registry g++ junit4 libgtest-dev libmaven-compiler-plugin-java \
libmaven-resources-plugin-java libsurefire-java make maven perl phpunit rake ruby-minitest ruby-rspec shunit2 tmux"
has_system_runners() {
  have cmake && have mvn && have prove && have phpunit && have rake && have rspec && have c++ &&
    have shunit2 && have docker-registry && have tmux &&
    [[ -d /usr/include/gtest && -d /usr/share/maven-repo/org/apache/maven/plugins/maven-surefire-plugin ]]
}
require_system_runners() {
  has_system_runners || die "some test runners are missing" "run 'apt install $SYSTEM_RUNNERS'"
}

has_ripgrep() { at_least 13 rg --version; }
install_ripgrep() { conda_install "$1" "ripgrep 13 or later" ripgrep; }

# Everything that `cargo test` needs: the tests run real test runners and a real Pi.
provide_test_tools() {
  require_git
  require_chromium
  require_system_runners
  provide_rust has_rust_linters
  provide_pi
  on_path playwright-mcp has_playwright_mcp install_playwright_mcp node_modules/.bin
  provide_python_tools
  on_path go has_go install_go
  on_path gradle has_gradle install_gradle
  on_path dotnet has_dotnet install_dotnet lib/dotnet
  on_path pyright has_pyright install_pyright node_modules/.bin
  if [[ $(uname -s) == Linux ]]; then
    on_path bubblewrap has_bubblewrap install_bubblewrap
  fi
  cached js-runners has_js_runners install_js_runners
  export UES_TEST_NODE_MODULES=$CACHE/js-runners/node_modules
  cached jco has_jco install_jco
  export UES_TEST_JCO_MODULES=$CACHE/jco/node_modules
  provide_clients
  # A subshell, so that only the tests' own components are built with the Wasm toolchain.
  UES_TEST_WASM_BIN=$(provide_wasm_rust >&2 && dirname "$(command -v cargo)")
  export UES_TEST_WASM_BIN
}
