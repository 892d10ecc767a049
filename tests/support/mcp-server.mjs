// An MCP server with three tools, all of which time out when it is started with `fails`.

import { createInterface } from "node:readline";

const fails = process.argv[2] === "fails";
const tools = ["peek", "poke", "prod"].map((name) => ({
  name,
  inputSchema: { type: "object", properties: { n: { type: "number" } } },
  annotations: { idempotentHint: name === "peek" },
}));
const answers = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "mock", version: "1" },
  }),
  "tools/list": () => ({ tools }),
  "tools/call": ({ name }) => ({
    content: [{ type: "text", text: fails ? "timed out" : `${name} works` }],
    isError: fails,
  }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const answer =
    method in answers ? { result: answers[method](params) } : { error: { code: -32601, message: "unknown" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
