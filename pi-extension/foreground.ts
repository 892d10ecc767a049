import { writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI, ExtensionContext, SessionManager } from "@earendil-works/pi-coding-agent";
import { Text } from "@earendil-works/pi-tui";
import { RESULT_MESSAGE } from "./conversation.ts";
import { messageOf, UesError } from "./errors.ts";
import type { Controls, Result } from "./events.ts";
import type { Jobs } from "./jobs.ts";
import { openProgress } from "./progress.ts";
import { colorResult, printable } from "./render.ts";
import type { Report } from "./run.ts";
import { notify } from "./user.ts";

type Work = (controls: Controls) => Promise<Result<Report>>;

/** What every slash command does around its work: progress, interruption, the result and the exit code. */
export function foreground(
  pi: ExtensionAPI,
  ctx: ExtensionContext,
  jobs: Jobs,
  commandLine: string,
  work: Work,
): Promise<void> {
  const interrupt = new AbortController();
  // Showing the result is part of the job, because `pi` and `ctx` are unusable once the session has shut down.
  return jobs.run(interrupt.signal, async (signal) => {
    const view = openProgress(ctx, interrupt, (text) => jobs.steer(text));
    let exitCode: number;
    try {
      const result = await work({ signal, onProgress: view.update, listeners: jobs.listeners });
      exitCode = result.exitCode;
      await show(pi, ctx, commandLine, result.text, result.report);
    } catch (error) {
      exitCode = error instanceof UesError ? error.exitCode : 1;
      notify(ctx, "error", messageOf(error));
    } finally {
      view.close();
    }
    if (!ctx.hasUI && exitCode !== 0) process.exitCode = exitCode;
  });
}

/** Adds a command and its result to the conversation. */
export async function show(
  pi: ExtensionAPI,
  ctx: ExtensionContext,
  commandLine: string,
  text: string,
  details?: Report,
): Promise<void> {
  keepSession(ctx, commandLine);
  // Pi keeps no record of a command, so without its text a later turn would not know what was asked.
  const content = `${commandLine}\n\n${text}`;
  pi.sendMessage({ customType: RESULT_MESSAGE, content, display: true, details }, { triggerTurn: false });
  if (ctx.mode === "print") await print(text.endsWith("\n") ? text : `${text}\n`);
}

/** Pi saves a session only once the user has said something in it, and has no other way to be asked to. */
function keepSession(ctx: ExtensionContext, commandLine: string): void {
  const session = ctx.sessionManager as Partial<SessionManager> & ExtensionContext["sessionManager"];
  if (ctx.hasUI && !session.getEntries().some((entry) => entry.type === "message" && entry.message.role === "user")) {
    session.appendMessage?.({ role: "user", content: commandLine, timestamp: Date.now() });
  }
}

/** Pi's own renderer would read the diff and the model's text as Markdown. */
export function registerResultRenderer(pi: ExtensionAPI): void {
  pi.registerMessageRenderer<Report>(RESULT_MESSAGE, ({ content, details }, { outputPad }, theme) => {
    if (typeof content !== "string") return undefined;
    const [title = "", ...body] = content.split("\n");
    const text = `${theme.fg("accent", printable(title))}\n${colorResult(body.join("\n"), details?.verdict, theme)}`;
    return new Text(text, outputPad, 0);
  });
}

/** Pi points `process.stdout` at stderr in print mode, and leaves the real descriptor non-blocking. */
async function print(text: string): Promise<void> {
  let rest = Buffer.from(text);
  while (rest.length > 0) {
    try {
      rest = rest.subarray(writeSync(1, rest));
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === "EPIPE") return;
      if (code !== "EAGAIN") throw error;
      await sleep(10);
    }
  }
}
