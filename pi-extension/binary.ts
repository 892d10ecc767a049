import { spawn } from "node:child_process";
import { statSync } from "node:fs";
import { basename, delimiter, isAbsolute, join, resolve } from "node:path";
import { messageOf, UesError } from "./errors.ts";
import { DRAIN_MS, INTERRUPT_GRACE_MS } from "./limits.ts";
import { BoundedOutput, parseObject } from "./output.ts";

export const INSTALL_HINT =
  "run `cargo install --locked --path .` in the UES checkout, or set UES_COMMAND to the binary";

export interface Invocation {
  args: string[];
  cwd: string;
  /** Interrupts the binary, which is then given `graceMs` to clean up. */
  signal?: AbortSignal;
  graceMs?: number;
  /** Is offered a way to write lines to the binary, whose stdin stays open if it returns true. */
  input?(write: (line: string) => void): boolean;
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

/** False only when there is no binary anywhere: a mistyped UES_COMMAND beside a working install is a fault. */
export function isInstalled(): boolean {
  return Boolean(find(process.env.UES_COMMAND || "ues") ?? find("ues"));
}

/** Finds the binary and checks `cwd`. `spawn` would report the same ENOENT for either. */
export function preflight(cwd: string): string {
  if (!stat(cwd)?.isDirectory()) throw new UesError(`${cwd} is not a directory`, "name a directory that exists");
  const configured = process.env.UES_COMMAND;
  const binary = find(configured || "ues");
  if (binary) return binary;
  throw new UesError(
    configured ? `UES_COMMAND names ${configured}, which was not found` : "the `ues` binary is not on PATH",
    INSTALL_HINT,
  );
}

// Left to `spawn`, a relative name would resolve in the child's directory, which a model may choose.
function find(command: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const candidates = basename(command) === command ? folders.map((dir) => join(dir, command)) : [resolve(command)];
  return candidates
    .flatMap((path) => (process.platform === "win32" ? [`${path}.exe`, path] : [path]))
    .find((path) => stat(path)?.isFile());
}

function supervise(binary: string, invocation: Invocation): Promise<Exit> {
  const { args, cwd, signal, graceMs = INTERRUPT_GRACE_MS } = invocation;
  return new Promise((resolveExit, reject) => {
    const child = spawn(binary, args, { cwd, env: environment(), windowsHide: true });
    child.on("error", reject);
    if (child.pid === undefined) return;

    // The binary may exit while the user is still reading its question.
    child.stdin.on("error", () => {});
    if (!invocation.input?.((line) => child.stdin.write(`${line}\n`))) child.stdin.end();
    const stderr = new BoundedOutput();
    child.stderr.on("data", (chunk: Buffer) => stderr.push(chunk));
    child.stdout.on("data", invocation.onStdout);

    let deadline: NodeJS.Timeout | undefined;
    const interrupt = () => {
      child.kill("SIGINT");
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
  return real && !process.env.UES_PI_COMMAND ? { ...process.env, UES_PI_COMMAND: script } : process.env;
}

function stat(path: string) {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}
