import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { registerCommands } from "./commands.ts";
import { registerResultRenderer } from "./foreground.ts";
import { registerGuard } from "./guard.ts";
import { registerHistory } from "./history.ts";
import { Jobs } from "./jobs.ts";
import { registerCliTool } from "./tools/cli.ts";
import { registerDispatchTool } from "./tools/dispatch.ts";
import { registerExecuteTool } from "./tools/execute.ts";

export default function ues(pi: ExtensionAPI): void {
  // A child that keeps the user's extensions loads this one too, and must not start runs of its own.
  if (process.env.UES_CHILD !== undefined) return;

  const jobs = new Jobs();
  pi.on("session_shutdown", () => jobs.shutDown());
  // During a tool call the parent hears it too. During a command, it would start a turn on the tree under the run.
  pi.on("input", ({ text, source, streamingBehavior }) => {
    const isTaken = source !== "extension" && streamingBehavior !== "followUp" && jobs.steer(text);
    return { action: isTaken && streamingBehavior === undefined ? "handled" : "continue" };
  });

  registerResultRenderer(pi);
  registerGuard(pi);
  registerCommands(pi, jobs);
  registerHistory(pi, jobs);
  registerExecuteTool(pi, jobs);
  registerDispatchTool(pi, jobs);
  registerCliTool(pi, jobs);
}
