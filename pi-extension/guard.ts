import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { ask } from "./binary.ts";
import { messageOf } from "./errors.ts";
import { INSTALL_HINT, isInstalled } from "./installation.ts";
import { GUARD_TIMEOUT_MS } from "./limits.ts";
import { confirm, notify } from "./user.ts";

const SHELL_TOOLS = ["bash", "powershell"];

export function registerGuard(pi: ExtensionAPI): void {
  let warned = false;
  pi.on("tool_call", async (event, ctx) => {
    if (!SHELL_TOOLS.includes(event.toolName)) return undefined;
    if (!isInstalled()) {
      const warning = `the \`ues\` binary is not installed, so shell commands are not guarded\nhint: ${INSTALL_HINT}`;
      if (!warned) notify(ctx, "warning", warning);
      warned = true;
      return undefined;
    }
    const { command } = event.input as { command: string };
    const reason = await guardCommand(ctx, command, ctx.cwd, ctx.signal);
    return reason === undefined ? undefined : { block: true, reason };
  });
}

/** Why the model may not run `command`, or nothing when it is safe or the user allows it. */
export async function guardCommand(
  ctx: ExtensionContext,
  command: string,
  cwd: string,
  signal: AbortSignal | undefined,
): Promise<string | undefined> {
  const risk = await riskOf(command, cwd, signal);
  return risk === undefined ? undefined : askApproval(ctx, command, risk, signal);
}

/** Why the model may not go ahead with `action`, or nothing when the user allows it. */
export async function askApproval(
  ctx: ExtensionContext,
  action: string,
  risk: string,
  signal: AbortSignal | undefined,
): Promise<string | undefined> {
  if (await confirm(ctx, "UES: allow this command?", `${action}\n\n${risk}`, signal)) return undefined;
  const refusal = ctx.hasUI ? "The user did not allow it." : "It needs the user's approval, and there is no UI to ask.";
  return `Blocked by UES: ${risk}\n${refusal} Do not try it another way; tell the user what you wanted to run.`;
}

async function riskOf(command: string, cwd: string, signal: AbortSignal | undefined): Promise<string | undefined> {
  const timeout = AbortSignal.timeout(GUARD_TIMEOUT_MS);
  try {
    const args = ["guard", "--json", "--", command];
    const answer = await ask({ args, cwd, signal: signal ? AbortSignal.any([signal, timeout]) : timeout });
    if (typeof answer.risky !== "boolean") throw new Error("its answer has no `risky`");
    if (!answer.risky) return undefined;
    return answer.kind ? `${answer.reason} (${answer.kind})` : `${answer.reason}`;
  } catch (error) {
    const cause = timeout.aborted ? `no answer in ${GUARD_TIMEOUT_MS / 1000} s` : messageOf(error);
    return `the shell guard could not check this command: ${cause}`;
  }
}
