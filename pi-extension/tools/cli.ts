import { constants } from "node:os";
import { resolve } from "node:path";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { invoke } from "../binary.ts";
import { askApproval, guardCommand } from "../guard.ts";
import { preflight } from "../installation.ts";
import type { Jobs } from "../jobs.ts";
import { BoundedOutput } from "../output.ts";

/** Subcommands that run the argv after `--`. */
const COMMAND_RUNNERS = [
  ["sandbox", "exec"],
  ["work", "verify-command"],
];

/** What only the user may do with `ues component`. */
const COMPONENT_APPROVALS = ["add", "build", "grant", "publish", "remove", "sync", "test", "use"];

export function registerCliTool(pi: ExtensionAPI, jobs: Jobs): void {
  pi.registerTool({
    name: "ues_cli",
    label: "UES CLI",
    description: 'Run the `ues` command line, without a shell. ["--help"] lists its commands.',
    parameters: Type.Object({
      args: Type.Array(Type.String(), { minItems: 1, maxItems: 64, description: "The arguments after `ues`." }),
      cwd: Type.Optional(Type.String({ description: "Default: the current directory." })),
    }),

    execute: (_id, { args, cwd: directory = "." }, abort, _onUpdate, ctx) =>
      jobs.run(abort, async (signal) => {
        const cwd = resolve(ctx.cwd, directory);
        // The user is not asked to approve a call that cannot start.
        preflight(cwd);
        const refusal = await review(ctx, args, cwd, signal);
        if (refusal !== undefined) throw new Error(refusal);

        const stdout = new BoundedOutput();
        const exit = await invoke({ args, cwd, signal, onStdout: (chunk) => stdout.push(chunk) });
        const exitCode = exit.code ?? 128 + (exit.signal ? constants.signals[exit.signal] : 0);
        const truncated = stdout.truncated || exit.stderr.truncated;
        const stderr = exit.stderr.text.trimEnd();
        const parts = [
          `exitCode: ${exitCode}`,
          stdout.text.trimEnd(),
          stderr && `stderr:\n${stderr}`,
          truncated && "[The output was cut. For the rest, narrow the query, or redirect it to a file in a shell.]",
        ];
        return {
          content: [{ type: "text", text: parts.filter(Boolean).join("\n") }],
          details: { exitCode, truncated },
          isError: exitCode !== 0,
        };
      }),
  });
}

/** Why the call may not go ahead, if it would run a risky command or give an approval that is the user's to give. */
async function review(
  ctx: ExtensionContext,
  args: string[],
  cwd: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  for (const command of commandsIn(args)) {
    const refusal = await guardCommand(ctx, command, cwd, signal);
    if (refusal !== undefined) return refusal;
  }
  if (valuesOf("--install-deps", args).some((value) => value !== "no" && value !== "ask")) {
    const risk = "`--install-deps yes` installs packages without asking again";
    return askApproval(ctx, commandLine(["ues", ...args]), risk, signal);
  }
  if (["apply", "commit"].some((word) => args.includes(word))) {
    return askApproval(ctx, commandLine(["ues", ...args]), "it accepts a change on your behalf", signal);
  }
  if (args.includes("allow") || valuesOf("--allow", args).length > 0) {
    const risk = "it changes what this project's checks and models may reach";
    return askApproval(ctx, commandLine(["ues", ...args]), risk, signal);
  }
  if (args.includes("component") && COMPONENT_APPROVALS.some((word) => args.includes(word))) {
    const risk = "it runs a component's build, or changes which components you trust";
    return askApproval(ctx, commandLine(["ues", ...args]), risk, signal);
  }
  if (args.includes("hook")) {
    return askApproval(ctx, commandLine(["ues", ...args]), "it changes how agents' work is verified", signal);
  }
  if (args.includes("eval-pi") || ["install", "remove"].includes(args.find((arg) => !arg.startsWith("-")) ?? "")) {
    const risk = "it runs a suite's own commands, or changes which packages Pi loads";
    return askApproval(ctx, commandLine(["ues", ...args]), risk, signal);
  }
  return undefined;
}

// Flags may stand anywhere, and only the binary knows which take a value, so this errs towards finding too much.
function commandsIn(args: string[]): string[] {
  const commands = valuesOf("--check", args);
  const separator = args.indexOf("--");
  if (separator === -1) return commands;
  const head = args.slice(0, separator);
  const argv = args.slice(separator + 1);
  const runsArgv = COMMAND_RUNNERS.some((words) => words.every((word) => head.includes(word)));
  // A lone word is run as a whole line.
  return runsArgv ? [...commands, ...(argv.length > 1 ? [commandLine(argv)] : argv)] : commands;
}

function valuesOf(flag: string, args: string[]): string[] {
  return args.flatMap((arg, index) => {
    if (arg === flag) return args.slice(index + 1, index + 2);
    return arg.startsWith(`${flag}=`) ? [arg.slice(flag.length + 1)] : [];
  });
}

function commandLine(argv: string[]): string {
  return argv.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}
