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
