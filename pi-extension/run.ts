import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Flag } from "./arguments.ts";
import { failureOf, invoke } from "./binary.ts";
import { lineSplitter, parseObject } from "./output.ts";
import { confirm, notify } from "./user.ts";

export type Verdict = "PASS" | "PARTIAL" | "FAIL" | "BLOCKED";

/** The whole report is forwarded. Only what the extension reads is declared. */
export interface Report {
  verdict: Verdict;
}

export interface Progress {
  stage: string;
  detail?: string;
  attempt: number;
  maxAttempts: number;
  elapsedMs: number;
  tokens: number;
}

export interface RunResult {
  text: string;
  report: Report;
  /** Zero only for PASS. */
  exitCode: number;
}

export interface RunRequest {
  task: string;
  flags: Flag[];
  cwd: string;
  signal: AbortSignal;
  onProgress(progress: Progress): void;
}

type RunEvent =
  | ({ type: "progress" } & Progress)
  | { type: "warning"; message: string }
  | { type: "question"; text: string }
  | { type: "result"; text: string; report: Report };

/** Calls `ues run`, passing its warnings and questions on to the user. Throws when it gives no result. */
export async function run(pi: ExtensionAPI, ctx: ExtensionContext, request: RunRequest): Promise<RunResult> {
  const { task, cwd, signal } = request;
  const inherited = sessionFlags(pi, ctx).filter(({ name }) => !request.flags.some((flag) => flag.name === name));
  const flags = [...inherited, ...request.flags].flatMap(({ name, value }) =>
    value.startsWith("-") ? [`${name}=${value}`] : [name, value],
  );

  const ended = new AbortController();
  const dismiss = AbortSignal.any([signal, ended.signal]);
  let result: { text: string; report: Report } | undefined;
  let answer: (line: string) => void;
  const readEvents = lineSplitter((line) => {
    const event = parseObject(line) as RunEvent | undefined;
    switch (event?.type) {
      case "progress":
        request.onProgress(event);
        break;
      case "warning":
        notify(ctx, "warning", event.message);
        break;
      case "question":
        void confirm(ctx, "UES needs your approval", event.text, dismiss).then((yes) => answer(yes ? "yes" : "no"));
        break;
      case "result":
        result = event;
        break;
    }
  });

  const exit = await invoke({
    args: ["run", "--events", ...flags, "--", task, cwd],
    cwd,
    signal,
    interactive: ctx.hasUI,
    onStdout(chunk, reply) {
      answer = reply;
      readEvents(chunk);
    },
  }).finally(() => ended.abort());

  if (!result) throw failureOf(exit);
  const passed = exit.code === 0 && result.report.verdict === "PASS";
  return { text: result.text, report: result.report, exitCode: passed ? 0 : exit.code || 1 };
}

function sessionFlags(pi: ExtensionAPI, ctx: ExtensionContext): Flag[] {
  const flags: Flag[] = [];
  const model = ctx.model && `${ctx.model.provider}/${ctx.model.id}`;
  // With no model configured, Pi holds a placeholder, which the binary would report as a mistyped name.
  if (model && model !== "unknown/unknown") flags.push({ name: "--model", value: model });
  flags.push({ name: "--thinking", value: pi.getThinkingLevel() });
  if (ctx.hasUI) flags.push({ name: "--install-deps", value: "ask" });
  return flags;
}
