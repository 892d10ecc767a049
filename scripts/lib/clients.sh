# shellcheck shell=bash
# Other people's programs that call UES or read its output. The drivers in tests/support run them.
# None goes on PATH, where it would hide the developer's own.

CLIENT_PACKAGES=(
  @anthropic-ai/claude-code@2.1.358
  @openai/codex@0.177.4
  @modelcontextprotocol/client@2.6.0
  @modelcontextprotocol/sdk@1.32.3
  @microsoft/jest-sarif@1.0.0-beta.0
  ajv@8.17.1
  ajv-draft-04@1.0.0
  ajv-formats@3.0.1
)
MCP_PYTHON_VERSION=2.4.1

has_clients() {
  local spec
  for spec in "${CLIENT_PACKAGES[@]}"; do
    grep -qs "\"version\": *\"${spec##*@}\"" "$CACHE/clients/node_modules/${spec%@*}/package.json" || return
  done
}
install_clients() { npm_install "$1" "${CLIENT_PACKAGES[@]}"; }

has_mcp_python() {
  exactly "$MCP_PYTHON_VERSION" "$CACHE/mcp-python/bin/python" -c \
    'from importlib.metadata import version; print(version("mcp"))'
}
install_mcp_python() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet "mcp==$MCP_PYTHON_VERSION" ||
    die "pip could not install the MCP client" "check pip's access, then try again"
}

provide_clients() {
  provide_node
  cached clients has_clients install_clients
  export UES_TEST_CLIENTS=$CACHE/clients/node_modules
  on_path cpython has_python install_python
  cached mcp-python has_mcp_python install_mcp_python
  export UES_TEST_MCP_PYTHON=$CACHE/mcp-python/bin/python
}
