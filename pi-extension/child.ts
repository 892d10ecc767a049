// Loaded into each child Pi by the host. It takes on the role that the session names, and hands every command and
// every write to the host, which decides and acts. The host embeds this file alone, so it imports none of its siblings.

import { type AssistantMessage, isContextOverflow, isRetryableAssistantError } from "@earendil-works/pi-ai";
import type { AgentToolResult, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type TObject, Type } from "typebox";

/** Requests travel as Pi's own dialogs over the RPC pipes, which no command of the child holds. */
const CHANNEL = "ues-channel/1";

interface Sampling {
  temperature: number;
  maxTokens: number;
  stop: string[];
  prefill: string;
}

interface Role {
  systemPrompt: string;
  tools: string[];
  browserTools: { name: string; description: string; parameters: TObject }[];
  sampling: Sampling | null;
  /** The tokens that the server really holds, or 0. */
  window: number;
}

type ToolOp = "shell" | "edit" | "write" | "evidence" | "code" | "code-edit";

interface Call {
  name: string;
  arguments: Record<string, unknown>;
}

type Request =
  | { op: "permit"; tool: string; path: string | null; offset: unknown; limit: unknown }
  | { op: "failure"; isOverflow: boolean; isAccountLimit: boolean }
  | { op: "mend"; text: string; calls: Call[] }
  | { op: "wait"; milliseconds: number }
  | { op: "browser"; tool: string; arguments: unknown }
  | { op: ToolOp };

/** When the provider will take the next request. Pi keeps a module's variables from one session to the next. */
let retryAt = 0;

const text = Type.Optional(Type.String());
const number = Type.Optional(Type.Number());
const flag = Type.Optional(Type.Boolean());

// Every request to the model carries these, so they say no more than they must.
const HOST_TOOLS: { name: string; op: ToolOp; description: string; parameters: TObject }[] = [
  {
    name: "bash",
    op: "shell",
    description: "Run a bash command in the project. Anything that it leaves running is stopped when it ends.",
    parameters: Type.Object({
      command: Type.String(),
      timeout: Type.Optional(Type.Number({ description: "Seconds" })),
    }),
  },
  {
    name: "edit",
    op: "edit",
    description: "Replace text in a file. Each oldText must be in it once; keep it short.",
    parameters: Type.Object({
      path: Type.String(),
      edits: Type.Array(Type.Object({ oldText: Type.String(), newText: Type.String() }), { minItems: 1 }),
    }),
  },
  {
    name: "write",
    op: "write",
    description: "Create a file, or replace all of one that you have read.",
    parameters: Type.Object({ path: Type.String(), content: Type.String() }),
  },
  {
    name: "ues_code",
    op: "code",
    description:
      "Search code by query or structuralPattern such as f($A), read a file with anchors, or read a document.",
    parameters: Type.Object({
      action: Type.String({
        enum: ["search", "read", "diagnostics", "document", "context-search", "context-expand", "status"],
      }),
      query: text,
      structuralPattern: text,
      language: text,
      file: text,
      startLine: number,
      endLine: number,
      ref: text,
      maxBytes: number,
    }),
  },
  {
    name: "ues_code_edit",
    op: "code-edit",
    description: "Replace lines by anchors from ues_code read, such as L12:9f3a. An empty replacement deletes.",
    parameters: Type.Object({
      file: Type.String(),
      edits: Type.Array(
        Type.Object({
          anchor: Type.String(),
          endAnchor: text,
          replacement: Type.String(),
          insert: Type.Optional(Type.String({ enum: ["before", "after"] })),
        }),
      ),
      dryRun: flag,
      diagnostics: flag,
    }),
  },
  {
    name: "ues_evidence_get",
    op: "evidence",
    description: "Read more of the last shortened output, or of ref. ref#a.b[0] selects JSON.",
    parameters: Type.Object({
      pattern: text,
      lines: Type.Optional(Type.String({ description: "As in 120-160" })),
      ref: text,
      start: number,
      maxBytes: number,
    }),
  },
];

async function ask(ctx: ExtensionContext, request: Request): Promise<string> {
  const line = await ctx.ui.input(CHANNEL, JSON.stringify(request));
  if (line === undefined) throw new Error("The UES host did not answer, so the tool is blocked.");
  const reply = JSON.parse(line) as { ok: boolean; text: string };
  if (!reply.ok) throw new Error(reply.text);
  return reply.text;
}

function roleOf(ctx: ExtensionContext): Role {
  const entry = ctx.sessionManager.getEntries().find((entry) => entry.type === "custom" && entry.customType === "ues");
  if (entry?.type !== "custom") throw new Error("The session names no UES role.");
  return entry.data as Role;
}

/** Only the chat-completions format is known to take these fields and to continue a trailing assistant message. */
function sampled(payload: Record<string, unknown>, sampling: Sampling, baseUrl = ""): unknown {
  const { temperature, maxTokens, stop, prefill } = sampling;
  // Local servers may know only the older name, and OpenAI's refuse it.
  const usesNewer = "max_completion_tokens" in payload;
  const limit = {
    ...(usesNewer && { max_completion_tokens: maxTokens }),
    ...(!(usesNewer && baseUrl.startsWith("https:")) && { max_tokens: maxTokens }),
  };
  const messages = payload.messages as unknown[];
  return {
    ...payload,
    ...limit,
    temperature,
    ...(stop.length > 0 && { stop }),
    messages: prefill ? [...messages, { role: "assistant", content: prefill }] : messages,
  };
}

/** Pi holds 4096 tokens of any window back, which in a small one leaves a reply no room at all. */
function withRoom(payload: Record<string, unknown>, window: number, most: number): unknown {
  const room = Math.min(most, window - Math.ceil(JSON.stringify([payload.messages, payload.tools]).length / 3));
  const raised = ["max_tokens", "max_completion_tokens"].filter((name) => Number(payload[name] ?? room) < room);
  return { ...payload, ...Object.fromEntries(raised.map((name) => [name, room])) };
}

function failure(message: AssistantMessage): Request {
  // Pi retries every 429 but those that it knows for a limit of the account.
  const isAccountLimit = !isRetryableAssistantError({ ...message, errorMessage: `429 ${message.errorMessage}` });
  return { op: "failure", isOverflow: isContextOverflow(message), isAccountLimit };
}

/** In milliseconds. The header holds seconds or a date. */
function retryAfter(headers: Record<string, string>): number {
  const said = headers["retry-after"] ?? "";
  return Number(headers["retry-after-ms"]) || Number(said) * 1000 || Date.parse(said) - Date.now() || 0;
}

export default function child(pi: ExtensionAPI): void {
  for (const { op, ...tool } of HOST_TOOLS) {
    pi.registerTool({
      ...tool,
      label: tool.name,
      async execute(_id, args, _signal, _onUpdate, ctx) {
        return { content: [{ type: "text", text: await ask(ctx, { ...args, op }) }], details: undefined };
      },
    });
  }

  pi.on("session_start", (_event, ctx) => {
    // The session that Pi starts with has no role, and is never prompted.
    const hasRole = ctx.sessionManager.getEntries().some((entry) => entry.type === "custom");
    for (const tool of hasRole ? roleOf(ctx).browserTools : []) {
      pi.registerTool({
        ...tool,
        label: tool.name,
        async execute(_id, args, _signal, _onUpdate, ctx) {
          const parts = await ask(ctx, { op: "browser", tool: tool.name, arguments: args });
          return { content: JSON.parse(parts) as AgentToolResult<undefined>["content"], details: undefined };
        },
      });
    }
    pi.setActiveTools(hasRole ? roleOf(ctx).tools : []);
  });

  pi.on("before_agent_start", (_event, ctx) => ({ systemPrompt: roleOf(ctx).systemPrompt }));

  pi.on("after_provider_response", ({ status, headers }) => {
    if (status >= 400) retryAt = Date.now() + retryAfter(headers);
  });

  pi.on("before_provider_request", async (event, ctx) => {
    const milliseconds = retryAt - Date.now();
    if (milliseconds > 0) await ask(ctx, { op: "wait", milliseconds }).catch(() => {});
    const [{ sampling, window }, payload] = [roleOf(ctx), event.payload as Record<string, unknown>];
    if (sampling) return sampled(payload, sampling, ctx.model?.baseUrl);
    return ctx.model?.api === "openai-completions" ? withRoom(payload, window, ctx.model.maxTokens) : undefined;
  });

  pi.on("message_end", async ({ message }, ctx) => {
    if (message.role !== "assistant") return undefined;
    if (message.stopReason === "error") await ask(ctx, failure(message)).catch(() => {});
    if (roleOf(ctx).tools.length === 0) return undefined;
    if (message.stopReason !== "stop" && message.stopReason !== "toolUse") return undefined;
    const made = message.content.filter((part) => part.type === "toolCall");
    const text = message.content.map((part) => (part.type === "text" ? part.text : "")).join("");
    const mended = JSON.parse(await ask(ctx, { op: "mend", text, calls: made }).catch(() => "null")) as Call[] | null;
    if (mended === null) return undefined;
    // A call that was written as text is shown to the model as a real one, so that it does not keep up the habit.
    const kept = message.content.filter(
      (part) => part.type === "thinking" || (part.type === "text" && made.length > 0),
    );
    const calls = mended.map((call, index) => ({
      type: "toolCall" as const,
      id: crypto.randomUUID().replaceAll("-", "").slice(0, 9),
      ...made[index],
      ...call,
    }));
    return { message: { ...message, stopReason: "toolUse", content: [...kept, ...calls] } as typeof message };
  });

  pi.on("tool_call", async (event, ctx) => {
    const input = event.input as Record<string, unknown>;
    const path = typeof input.path === "string" ? input.path : null;
    try {
      // The tool gets the very path that the host approved, so the two cannot read it differently.
      const [offset, limit] = [input.offset, input.limit].map((it) => (typeof it === "number" ? it : null));
      const approved = await ask(ctx, { op: "permit", tool: event.toolName, path, offset, limit });
      if (approved !== "") input.path = approved;
      return undefined;
    } catch (error) {
      return { block: true, reason: error instanceof Error ? error.message : String(error) };
    }
  });

  // An idle child would otherwise pay to keep a provider's prompt cache warm.
  pi.on("cache_warming_decision", () => ({ action: "stop" }));
}
