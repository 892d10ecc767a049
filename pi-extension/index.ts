import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { registerRunCommand } from "./commands/run.ts";
import { registerResultRenderer } from "./foreground.ts";
import { registerGuard } from "./guard.ts";
import { Jobs } from "./jobs.ts";
import { registerCliTool } from "./tools/cli.ts";
import { registerExecuteTool } from "./tools/execute.ts";

export default function ues(pi: ExtensionAPI): void {
  // A child that keeps the user's extensions loads this one too, and must not start runs of its own.
  if (process.env.UES_CHILD !== undefined) return;

  const jobs = new Jobs();
  pi.on("session_shutdown", () => jobs.shutDown());

  registerResultRenderer(pi);
  registerGuard(pi);
  registerRunCommand(pi, jobs);
  registerExecuteTool(pi, jobs);
  registerCliTool(pi, jobs);
}
