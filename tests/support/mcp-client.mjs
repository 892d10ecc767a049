// node mcp-client.mjs current|2025-11-25 UES_BINARY '[[NAME, ARGUMENTS], ...]'
// Lists and calls the tools of `ues mcp` with the official TypeScript client of that revision.

import { load } from "./clients.mjs";

const TIMEOUT_MS = 600_000;
const info = { name: "test", version: "1" };

const REVISIONS = {
  current() {
    const { Client } = load("@modelcontextprotocol/client");
    const client = new Client(info, { versionNegotiation: { mode: "auto" } });
    const call = (request, options) => client.callTool(request, options);
    return { client, call, ...load("@modelcontextprotocol/client/stdio") };
  },
  "2025-11-25"() {
    const { Client } = load("@modelcontextprotocol/sdk/client/index.js");
    const client = new Client(info);
    const call = (request, options) => client.callTool(request, undefined, options);
    return { client, call, ...load("@modelcontextprotocol/sdk/client/stdio.js") };
  },
};

const [revision, command, calls] = process.argv.slice(2);
const { client, call, StdioClientTransport } = REVISIONS[revision]();
const transport = new StdioClientTransport({ command, args: ["mcp"], env: process.env });
// The older client tells only its transport which revision was agreed.
let agreed;
transport.setProtocolVersion = (version) => {
  agreed = version;
};

try {
  await client.connect(transport);
  const { tools } = await client.listTools();
  const results = [];
  for (const [name, values] of JSON.parse(calls)) {
    const progress = [];
    const onprogress = ({ message }) => progress.push(message);
    const result = await call({ name, arguments: values }, { onprogress, timeout: TIMEOUT_MS });
    const text = result.content.map((block) => block.text).join("\n");
    results.push({ isError: result.isError ?? false, structured: result.structuredContent ?? null, text, progress });
  }
  console.log(JSON.stringify({ version: client.getNegotiatedProtocolVersion?.() ?? agreed, tools, results }));
} finally {
  await client.close();
}
