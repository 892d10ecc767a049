import { readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, delimiter, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { UesError } from "./errors.ts";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const MANIFEST = join(ROOT, "package.json");
const PLATFORM_PACKAGE = `ues-${process.platform}-${process.arch}`;

/** `ues install` and the tarball name their binary here, and the main npm package depends on it. A clone has none. */
const manifest: { version: string; ues?: { binary?: string }; optionalDependencies?: Record<string, string> } =
  JSON.parse(readFileSync(MANIFEST, "utf8"));

export const VERSION = manifest.version;

export const INSTALL_HINT = `run \`cargo install --locked --path "${
  stat(join(ROOT, "Cargo.toml")) ? resolve(ROOT) : "<a clone of UES>"
}"\`, or set UES_COMMAND to the binary`;

function inPlatformPackage(): string | undefined {
  if (!manifest.optionalDependencies?.[PLATFORM_PACKAGE]) return undefined;
  try {
    return join(createRequire(MANIFEST).resolve(`${PLATFORM_PACKAGE}/package.json`), "../bin/ues");
  } catch {
    return undefined;
  }
}

function ownOrOnPath(): string | undefined {
  const own = manifest.ues?.binary ?? inPlatformPackage();
  return (own && find(resolve(ROOT, own))) || find("ues");
}

/** False only when there is no binary anywhere: a mistyped UES_COMMAND beside a working install is a fault. */
export function isInstalled(): boolean {
  const configured = process.env.UES_COMMAND;
  return Boolean((configured && find(configured)) || ownOrOnPath());
}

/** Finds the binary and checks `cwd`. `spawn` would report the same ENOENT for either. */
export function preflight(cwd: string): string {
  if (!stat(cwd)?.isDirectory()) throw new UesError(`${cwd} is not a directory`, "name a directory that exists");
  const configured = process.env.UES_COMMAND;
  const binary = configured ? find(configured) : ownOrOnPath();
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
  // On Windows, what npm puts on PATH are scripts, which only a shell can start.
  const behindScript = (path: string) =>
    ["ues", `ues/node_modules/${PLATFORM_PACKAGE}`].map((name) => join(path, "../node_modules", name, "bin/ues.exe"));
  const programs = (path: string) =>
    path.toLowerCase().endsWith(".exe") ? [path] : [`${path}.exe`, ...behindScript(path)];
  return candidates
    .flatMap((path) => (process.platform === "win32" ? programs(path) : [path]))
    .find((path) => stat(path)?.isFile());
}

export function stat(path: string) {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}
