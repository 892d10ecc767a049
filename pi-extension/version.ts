import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { ask } from "./binary.ts";
import { preflight, VERSION } from "./installation.ts";
import { notify } from "./user.ts";

let isChecked = false;

/** Only a warning, and only once: a newer binary keeps all that an older extension uses. */
export async function warnOfMismatch(ctx: ExtensionContext, cwd: string, signal: AbortSignal): Promise<void> {
  if (isChecked) return;
  const { version } = await ask({ args: ["version", "--json"], cwd, signal });
  isChecked = true;
  if (version === VERSION) return;
  const mismatch = `Pi has UES ${VERSION}, and ${preflight(cwd)} is ${version}`;
  notify(ctx, "warning", `${mismatch}\nhint: \`ues status\` says how to bring them into step`);
}
