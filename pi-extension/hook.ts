// Has UES verify each turn's change. `ues hook install pi` writes this extension, and `ues hook remove pi` removes it.

import { execFile } from "node:child_process";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

const UES = "ues";

interface Reply {
  decision?: "block";
  reason?: string;
  systemMessage?: string;
}

function send(ctx: ExtensionContext, event: object, signal: AbortSignal): Promise<Reply> {
  return new Promise((resolve) => {
    const options = { signal, killSignal: "SIGINT", windowsHide: true } as const;
    const child = execFile(UES, ["hook", "run", "pi"], options, (error, stdout) => {
      try {
        if (error) throw error;
        resolve(stdout.trim() === "" ? {} : JSON.parse(stdout));
      } catch (cause) {
        resolve({ systemMessage: `UES: this turn is NOT verified: ${cause}` });
      }
    });
    child.stdin?.on("error", () => {});
    child.stdin?.end(JSON.stringify({ session_id: ctx.sessionManager.getSessionId(), cwd: ctx.cwd, ...event }));
  });
}

function tell(ctx: ExtensionContext, { systemMessage }: Reply): void {
  if (!systemMessage) return;
  if (ctx.hasUI) ctx.ui.notify(systemMessage, systemMessage.startsWith("UES: PASS") ? "info" : "warning");
  else process.stderr.write(`${systemMessage}\n`);
}

export default function verifyEachTurn(pi: ExtensionAPI): void {
  // The conversations of a run of UES are judged by that run.
  if (process.env.UES_CHILD !== undefined) return;

  const shutdown = new AbortController();
  let turn = "";
  const note = async (ctx: ExtensionContext, said: { prompt: string; source?: "system" }) =>
    tell(ctx, await send(ctx, { hook_event_name: "UserPromptSubmit", turn_id: turn, ...said }, shutdown.signal));

  pi.on("session_shutdown", () => shutdown.abort());
  pi.on("before_agent_start", (event, ctx) => {
    turn = crypto.randomUUID();
    return note(ctx, event.messageType === "user" ? { prompt: event.prompt } : { prompt: "", source: "system" });
  });
  pi.on("input", async ({ text, source, streamingBehavior }, ctx) => {
    if (streamingBehavior !== undefined && source !== "extension") await note(ctx, { prompt: text });
    return { action: "continue" };
  });
  pi.on("agent_before_settle", async (event, ctx) => {
    // Another extension has more for the agent to do.
    if (event.continue) return undefined;
    ctx.ui.setStatus("ues-hook", "UES is verifying this turn");
    const signal = AbortSignal.any([shutdown.signal, ...(ctx.signal ? [ctx.signal] : [])]);
    const reply = await send(ctx, { hook_event_name: "Stop" }, signal);
    if (shutdown.signal.aborted) return undefined;
    ctx.ui.setStatus("ues-hook", undefined);
    tell(ctx, reply);
    if (reply.decision !== "block" || !reply.reason) return undefined;
    const entry = { type: "custom_message", customType: "ues-hook", content: reply.reason, display: false } as const;
    return { entries: [...event.entries, entry], continue: true };
  });
}
