#!/usr/bin/env node
// The `ues` command of the main npm package. It starts the binary that npm installed for this platform.
import { spawn } from "node:child_process";
import { accessSync, constants } from "node:fs";
import { createRequire } from "node:module";
import { constants as system } from "node:os";

const isWindows = process.platform === "win32";
const platformPackage = `ues-${process.platform}-${process.arch}`;

/** @type {(cause: string, hint: string) => never} */
const fail = (cause, hint) => {
  console.error(`error: ${cause}\nhint: ${hint}`);
  process.exit(1);
};

function findBinary() {
  try {
    const binary = createRequire(import.meta.url).resolve(`${platformPackage}/bin/ues${isWindows ? ".exe" : ""}`);
    accessSync(binary, constants.X_OK);
    return binary;
  } catch {
    return fail(
      `the package ${platformPackage}, which holds the binary, is missing or damaged`,
      "install UES again with optional dependencies, or build it with Cargo if this platform has no such package",
    );
  }
}

const binary = findBinary();
const args = process.argv.slice(2);

// Where Node can, it makes way for the binary, which then gets every signal itself.
if (!isWindows) process.execve?.(binary, [binary, ...args], process.env);

const child = spawn(binary, args, { stdio: "inherit" });
// Ctrl-C reaches the binary from the terminal, and it needs time to clean up.
process.on("SIGINT", () => {});
process.on("SIGTERM", () => child.kill("SIGTERM"));
child.on("error", (error) => fail(`could not start ${binary}: ${error.message}`, "install UES again"));
child.on("exit", (code, signal) => process.exit(signal ? 128 + system.signals[signal] : code));
