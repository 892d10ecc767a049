import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Call, follow, type Result, type Spending } from "./events.ts";

export type Verdict = "PASS" | "PARTIAL" | "FAIL" | "BLOCKED";

/** The whole report is forwarded. Only what the extension reads is declared. */
export interface Report extends Spending {
  verdict: Verdict;
  traceID: string;
}

type RunCall = Omit<Call, "command" | "operands"> & { task?: string };

/** Calls `ues run`. The exit code is zero only for PASS. */
export async function run(pi: ExtensionAPI, ctx: ExtensionContext, call: RunCall): Promise<Result<Report>> {
  const asks = ctx.hasUI ? [{ name: "--install-deps", value: "ask" }] : [];
  const result = await follow<Report>(pi, ctx, {
    ...call,
    command: "run",
    defaults: [...asks, ...(call.defaults ?? [])],
    operands: call.task === undefined ? [] : [call.task],
  });
  return { ...result, exitCode: result.exitCode || Number(result.report.verdict !== "PASS") };
}
