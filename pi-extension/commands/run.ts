import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { FLAG_NAMES, parseRunArguments } from "../arguments.ts";
import { UesError } from "../errors.ts";
import { foreground } from "../foreground.ts";
import type { Jobs } from "../jobs.ts";
import { run } from "../run.ts";
import { notify } from "../user.ts";

const USAGE = `/ues-run <task> [flags], with the flags of \`ues run\`: ${FLAG_NAMES.join(" ")}`;

export function registerRunCommand(pi: ExtensionAPI, jobs: Jobs): void {
  pi.registerCommand("ues-run", {
    description: "Turn a task into a verified change, or answer a question about the code",
    async handler(input, ctx) {
      if (["--help", "-h"].includes(input.trim())) return notify(ctx, "info", USAGE);
      await foreground(pi, ctx, jobs, `/ues-run ${input}`, async (controls) => {
        const { task, flags, doubtful } = parseRunArguments(input);
        if (task.trim() === "") throw new UesError("the task is empty", USAGE, 2);
        if (doubtful) {
          notify(ctx, "warning", `\`${doubtful}\` is read as part of the task; to pass a flag, put it before the task`);
        }
        return run(pi, ctx, { task, flags, cwd: ctx.cwd, ...controls });
      });
    },
  });
}
