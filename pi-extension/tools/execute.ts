import { resolve } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Text } from "@earendil-works/pi-tui";
import { Type } from "typebox";
import type { Jobs } from "../jobs.ts";
import { colorResult, printable, progressLine } from "../render.ts";
import { type Report, run } from "../run.ts";

const parameters = Type.Object({
  task: Type.String({ description: "The whole task. UES does not see this conversation." }),
  cwd: Type.Optional(Type.String({ description: "A directory in a Git repository. Default: the current one." })),
  maxAttempts: Type.Optional(Type.Integer({ minimum: 1, maximum: 3 })),
});

export function registerExecuteTool(pi: ExtensionAPI, jobs: Jobs): void {
  pi.registerTool<typeof parameters, Report | undefined>({
    name: "ues_execute",
    label: "UES",
    description:
      "Have UES make a code change and run the project's checks on it. Returns the diff and a verdict. " +
      "PASS is verified. PARTIAL is kept but unproven. FAIL and BLOCKED are undone.",
    parameters,
    // An edit or command from the same batch would change the tree under the run.
    executionMode: "sequential",

    async execute(_id, { task, cwd = ".", maxAttempts }, abort, onUpdate, ctx) {
      const { text, report, exitCode } = await jobs.run(abort, (signal) =>
        run(pi, ctx, {
          task,
          flags: maxAttempts === undefined ? [] : [{ name: "--max-attempts", value: String(maxAttempts) }],
          cwd: resolve(ctx.cwd, cwd),
          signal,
          listeners: jobs.listeners,
          onProgress: (progress) =>
            onUpdate?.({ content: [{ type: "text", text: progressLine(progress) }], details: undefined }),
        }),
      );
      return { content: [{ type: "text", text }], details: report, isError: exitCode !== 0 };
    },

    renderCall: ({ task }, theme) =>
      new Text(`${theme.fg("toolTitle", theme.bold("ues_execute"))} ${printable(String(task ?? ""))}`, 0, 0),

    renderResult({ content, details }, _options, theme) {
      const text = content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
      return new Text(`\n${colorResult(text, details?.verdict, theme)}`, 0, 0);
    },
  });
}
