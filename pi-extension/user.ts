import { readFile, writeFile } from "node:fs/promises";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { printable } from "./render.ts";

/** Pi drops notifications when it has no UI, so there they go to stderr. */
export function notify(ctx: ExtensionContext, level: "info" | "warning" | "error", message: string): void {
  const text = printable(message);
  if (ctx.hasUI) ctx.ui.notify(text, level);
  else process.stderr.write(level === "info" ? `${text}\n` : `${level}: ${text}\n`);
}

/** True only when the user says yes. No UI, a dismissed dialog and a broken one all mean no. */
export async function confirm(
  ctx: ExtensionContext,
  title: string,
  message: string,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  try {
    return ctx.hasUI && (await ctx.ui.confirm(title, printable(message), { signal })) === true;
  } catch {
    return false;
  }
}

/** The line that answers a `question` event. One with a file is about a plan, which the user may edit. */
export async function answer(
  ctx: ExtensionContext,
  { text, file }: { text: string; file?: string },
  signal: AbortSignal,
): Promise<"yes" | "no" | "edited"> {
  if (file === undefined || !ctx.hasUI) return (await confirm(ctx, "UES asks", text, signal)) ? "yes" : "no";
  try {
    const choice = await ctx.ui.select(printable(text), ["Go ahead", "Edit the plan", "Stop"], { signal });
    if (choice !== "Edit the plan") return choice === "Go ahead" ? "yes" : "no";
    const edited = await ctx.ui.editor("The plan", await readFile(file, "utf8"));
    if (edited !== undefined) await writeFile(file, edited);
    return "edited";
  } catch {
    return "no";
  }
}
