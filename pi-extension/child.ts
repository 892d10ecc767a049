// Loaded into each child Pi by the host. It takes on the role that the session names, and hands every command and
// every write to the host, which decides and acts. The host embeds this file alone, so it imports none of its siblings.

import {
  createBashToolDefinition,
  createEditToolDefinition,
  createWriteToolDefinition,
  type ExtensionAPI,
  type ExtensionContext,
} from "@earendil-works/pi-coding-agent";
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
  sampling: Sampling | null;
}

type Request =
  | { op: "permit"; tool: string; path: string | null }
  | { op: "shell"; command: string; timeout: number | null }
  | { op: "evidence" | "code" | "code-edit" }
  | { op: "read"; path: string }
  | { op: "write"; path: string; content: string };

const text = Type.Optional(Type.String());
const number = Type.Optional(Type.Number());
const flag = Type.Optional(Type.Boolean());

// Every request to the model carries these, so they say no more than they must.
const HOST_TOOLS: { name: string; op: "evidence" | "code" | "code-edit"; description: string; parameters: TObject }[] = [
  {
    name: "ues_code",
    op: "code",
    description: "Search code by query or structuralPattern such as f($A), read a file with anchors, or read a document.",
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

async function ask(ctx: ExtensionContext | undefined, request: Request): Promise<string> {
  const line = await ctx?.ui.input(CHANNEL, JSON.stringify(request));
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
function sampled(payload: Record<string, unknown>, { temperature, maxTokens, stop, prefill }: Sampling): unknown {
  const limit = "max_completion_tokens" in payload ? { max_completion_tokens: maxTokens } : {};
  const messages = payload.messages as unknown[];
  return {
    ...payload,
    ...limit,
    temperature,
    max_tokens: maxTokens,
    ...(stop.length > 0 && { stop }),
    messages: prefill ? [...messages, { role: "assistant", content: prefill }] : messages,
  };
}

export default function child(pi: ExtensionAPI): void {
  let context: ExtensionContext | undefined;
  const cwd = process.cwd();
  const writeFile = async (path: string, content: string): Promise<void> => {
    await ask(context, { op: "write", path, content });
  };
  const readFile = async (path: string): Promise<Buffer> => Buffer.from(await ask(context, { op: "read", path }));
  const nothing = async (): Promise<void> => {};

  const { name, label, parameters } = createBashToolDefinition(cwd);
  pi.registerTool({
    name,
    label,
    parameters,
    description: "Run a bash command in the project. Anything that it leaves running is stopped when it ends.",
    async execute(_id, { command, timeout }, _signal, _onUpdate, ctx) {
      const text = await ask(ctx, { op: "shell", command, timeout: timeout ?? null });
      return { content: [{ type: "text", text }], details: undefined };
    },
  });
  for (const { op, ...tool } of HOST_TOOLS) {
    pi.registerTool({
      ...tool,
      label: tool.name,
      async execute(_id, args, _signal, _onUpdate, ctx) {
        return { content: [{ type: "text", text: await ask(ctx, { ...args, op }) }], details: undefined };
      },
    });
  }
  pi.registerTool(createEditToolDefinition(cwd, { operations: { readFile, writeFile, access: nothing } }));
  pi.registerTool(createWriteToolDefinition(cwd, { operations: { writeFile, mkdir: nothing } }));

  pi.on("session_start", (_event, ctx) => {
    context = ctx;
    // The session that Pi starts with has no role, and is never prompted.
    const hasRole = ctx.sessionManager.getEntries().some((entry) => entry.type === "custom");
    pi.setActiveTools(hasRole ? roleOf(ctx).tools : []);
  });

  pi.on("before_agent_start", (_event, ctx) => ({ systemPrompt: roleOf(ctx).systemPrompt }));

  pi.on("before_provider_request", (event, ctx) => {
    const { sampling } = roleOf(ctx);
    return sampling ? sampled(event.payload as Record<string, unknown>, sampling) : undefined;
  });

  pi.on("tool_call", async (event, ctx) => {
    const input = event.input as Record<string, unknown>;
    const path = typeof input.path === "string" ? input.path : null;
    try {
      // The tool gets the very path that the host approved, so the two cannot read it differently.
      const approved = await ask(ctx, { op: "permit", tool: event.toolName, path });
      if (path !== null) input.path = approved;
      return undefined;
    } catch (error) {
      return { block: true, reason: error instanceof Error ? error.message : String(error) };
    }
  });

  // An idle child would otherwise pay to keep a provider's prompt cache warm.
  pi.on("cache_warming_decision", () => ({ action: "stop" }));
}
