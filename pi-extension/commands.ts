import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { FLAG_NAMES, parseRunArguments } from "./arguments.ts";
import { excerpt, lastRun } from "./conversation.ts";
import { UesError } from "./errors.ts";
import { foreground } from "./foreground.ts";
import type { Jobs } from "./jobs.ts";
import { run } from "./run.ts";
import { withFile } from "./scratch.ts";
import { notify } from "./user.ts";

/** Each command's name after `/ues-`, which is its `--mode`, then what it takes and what it does. */
const COMMANDS = [
  ["run", "<task>", "Turn a task into a verified change, or answer a question about the code"],
  ["feature", "<feature>", "Add a feature, with a test that proves it"],
  ["fix", "<bug>", "Fix a bug, with a test that proves it"],
  ["plan", "<task>", "Write a plan and have it checked; changes nothing"],
  ["debug", "[failure]", "Run the checks and find the cause of a failure; changes nothing"],
  ["review", "[focus]", "Review what is uncommitted, or else the branch or the last commit"],
  ["verify", "[claim]", "Run the checks and say whether a claim holds"],
  ["audit", "[scope]", "Look for the most serious faults in a part of the project"],
  ["research", "<question>", "Establish facts from the project and its dependencies"],
  ["critique", "<proposal>", "Find the weak points of a proposal"],
  ["resume", "[name]", "Go on with work that was interrupted"],
] as const;

export function registerCommands(pi: ExtensionAPI, jobs: Jobs): void {
  for (const [mode, takes, description] of COMMANDS) {
    const usage = `/ues-${mode} ${takes} [flags], with the flags of \`ues run\`: ${FLAG_NAMES.join(" ")}`;
    pi.registerCommand(`ues-${mode}`, {
      description,
      async handler(input, ctx) {
        if (["--help", "-h"].includes(input.trim())) return notify(ctx, "info", usage);
        await foreground(pi, ctx, jobs, `/ues-${mode} ${input}`, async (controls) => {
          const { task, flags, doubtful } = parseRunArguments(input);
          if (task.trim() === "" && takes.startsWith("<")) throw new UesError("the task is empty", usage, 2);
          if (doubtful) {
            const warning = `\`${doubtful}\` is read as part of the task; to pass a flag, put it before the task`;
            notify(ctx, "warning", warning);
          }
          if (mode === "resume") {
            const resume = { name: "--resume", value: task.trim() || "last" };
            return run(pi, ctx, { flags: [...flags, resume], cwd: ctx.cwd, ...controls });
          }
          const branch = ctx.sessionManager.getBranch();
          const earlier = lastRun(branch);
          const own = [{ name: "--mode", value: mode }, ...(earlier ? [{ name: "--after", value: earlier }] : [])];
          const call = { task, flags: [...flags, ...own], cwd: ctx.cwd, ...controls };
          const conversation = excerpt(branch);
          if (conversation === "") return run(pi, ctx, call);
          return withFile(conversation, (value) => run(pi, ctx, { ...call, defaults: [{ name: "--context", value }] }));
        });
      },
    });
  }
}
