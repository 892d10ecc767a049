import { spawn } from "node:child_process";
import { messageOf, UesError } from "./errors.ts";
import { preflight, stat } from "./installation.ts";
import { DRAIN_MS, INTERRUPT_GRACE_MS } from "./limits.ts";
import { BoundedOutput, parseObject } from "./output.ts";

export interface Invocation {
  args: string[];
  cwd: string;
  /** Interrupts the binary, which is then given `graceMs` to clean up. */
  signal?: AbortSignal;
  graceMs?: number;
  /** Is given a way to write lines to the binary, whose stdin is closed otherwise. */
  input?(write: (line: string) => void): void;
  onStdout(chunk: Buffer): void;
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
  stderr: BoundedOutput;
}

/** Runs the binary to its end, without a shell. Rejects only when it could not be started. */
export async function invoke(invocation: Invocation): Promise<Exit> {
  const binary = preflight(invocation.cwd);
  if (invocation.signal?.aborted) throw new UesError("interrupted before ues started");
  try {
    return await supervise(binary, invocation);
  } catch (error) {
    const hint =
      (error as NodeJS.ErrnoException).code === "E2BIG"
        ? "the text is too long for a command line; put it in a file"
        : undefined;
    throw new UesError(`could not start ${binary}: ${messageOf(error)}`, hint);
  }
}

/** The JSON object that a quick command prints. */
export async function ask(invocation: Omit<Invocation, "onStdout">): Promise<Record<string, unknown>> {
  const chunks: Buffer[] = [];
  const exit = await invoke({ ...invocation, graceMs: 0, onStdout: (chunk) => chunks.push(chunk) });
  const answer = exit.code === 0 ? parseObject(Buffer.concat(chunks).toString()) : undefined;
  if (!answer) throw failureOf(exit);
  return answer;
}

/** Why the binary ended without the output that was expected of it. */
export function failureOf(exit: Exit): UesError {
  const stderr = exit.stderr.text.trim();
  const exitCode = exit.code || 1;
  // The error object is indented when it stands alone, and one line when other output came first.
  for (const text of [stderr, ...stderr.split("\n").reverse()]) {
    const error = parseObject(text)?.error as { message?: string; hint?: string } | undefined;
    if (error?.message) return new UesError(error.message, error.hint, exitCode);
  }
  const ending = exit.signal ? `was ended by ${exit.signal}` : `exited with code ${exit.code}`;
  return new UesError(`ues ${ending} and gave no result${stderr && `:\n${stderr}`}`, undefined, exitCode);
}

function supervise(binary: string, invocation: Invocation): Promise<Exit> {
  const { args, cwd, signal, graceMs = INTERRUPT_GRACE_MS } = invocation;
  return new Promise((resolveExit, reject) => {
    const child = spawn(binary, args, { cwd, env: environment(), windowsHide: true });
    child.on("error", reject);
    if (child.pid === undefined) return;

    // The binary may exit while the user is still reading its question.
    child.stdin.on("error", () => {});
    const write = (line: string) => child.stdin.write(`${line}\n`);
    if (invocation.input) invocation.input(write);
    else child.stdin.end();
    const stderr = new BoundedOutput();
    child.stderr.on("data", (chunk: Buffer) => stderr.push(chunk));
    child.stdout.on("data", invocation.onStdout);

    let deadline: NodeJS.Timeout | undefined;
    const interrupt = () => {
      // On Windows every signal kills at once, before the attempt is saved.
      if (process.platform === "win32" && invocation.input) write(JSON.stringify({ interrupt: true }));
      else child.kill("SIGINT");
      deadline = setTimeout(() => child.kill("SIGKILL"), graceMs);
    };
    signal?.addEventListener("abort", interrupt, { once: true });

    child.on("exit", () => {
      signal?.removeEventListener("abort", interrupt);
      clearTimeout(deadline);
      deadline = setTimeout(() => {
        child.stdout.destroy();
        child.stderr.destroy();
      }, DRAIN_MS);
    });
    child.on("close", (code, endedBy) => {
      clearTimeout(deadline);
      resolveExit({ code, signal: endedBy, stderr });
    });
  });
}

/** Children should be the same Pi as their parent, which need not be the one on PATH. */
function environment(): NodeJS.ProcessEnv {
  const script = process.argv[1];
  // A Pi compiled with Bun names a script in a file system that only its own process can see.
  const real = script && !/\$bunfs|~BUN/.test(script) && stat(script)?.isFile();
  const own = { ...process.env, UES_IN_PI: "1" };
  return real && !process.env.UES_PI_COMMAND ? { ...own, UES_PI_COMMAND: script } : own;
}
