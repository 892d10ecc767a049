import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Flag } from "./arguments.ts";
import { failureOf, invoke } from "./binary.ts";
import { lineSplitter, parseObject } from "./output.ts";
import { answer, notify } from "./user.ts";
import { warnOfMismatch } from "./version.ts";

export interface Progress {
  stage: string;
  detail?: string;
  attempt: number;
  maxAttempts: number;
  elapsedMs: number;
  tokens: number;
  plan?: { done: number; total: number; tasks: { id: string; title: string; state: string }[] };
}

/** What every report says of the children's cost. */
export interface Spending {
  model?: string | null;
  usage: { inputTokens: number; outputTokens: number; totalTokens: number; cost: number };
  /** What the run has got of the user's words. */
  steering?: unknown[];
}

export interface Result<Report> {
  text: string;
  report: Report;
  exitCode: number;
}

/** How the caller follows, steers and stops a command. */
export interface Controls {
  signal: AbortSignal;
  onProgress(progress: Progress): void;
  listeners: Set<(text: string) => void>;
}

export interface Call extends Controls {
  command: "run" | "dispatch";
  flags: Flag[];
  /** Each is passed unless `flags` has one of its name. */
  defaults?: Flag[];
  operands: string[];
  cwd: string;
}

type HostEvent<Report> =
  | ({ type: "progress" } & Progress)
  | { type: "warning" | "notice"; message: string }
  | { type: "question"; text: string; file?: string }
  | { type: "result"; text: string; report: Report };

/** Runs a command with `--events`, passing its warnings and questions on to the user. Throws when it gives no result. */
export async function follow<Report extends Spending>(
  pi: ExtensionAPI,
  ctx: ExtensionContext,
  call: Call,
): Promise<Result<Report>> {
  const { cwd, signal } = call;
  await warnOfMismatch(ctx, cwd, signal);
  const defaults = [...sessionFlags(pi, ctx), ...(call.defaults ?? [])];
  const flags = [...defaults.filter(({ name }) => !call.flags.some((flag) => flag.name === name)), ...call.flags];

  const ended = new AbortController();
  const dismiss = AbortSignal.any([signal, ended.signal]);
  let result: { text: string; report: Report } | undefined;
  let send = (_line: string) => {};
  const steered: string[] = [];
  const steer = (text: string) => {
    steered.push(text);
    send(JSON.stringify({ steer: text }));
    notify(ctx, "info", `Passed on to the run: ${text}`);
  };
  const readEvents = lineSplitter((line) => {
    const event = parseObject(line) as HostEvent<Report> | undefined;
    switch (event?.type) {
      case "progress":
        call.onProgress(event);
        break;
      case "warning":
      case "notice":
        notify(ctx, event.type === "warning" ? "warning" : "info", event.message);
        break;
      case "question":
        void answer(ctx, event, dismiss).then(send);
        break;
      case "result":
        result = event;
        break;
    }
  });

  const modes = ["--events", "--steer", ...(ctx.hasUI ? ["--ask"] : [])];
  const exit = await invoke({
    args: [call.command, ...modes, ...flags.map((it) => `${it.name}=${it.value}`), "--", ...call.operands],
    cwd,
    signal,
    input: (write) => {
      send = write;
      if (ctx.hasUI) call.listeners.add(steer);
    },
    onStdout: readEvents,
  }).finally(() => {
    call.listeners.delete(steer);
    ended.abort();
  });

  if (!result) throw failureOf(exit);
  for (const text of call.command === "run" ? steered.slice(result.report.steering?.length ?? 0) : []) {
    notify(ctx, "warning", `This came too late for the run: ${text}`);
  }
  charge(pi, result.report);
  return { text: result.text, report: result.report, exitCode: exit.code ?? 1 };
}

function sessionFlags(pi: ExtensionAPI, ctx: ExtensionContext): Flag[] {
  const model = ctx.model && `${ctx.model.provider}/${ctx.model.id}`;
  const thinking = { name: "--thinking", value: pi.getThinkingLevel() };
  // With no model configured, Pi holds a placeholder, which the binary would report as a mistyped name.
  return model && model !== "unknown/unknown" ? [{ name: "--default-model", value: model }, thinking] : [thinking];
}

/** Adds the children's tokens and cost to the session's. Pi has had the means since 1.8. */
function charge(pi: ExtensionAPI, { model, usage }: Spending): void {
  if (usage.totalTokens === 0) return;
  const [provider = "", ...id] = (model ?? "").split("/");
  const uncached = { cacheRead: 0, cacheWrite: 0 };
  const cost = { input: 0, output: 0, ...uncached, total: usage.cost };
  const { inputTokens: input, outputTokens: output, totalTokens } = usage;
  const spent = { input, output, ...uncached, totalTokens, cost };
  pi.appendUsage?.({ kind: "ues", provider, model: id.join("/"), usage: spent });
}
