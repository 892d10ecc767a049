import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { follow, type Spending } from "../events.ts";
import type { Jobs } from "../jobs.ts";
import { progressLine } from "../render.ts";
import { withFile } from "../scratch.ts";

const item = Type.Object({ agent: Type.String(), task: Type.String(), cwd: Type.Optional(Type.String()) });

const parameters = Type.Object({
  ...Type.Partial(item).properties,
  tasks: Type.Optional(Type.Array(item, { description: "Up to 8, side by side. Writers need distinct cwds." })),
  chain: Type.Optional(Type.Array(item, { description: "Up to 12, in turn. {previous} is the last one's reply." })),
});

export function registerDispatchTool(pi: ExtensionAPI, jobs: Jobs): void {
  pi.registerTool<typeof parameters, Spending | undefined>({
    name: "ues_dispatch",
    label: "UES dispatch",
    description:
      "Give work to specialists, unverified. Pass one of: agent and task; tasks; chain. Agents: architect, " +
      "codebase-mapper, critic, debugger, executor, integration-verifier, merge-arbiter, plan-checker, researcher, " +
      "reviewer, verifier, visual-verifier.",
    parameters,
    executionMode: "sequential",

    async execute(_id, spec, abort, onUpdate, ctx) {
      const { text, report, exitCode } = await jobs.run(abort, (signal) =>
        withFile(JSON.stringify(spec), (file) =>
          follow(pi, ctx, {
            command: "dispatch",
            flags: [{ name: "--spec", value: file }],
            operands: [],
            cwd: ctx.cwd,
            signal,
            listeners: jobs.listeners,
            onProgress: (progress) =>
              onUpdate?.({ content: [{ type: "text", text: progressLine(progress) }], details: undefined }),
          }),
        ),
      );
      return { content: [{ type: "text", text }], details: report, isError: exitCode !== 0 };
    },
  });
}
