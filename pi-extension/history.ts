import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { failureOf, invoke } from "./binary.ts";
import { messageOf } from "./errors.ts";
import { show } from "./foreground.ts";
import type { Jobs } from "./jobs.ts";
import { BoundedOutput } from "./output.ts";
import { notify } from "./user.ts";

/** Each command's name after `/ues-`, the arguments for what the user has typed after it, and what it does. */
const COMMANDS: [string, (input: string) => string[], string][] = [
  ["status", () => ["log", "--limit=10"], "List the last runs, and what became of each one's change"],
  ["show", (run) => ["show", ...named(run)], "Show a run's diff, its evidence and the model's summary"],
  ["undo", (run) => ["undo", ...named(run)], "Take back the last change that a run kept"],
  ["apply", (run) => ["apply", ...named(run)], "Write a run's saved attempt into your files"],
  ["commit", (text) => ["commit", ...(text ? [`--message=${text}`] : [])], "Commit the last run's change alone"],
];

function named(run: string): string[] {
  return run ? ["--", run] : [];
}

export function registerHistory(pi: ExtensionAPI, jobs: Jobs): void {
  for (const [name, argumentsFor, description] of COMMANDS) {
    pi.registerCommand(`ues-${name}`, {
      description,
      handler: (input, ctx) =>
        jobs.run(undefined, async (signal) => {
          try {
            const stdout = new BoundedOutput();
            const args = argumentsFor(input.trim()).toSpliced(1, 0, "--text", "--json");
            const exit = await invoke({ args, cwd: ctx.cwd, signal, onStdout: (chunk) => stdout.push(chunk) });
            if (exit.code !== 0) throw failureOf(exit);
            await show(pi, ctx, `/ues-${name} ${input}`.trimEnd(), stdout.text);
          } catch (error) {
            notify(ctx, "error", messageOf(error));
            if (!ctx.hasUI) process.exitCode = 1;
          }
        }),
    });
  }
}
