// node agent.mjs claude-code|codex PROMPT '[{"run": COMMAND}, {"say": TEXT}, ...]'
// Runs the real CLI in the current folder against a model that takes those steps, with no network but loopback.
// The CLI writes to HOME, so give it one to throw away.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { homedir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { anthropicMessages, openaiResponses } from "./agent-model.mjs";
import { installed } from "./clients.mjs";

const OFFLINE = "--offline";
const TIMEOUT_MS = 600_000;
/** These would give a CLI the developer's own account, settings or proxy. */
const FOREIGN = /^(anthropic|claude|codex|openai)|_proxy$/i;

const AGENTS = {
  "claude-code": {
    path: "/v1/messages",
    events: anthropicMessages,
    launch: (url, prompt) => ({
      script: "@anthropic-ai/claude-code/cli-wrapper.cjs",
      args: ["-p", prompt, "--allowedTools", "Bash", "--output-format", "stream-json", "--verbose"],
      env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "dummy", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
    }),
  },
  codex: {
    path: "/v1/responses",
    events: openaiResponses,
    launch(url, prompt) {
      const settings = `model = "scripted"
        model_provider = "scripted"
        model_providers.scripted = { name = "scripted", base_url = "${url}/v1", wire_api = "responses" }
        sandbox_mode = "workspace-write"
        approval_policy = "never"
        analytics.enabled = false
        projects.${JSON.stringify(process.cwd())}.trust_level = "trusted"`;
      mkdirSync(join(homedir(), ".codex"), { recursive: true });
      writeFileSync(join(homedir(), ".codex/scripted.config.toml"), settings);
      const args = ["exec", "--profile", "scripted", "--dangerously-bypass-hook-trust", prompt];
      return { script: "@openai/codex/bin/codex.js", args };
    },
  },
};

/** What was said, and what commands printed, in the messages of either API. */
function textOf(part) {
  if (Array.isArray(part)) return part.map(textOf).filter(Boolean).join("\n");
  return typeof part === "string" ? part : textOf(part.text ?? part.content ?? part.output ?? "");
}

async function serve(agent, steps, requests) {
  const server = createServer(async (request, response) => {
    if (request.url.split("?")[0] !== agent.path) return response.writeHead(404).end();
    const { tools, messages, input } = JSON.parse(await text(request));
    // A request on the side, such as for a title, offers no tools.
    const isMain = tools?.length > 0;
    const step = (isMain && steps[requests.length]) || { say: "Done." };
    if (isMain) requests.push(textOf(messages ?? input));
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of agent.events(step, requests.length)) {
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

async function drive(name, prompt, steps) {
  const [agent, requests] = [AGENTS[name], []];
  const { script, args, env } = agent.launch(await serve(agent, JSON.parse(steps), requests), prompt);
  const inherited = Object.entries(process.env).filter(([variable]) => !FOREIGN.test(variable));
  const child = spawn(process.execPath, [installed(script), ...args], {
    env: { ...Object.fromEntries(inherited), ...env },
    stdio: ["ignore", "pipe", "pipe"],
    timeout: TIMEOUT_MS,
  });
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  console.log(JSON.stringify({ status, requests, output: stdout + stderr }));
}

const [node, self, ...args] = process.argv;
if (args[0] === OFFLINE) {
  await drive(...args.slice(1));
} else {
  const isolation = ["--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"];
  const { error, status } = spawnSync("bwrap", [...isolation, node, self, OFFLINE, ...args], { stdio: "inherit" });
  if (error) throw error;
  process.exitCode = status ?? 1;
}
